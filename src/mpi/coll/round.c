#include "mpi/coll/round.h"

int plait_round_finish(struct plait_comm *comm, struct plait_round round, int sent, int received)
{
    struct plait_plan storage;
    uint64_t number = comm->ledger.started - 1;
    struct plait_plan *plan =
        plait_plan_take_up(&storage, comm, NULL, (int)(number % PLAIT_COLLECTIVE_NUMBERS),
                           plait_signature_of(comm->ledger.latest[number % PLAIT_LEDGER_DEPTH]));
    int sends = plait_round_count(comm, round.to);
    if (sent < sends)
        plait_round_copy_own(&round, comm->rank);
    for (; sent < sends; sent++) {
        int peer = plait_round_receiver(comm, round.to, sent);
        char *block = plait_round_block(round.out, round.out_stride, peer);
        plait_plan_send(plan, peer, plait_span_of_bytes(block, round.size));
    }
    for (; received < plait_round_count(comm, round.from); received++) {
        int peer = plait_round_sender(comm, round.from, received);
        char *block = plait_round_block(round.in, round.in_stride, peer);
        plait_plan_receive(plan, peer, plait_span_of_bytes(block, round.size));
    }
    return plait_plan_end(plan);
}

int plait_round_exchange(struct plait_comm *comm, enum plait_coll_kind kind, const void *out,
                         size_t out_stride, void *in, size_t size)
{
    struct plait_round round = {.to = PLAIT_ALL_OTHERS,
                                .from = PLAIT_ALL_OTHERS,
                                .size = size,
                                .out = out,
                                .in = in,
                                .out_stride = out_stride,
                                .in_stride = size,
                                .copies_own = true};
    return plait_round_run(comm, (struct plait_intent){kind, PLAIT_NO_ROOT, (int64_t)size}, round);
}
