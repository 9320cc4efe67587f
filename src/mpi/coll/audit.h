/* audit.h - ends a job whose ranks disagree on a collective, with a message that names both sides.
 *
 * A collective's kind and root are part of what its messages are matched by, so ranks that disagree
 * never take each other's data. A message is then left over, or a rank waits in vain, or both.
 * Leftovers are looked for when a collective starts, when a communicator ends and in a long wait.
 * A rank that waits long also asks the awaited one what it meant. Some rank in any chain of such
 * waits is waiting for one that disagrees with it.
 *
 * That also finds a block that is empty for only one of its two ranks: either it is left over, or
 * the asked rank answers that it has nothing more to send. */
#pragma once

#include "engine/match.h"
#include "mpi/comm/comm.h"

/* A message's tag is its collective's number, below this. Its source is the sender's number as a
 * peer, with the collective's signature above that. */
enum { PLAIT_COLLECTIVE_NUMBERS = 1 << 30 };
enum { PLAIT_PEER_BITS = 20, PLAIT_KIND_BITS = 5, PLAIT_ROOT_CODES = 61 };

static inline int plait_signature_of(struct plait_intent intent)
{
    unsigned root_code = (unsigned)(intent.root - PLAIT_NO_ROOT) % PLAIT_ROOT_CODES;
    return (int)((root_code << PLAIT_KIND_BITS | intent.kind) << PLAIT_PEER_BITS);
}

/* The peer in the source of a collective's message. */
static inline int plait_signed_peer(int source)
{
    return source & ((1 << PLAIT_PEER_BITS) - 1);
}

/* This rank as the peer that `peer` knows it as. Both groups of an intercommunicator can so use
 * the one context. */
static inline int plait_self_seen_by(const struct plait_comm *comm, int peer)
{
    return peer < comm->size ? comm->rank : comm->peer_count + comm->rank;
}

static inline int plait_process_of_peer(const struct plait_comm *comm, int peer)
{
    return peer < comm->size ? plait_group_process(comm->group, peer)
                             : plait_group_process(comm->peers, peer - comm->size);
}

void plait_audit_start(void);

/* Whether there is reason to call plait_audit_oldest() before the next collective. A message that
 * has come early for that one is none. A concurrent thread cannot tell without a lock. */
static inline bool plait_audit_is_due(const struct plait_comm *comm)
{
    const struct plait_list *queue = &comm->collective.context->unexpected;
    return plait_concurrent || comm->ledger.has_early ||
           (!plait_list_is_empty(queue) &&
            PLAIT_CONTAINER_OF(queue->next, struct plait_unexpected, link)->tag !=
                (int)(comm->ledger.started % PLAIT_COLLECTIVE_NUMBERS));
}

void plait_audit_oldest(struct plait_comm *comm);

/* Enter the next collective in the ledger, and return its number. */
static inline int plait_audit_enter(struct plait_ledger *ledger, struct plait_intent intent)
{
    ledger->latest[ledger->started % PLAIT_LEDGER_DEPTH] = intent;
    return (int)(ledger->started++ % PLAIT_COLLECTIVE_NUMBERS);
}

/* Say that the latest collective's plan gets no more sends, before it waits for empty blocks. */
static inline void plait_audit_note_last_send(struct plait_ledger *ledger)
{
    ledger->fully_planned = ledger->started;
}

/* Look at all the messages that have not been received: on one communicator, or on every one. */
void plait_audit_leftovers(struct plait_comm *comm);
void plait_audit_all_leftovers(void);
