/* neighbor.c - the collectives between the neighbours in a topology. */
#include "mpi/coll/audit.h"
#include "mpi/coll/blocks.h"
#include "mpi/coll/coll.h"
#include "mpi/topo/topology.h"

/* Empty blocks of a list are sent, since two ranks may have several edges: if they disagreed on
 * which are empty, data would go to the wrong one unnoticed. Equal blocks are all empty or none. */
static void exchange_with_neighbors(struct plait_plan *plan, const struct plait_blocks *out,
                                    const struct plait_blocks *in)
{
    const struct plait_topology *topology = plan->comm->topology;
    plan->allows_short = true;
    int sends = in->list || out->first.size > 0 ? topology->outdegree : 0;
    int receives = in->list || in->first.size > 0 ? topology->indegree : 0;
    for (int i = 0; i < sends; i++)
        if (topology->destinations[i] != PLAIT_PROC_NULL)
            plait_plan_send(plan, topology->destinations[i], plait_block(out, i));
    plait_audit_note_last_send(&plan->comm->ledger);

    /* In a periodic dimension of size 1 or 2 one rank is both neighbours. It sends downwards
     * first, and that is the block that comes from above. */
    int swap = topology->kind == PLAIT_CART;
    for (int i = 0; i < receives; i++)
        if (topology->sources[i ^ swap] != PLAIT_PROC_NULL)
            plait_plan_receive(plan, topology->sources[i ^ swap], plait_block(in, i ^ swap));
}

static PLAIT_COLD int fail_without_topology(void)
{
    return plait_fail(PLAIT_ERR_TOPOLOGY, "comm has no topology");
}

static int run_empty(struct plait_comm *comm, const struct plait_form *form)
{
    return comm->topology ? plait_plan_nothing(comm, form, plait_intent_of(PLAIT_NEIGHBOR_EXCHANGE))
                          : fail_without_topology();
}

static int run(struct plait_blocks out, struct plait_blocks in, struct plait_comm *comm,
               const struct plait_form *form)
{
    if (!comm->topology)
        return fail_without_topology();
    int error = out.list ? plait_check_block_list(out.list, comm->topology->outdegree, "send") : 0;
    if (!error && in.list)
        error = plait_check_block_list(in.list, comm->topology->indegree, "recv");
    if (error)
        return error;

    struct plait_plan storage;
    struct plait_plan *plan =
        plait_plan_begin(&storage, comm, form, plait_intent_of(PLAIT_NEIGHBOR_EXCHANGE));
    exchange_with_neighbors(plan, &out, &in);
    return plait_plan_end(plan);
}

int plait_neighbor_allgather(const void *sendbuf, int64_t sendcount,
                             struct plait_datatype *sendtype, void *recvbuf, int64_t recvcount,
                             struct plait_datatype *recvtype, struct plait_comm *comm,
                             const struct plait_form *form)
{
    if (sendcount == 0 && recvcount == 0)
        return run_empty(comm, form);
    return run(plait_blocks_repeating(plait_span_of(sendbuf, sendcount, sendtype)),
               plait_blocks_of(recvbuf, recvcount, recvtype), comm, form);
}

int plait_neighbor_allgatherv(const void *sendbuf, int64_t sendcount,
                              struct plait_datatype *sendtype, void *recvbuf,
                              struct plait_integers recvcounts, struct plait_integers displs,
                              struct plait_datatype *recvtype, struct plait_comm *comm,
                              const struct plait_form *form)
{
    struct plait_block_list received = {recvbuf, recvcounts, displs, .datatype = recvtype};
    return run(plait_blocks_repeating(plait_span_of(sendbuf, sendcount, sendtype)),
               plait_blocks_listed(&received), comm, form);
}

int plait_neighbor_alltoall(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                            void *recvbuf, int64_t recvcount, struct plait_datatype *recvtype,
                            struct plait_comm *comm, const struct plait_form *form)
{
    if (sendcount == 0 && recvcount == 0)
        return run_empty(comm, form);
    return run(plait_blocks_of(sendbuf, sendcount, sendtype),
               plait_blocks_of(recvbuf, recvcount, recvtype), comm, form);
}

int plait_neighbor_alltoallv(const void *sendbuf, struct plait_integers sendcounts,
                             struct plait_integers sdispls, struct plait_datatype *sendtype,
                             void *recvbuf, struct plait_integers recvcounts,
                             struct plait_integers rdispls, struct plait_datatype *recvtype,
                             struct plait_comm *comm, const struct plait_form *form)
{
    struct plait_block_list sent = {sendbuf, sendcounts, sdispls, .datatype = sendtype};
    struct plait_block_list received = {recvbuf, recvcounts, rdispls, .datatype = recvtype};
    return run(plait_blocks_listed(&sent), plait_blocks_listed(&received), comm, form);
}

int plait_neighbor_alltoallw(const void *sendbuf, struct plait_integers sendcounts,
                             struct plait_integers sdispls, struct plait_datatype **sendtypes,
                             void *recvbuf, struct plait_integers recvcounts,
                             struct plait_integers rdispls, struct plait_datatype **recvtypes,
                             struct plait_comm *comm, const struct plait_form *form)
{
    struct plait_block_list sent = {sendbuf, sendcounts, sdispls, .mixed = true,
                                    .datatypes = sendtypes};
    struct plait_block_list received = {recvbuf, recvcounts, rdispls, .mixed = true,
                                        .datatypes = recvtypes};
    return run(plait_blocks_listed(&sent), plait_blocks_listed(&received), comm, form);
}
