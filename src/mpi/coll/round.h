/* round.h - a shortcut for blocking collectives that take one round of short, plain messages.
 *
 * The messages are those of the collective's plan, so each rank chooses alone. They are sent and
 * intercepted on the spot, and a plan is begun only for what is left once one of them cannot be. */
#pragma once

#include "base/error.h"
#include "engine/intercept.h"
#include "mpi/coll/audit.h"
#include "mpi/coll/team.h"

enum { PLAIT_NOBODY = -1, PLAIT_ALL_OTHERS = -2 };

struct plait_round {
    int to, from; /* a rank, or one of the two above */
    size_t size;  /* of every message */
    /* Rank i's blocks lie i strides from these. */
    const char *out;
    char *in;
    size_t out_stride, in_stride;
    bool copies_own; /* from its block of `out` to that of `in` */
};

PLAIT_ALWAYS_INLINE bool plait_round_suits(const struct plait_comm *comm,
                                           const struct plait_form *form, size_t size)
{
    return plait_likely(!form && size <= PLAIT_ROUND_BYTES && comm->size <= PLAIT_RADIX &&
                        !plait_comm_is_inter(comm) && !plait_transport_is_networked &&
                        !plait_audit_is_due(comm));
}

/* Whether a round can move such data, which then begins at the buffer's address. */
PLAIT_ALWAYS_INLINE bool plait_round_takes(const struct plait_datatype *datatype)
{
    return plait_likely(datatype->dense && datatype->element.offset == 0 &&
                        !plait_driver_may_be_loaded());
}

/* Of `to` or `from`. */
static inline int plait_round_count(const struct plait_comm *comm, int ranks)
{
    return ranks == PLAIT_ALL_OTHERS ? comm->size - 1 : ranks != PLAIT_NOBODY;
}

static inline int plait_round_receiver(const struct plait_comm *comm, int to, int number)
{
    return to == PLAIT_ALL_OTHERS ? plait_ahead(comm->rank, number + 1, comm->size) : to;
}

static inline int plait_round_sender(const struct plait_comm *comm, int from, int number)
{
    return from == PLAIT_ALL_OTHERS ? number + (number >= comm->rank) : from;
}

static inline char *plait_round_block(const char *first, size_t stride, int rank)
{
    return plait_displaced(first, (int64_t)stride * rank);
}

PLAIT_ALWAYS_INLINE void plait_round_copy_own(const struct plait_round *round, int rank)
{
    if (round->copies_own)
        plait_copy_bytes(plait_round_block(round->in, round->in_stride, rank),
                         plait_round_block(round->out, round->out_stride, rank), round->size);
}

/* Begin the communicator's next collective, which is unfinished until the caller says otherwise.
 * Gives the envelope of this rank's messages. */
PLAIT_ALWAYS_INLINE struct plait_envelope plait_round_begin(struct plait_comm *comm,
                                                            struct plait_intent intent)
{
    comm->ledger.unfinished++;
    return (struct plait_envelope){comm->collective.id, comm->rank ^ plait_signature_of(intent),
                                   plait_audit_enter(&comm->ledger, intent)};
}

/* Gives the number of messages that could be sent at once. */
PLAIT_ALWAYS_INLINE int plait_round_send(const struct plait_comm *comm,
                                         struct plait_envelope envelope,
                                         const struct plait_round *round)
{
    int sent = 0;
    for (int sends = plait_round_count(comm, round->to); sent < sends; sent++) {
        int peer = plait_round_receiver(comm, round->to, sent);
        struct plait_span block = plait_span_of_bytes(
            plait_round_block(round->out, round->out_stride, peer), round->size);
        if (!plait_transfer_try_send(plait_group_process(comm->group, peer), envelope, &block))
            break;
    }
    return sent;
}

/* The rest of the communicator's latest collective, of which so many messages have passed. */
int plait_round_finish(struct plait_comm *comm, struct plait_round round, int sent, int received);

/* The communicator's next collective, which plait_round_suits(). */
PLAIT_ALWAYS_INLINE int plait_round_run(struct plait_comm *comm, struct plait_intent intent,
                                        struct plait_round round)
{
    int sends = plait_round_count(comm, round.to), receives = plait_round_count(comm, round.from);
    if (intent.bytes == 0) /* as a plan does */
        sends = receives = 0;
    struct plait_envelope envelope = plait_round_begin(comm, intent);
    int signature = plait_signature_of(intent), tag = envelope.tag;
    int sent = sends > 0 ? plait_round_send(comm, envelope, &round) : 0;
    if (sent < sends)
        return plait_round_finish(comm, round, sent, 0);
    plait_round_copy_own(&round, comm->rank);
    for (int received = 0; received < receives; received++) {
        int peer = plait_round_sender(comm, round.from, received);
        struct plait_delivery message;
        if (!plait_intercept(plait_group_process(comm->group, peer), comm->collective.context,
                             peer ^ signature, tag, round.size, round.size, &message))
            return plait_round_finish(comm, round, sends, received);
        plait_copy_bytes(plait_round_block(round.in, round.in_stride, peer), message.payload,
                         round.size);
        plait_intercept_end(&message);
    }
    comm->ledger.unfinished--;
    return PLAIT_SUCCESS;
}

/* Whether a round can move blocks that are described so, and the arguments are beyond doubt. */
PLAIT_ALWAYS_INLINE bool plait_round_takes_blocks(const void *sendbuf, int64_t sendcount,
                                                  const struct plait_datatype *sendtype,
                                                  const void *recvbuf, int64_t recvcount,
                                                  const struct plait_datatype *recvtype)
{
    return sendbuf != PLAIT_IN_PLACE && sendbuf != recvbuf && sendtype == recvtype &&
           sendcount == recvcount && plait_round_takes(recvtype);
}

/* In round.c. Send each rank the block at its number of strides from `out`, and receive one from
 * each into consecutive blocks of `in`. */
int plait_round_exchange(struct plait_comm *comm, enum plait_coll_kind kind, const void *out,
                         size_t out_stride, void *in, size_t size);
