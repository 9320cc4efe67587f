/* alltoall.c - MPI_Alltoall, MPI_Alltoallv and MPI_Alltoallw. */
#include "mpi/coll/blocks.h"
#include "mpi/coll/coll.h"
#include "mpi/coll/round.h"
#include "mpi/coll/team.h"

/* Bruck's algorithm. Block i of `moving` has to travel i ranks ahead. In each round it covers one
 * digit of that distance, in a message with all the blocks that share the digit. */
struct relay {
    struct plait_blocks moving;
    char *sent, *received; /* a round's messages, one after another */
};

/* Copy between `message` and the blocks that have `digit` in the place worth `unit`. */
static struct plait_span copy_digit(struct plait_plan *plan, const struct relay *relay,
                                    int64_t unit, int digit, char *message, bool packs)
{
    int size = plan->comm->size;
    size_t length = 0;
    for (int64_t index = digit * unit; index < size; index += PLAIT_RADIX * unit) {
        int count = (int)plait_min(unit, size - index);
        struct plait_span run = plait_block_run(&relay->moving, (int)index, count);
        struct plait_span packed = plait_span_of_bytes(message + length, run.size);
        plait_plan_copy(plan, packs ? packed : run, packs ? run : packed);
        length += run.size;
    }
    return plait_span_of_bytes(message, length);
}

static void relay_round(struct plait_plan *plan, const struct relay *relay, int64_t unit)
{
    int rank = plan->comm->rank, size = plan->comm->size;
    int digits = (int)plait_min(PLAIT_RADIX, (size - 1) / unit + 1);
    size_t offsets[PLAIT_RADIX + 1] = {0}; /* by digit */
    for (int digit = 1; digit < digits; digit++) {
        struct plait_span sent =
            copy_digit(plan, relay, unit, digit, relay->sent + offsets[digit], true);
        plait_plan_send(plan, plait_ahead(rank, (int)(digit * unit), size), sent);
        offsets[digit + 1] = offsets[digit] + sent.size;
    }
    for (int digit = 1; digit < digits; digit++)
        plait_plan_receive(plan, plait_behind(rank, (int)(digit * unit), size),
                           plait_span_of_bytes(relay->received + offsets[digit],
                                               offsets[digit + 1] - offsets[digit]));
    plait_plan_wait(plan);
    for (int digit = 1; digit < digits; digit++)
        copy_digit(plan, relay, unit, digit, relay->received + offsets[digit], false);
}

static void relay_blocks(struct plait_plan *plan, const struct plait_blocks *out,
                         const struct plait_blocks *in)
{
    int rank = plan->comm->rank, size = plan->comm->size;
    size_t total = (size_t)size * in->first.size;
    char *memory = plait_plan_scratch(plan, 3 * total);
    struct relay relay = {plait_blocks_of_bytes(memory, in->first.size), memory + total,
                          memory + 2 * total};

    plait_plan_copy(plan, plait_block_run(&relay.moving, 0, size - rank),
                    plait_block_run(out, rank, size - rank));
    plait_plan_copy(plan, plait_block_run(&relay.moving, size - rank, rank),
                    plait_block_run(out, 0, rank));
    for (int64_t unit = 1; unit < size; unit *= PLAIT_RADIX)
        relay_round(plan, &relay, unit);
    for (int distance = 0; distance < size; distance++)
        plait_plan_copy(plan, plait_block(in, plait_behind(rank, distance, size)),
                        plait_block(&relay.moving, distance));
}

/* `stage` has room for two segments. */
static void swap_in_segments(struct plait_plan *plan, int peer, struct plait_span block,
                             char *stage)
{
    for (size_t position = 0; position < block.size; position += PLAIT_SEGMENT_BYTES) {
        size_t length = plait_min(block.size - position, PLAIT_SEGMENT_BYTES);
        struct plait_span sent = plait_span_of_bytes(stage, length);
        struct plait_span received = plait_span_of_bytes(stage + length, length);
        plait_plan_pack(plan, block, position, sent);
        plait_plan_send(plan, peer, sent);
        plait_plan_receive(plan, peer, received);
        plait_plan_wait(plan);
        plait_plan_unpack(plan, block, position, received);
    }
}

/* In turn t, the two ranks that add up to t swap blocks. All ranks take the turns in one order, so
 * each may wait whenever its stage is full. */
static void swap_blocks(struct plait_plan *plan, const struct plait_blocks *blocks)
{
    int rank = plan->comm->rank, size = plan->comm->size;
    size_t total = 0;
    for (int peer = 0; peer < size; peer++)
        total += peer == rank ? 0 : plait_block(blocks, peer).size;
    size_t room = total <= PLAIT_SEGMENT_BYTES ? total : 2 * PLAIT_SEGMENT_BYTES;
    char *stage = plait_plan_scratch(plan, room);

    size_t used = 0;
    for (int turn = 0; turn < size; turn++) {
        int peer = plait_behind(turn, rank, size);
        struct plait_span block = plait_block(blocks, peer);
        bool fits = block.size <= PLAIT_SEGMENT_BYTES;
        if (turn % PLAIT_WINDOW == 0 || (peer != rank && (!fits || used + block.size > room))) {
            plait_plan_wait(plan);
            used = 0;
        }
        if (peer == rank || block.size == 0)
            continue;
        if (!fits) {
            swap_in_segments(plan, peer, block, stage);
            continue;
        }
        struct plait_span sent = plait_span_of_bytes(stage + used, block.size);
        plait_plan_copy(plan, sent, block);
        plait_plan_send(plan, peer, sent);
        plait_plan_receive(plan, peer, block);
        used += block.size;
    }
}

/* `out` is `in` for MPI_IN_PLACE. */
static int run(const struct plait_blocks *out, const struct plait_blocks *in,
               struct plait_comm *comm, const struct plait_form *form)
{
    bool inter = plait_comm_is_inter(comm);
    if (out != in && !inter) {
        int error = plait_check_distinct(plait_block(out, comm->rank), plait_block(in, comm->rank));
        if (error)
            return error;
    }
    struct plait_intent intent = plait_intent_for(in, PLAIT_ALLTOALL, PLAIT_ALLTOALLV);
    if (plait_is_empty(comm, intent))
        return plait_plan_nothing(comm, form, intent);
    struct plait_plan storage;
    struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
    if (comm->size > PLAIT_RELAYED_ALLTOALL_RANKS && !inter && !in->list &&
        in->first.size <= PLAIT_RELAYED_ALLTOALL_BYTES)
        relay_blocks(plan, out, in);
    else if (out == in)
        swap_blocks(plan, in);
    else
        plait_plan_exchange(plan, out, in);
    return plait_plan_end(plan);
}

int plait_alltoall(const void *sendbuf, int64_t sendcount, struct plait_datatype *sendtype,
                   void *recvbuf, int64_t recvcount, struct plait_datatype *recvtype,
                   struct plait_comm *comm, const struct plait_form *form)
{
    size_t size = (size_t)recvcount * (size_t)recvtype->size;
    if (plait_round_suits(comm, form, size) &&
        plait_round_takes_blocks(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype))
        return plait_round_exchange(comm, PLAIT_ALLTOALL, sendbuf, size, recvbuf, size);
    struct plait_blocks in = plait_blocks_of(recvbuf, recvcount, recvtype);
    if (sendbuf == PLAIT_IN_PLACE)
        return run(&in, &in, comm, form);
    struct plait_blocks out = plait_blocks_of(sendbuf, sendcount, sendtype);
    return run(&out, &in, comm, form);
}

PLAIT_ALWAYS_INLINE int run_listed(const struct plait_block_list *sent,
                                   const struct plait_block_list *received, struct plait_comm *comm,
                                   const struct plait_form *form)
{
    bool in_place = sent->buffer == PLAIT_IN_PLACE;
    if (plait_all_are_zero(received->counts, comm->peer_count) &&
        (in_place || plait_all_are_zero(sent->counts, comm->peer_count)))
        return plait_plan_nothing(comm, form, plait_intent_of(PLAIT_ALLTOALLV));
    int error = in_place ? 0 : plait_check_block_list(sent, comm->peer_count, "send");
    if (!error)
        error = plait_check_block_list(received, comm->peer_count, "recv");
    if (error)
        return error;
    struct plait_blocks out = plait_blocks_listed(sent), in = plait_blocks_listed(received);
    return run(in_place ? &in : &out, &in, comm, form);
}

int plait_alltoallv(const void *sendbuf, struct plait_integers sendcounts,
                    struct plait_integers sdispls, struct plait_datatype *sendtype, void *recvbuf,
                    struct plait_integers recvcounts, struct plait_integers rdispls,
                    struct plait_datatype *recvtype, struct plait_comm *comm,
                    const struct plait_form *form)
{
    struct plait_block_list sent = {sendbuf, sendcounts, sdispls, .datatype = sendtype};
    struct plait_block_list received = {recvbuf, recvcounts, rdispls, .datatype = recvtype};
    return run_listed(&sent, &received, comm, form);
}

int plait_alltoallw(const void *sendbuf, struct plait_integers sendcounts,
                    struct plait_integers sdispls, struct plait_datatype **sendtypes, void *recvbuf,
                    struct plait_integers recvcounts, struct plait_integers rdispls,
                    struct plait_datatype **recvtypes, struct plait_comm *comm,
                    const struct plait_form *form)
{
    struct plait_block_list sent = {sendbuf, sendcounts, sdispls, .mixed = true,
                                    .datatypes = sendtypes};
    struct plait_block_list received = {recvbuf, recvcounts, rdispls, .mixed = true,
                                        .datatypes = recvtypes};
    return run_listed(&sent, &received, comm, form);
}
