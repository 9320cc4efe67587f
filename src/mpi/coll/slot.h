/* slot.h - where a plan's transfers live while they are under way, and how it counts them. */
#pragma once

#include "engine/transfer.h"
#include "mpi/coll/audit.h"
#include "mpi/coll/scratch.h"
#include "mpi/coll/step.h"
#include "mpi/coll/tuning.h"

struct plait_slot {
    struct plait_transfer transfer;
    union {
        struct plait_plan *plan;
        struct plait_slot *next_idle;
    };
    /* For a receive that reduces. */
    const struct plait_reducer *reducer;
    const void *own_operand;
    bool receives_left;
    /* If it has an operand on a GPU. It then arrives in the supply, or else on the heap. */
    void *result;
    struct plait_supply *supply;
    /* Beside other threads: see concurrent.c. */
    void (*conclude)(struct plait_transfer *transfer);
    struct plait_slot *next_open;
    _Atomic uint8_t phase;
};

/* Keep the plan's first error. A mismatch is data of `size` bytes for a place of `room`. */
PLAIT_COLD void plait_plan_note_failure(struct plait_plan *plan, int error);
PLAIT_COLD void plait_plan_note_mismatch(struct plait_plan *plan, int peer, size_t size,
                                         size_t room);

/* The callbacks of the transfers, and the slow half of plait_slot_set_to_reduce(). */
void plait_slot_on_sent(struct plait_transfer *transfer);
void plait_slot_on_received(struct plait_transfer *transfer);
void plait_slot_reduce_piece(struct plait_transfer *transfer, size_t position, const void *piece,
                             size_t size);
struct plait_span plait_slot_receive_whole_if_on_gpu(struct plait_slot *slot,
                                                     struct plait_span out);

static inline struct plait_slot *plait_slot_of(struct plait_transfer *transfer)
{
    return PLAIT_CONTAINER_OF(transfer, struct plait_slot, transfer);
}

static inline bool plait_slots_are_busy(const struct plait_plan *plan, bool counting_sends)
{
    return plan->receives > 0 || (counting_sends && plan->sends > 0);
}

static inline struct plait_slot *plait_slot_take(struct plait_plan *plan, int process,
                                                 void (*on_done)(struct plait_transfer *transfer))
{
    struct plait_slot *slot = plan->idle_slots;
    if (slot)
        plan->idle_slots = slot->next_idle;
    else
        slot = plait_scratch_take(plan, sizeof *slot);
    plan->awaited = process;
    slot->plan = plan;
    slot->transfer.on_done = on_done;
    slot->transfer.absorb = NULL;
    return slot;
}

/* The caller starts the slot's transfer, whose end gives the slot back. */
static inline struct plait_slot *plait_slot_for_send(struct plait_plan *plan, int process)
{
    plan->sends++;
    return plait_slot_take(plan, process, plait_slot_on_sent);
}

static inline struct plait_slot *plait_slot_for_receive(struct plait_plan *plan, int peer)
{
    plan->receives++;
    return plait_slot_take(plan, plait_process_of_peer(plan->comm, peer), plait_slot_on_received);
}

/* Gives the span to receive into. */
PLAIT_ALWAYS_INLINE struct plait_span
plait_slot_set_to_reduce(struct plait_slot *slot, const struct plait_reducing_receive *receive)
{
    slot->transfer.absorb = plait_slot_reduce_piece;
    slot->reducer = receive->reducer;
    slot->own_operand = receive->own;
    slot->receives_left = receive->receives_left;
    struct plait_span out = plait_span_of(receive->out, receive->count, receive->reducer->datatype);
    if (plait_unlikely(plait_driver_may_be_loaded()))
        out = plait_slot_receive_whole_if_on_gpu(slot, out);
    return out;
}

PLAIT_ALWAYS_INLINE struct plait_envelope plait_plan_envelope(const struct plait_plan *plan,
                                                              int peer)
{
    return (struct plait_envelope){
        .context = plan->comm->collective.id,
        .source = plait_self_seen_by(plan->comm, peer) ^ plan->signature,
        .tag = plan->tag,
    };
}

/* In a crowd the receiver is seldom there yet, and would copy a message twice to hold it. */
static inline bool plait_is_better_read(int process, const struct plait_span *span)
{
    return plait_peers.crowded && span->size > PLAIT_CROWDED_EAGER_BYTES && !span->layout &&
           plait_transport_is_near(process) && !plait_transport_reads_slowly();
}
