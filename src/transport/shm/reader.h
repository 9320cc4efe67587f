/* reader.h - this process's place in one of its rings, and the steps of taking a packet there. */
#pragma once

#include "transport/shm/shm.h"

struct plait_reader {
    struct plait_ring_slot *next; /* the slot at `position` */
    struct plait_ring_slot *copy; /* or here, if it has come by express.h */
    struct plait_ring *ring;
    struct plait_ring_position position;
    uint16_t watched;  /* bytes of the data area to poll too, as the last packet had that many */
    uint16_t shuttled; /* the size of the last packet's payload, if it came in a shuttle; else 0 */
    uint8_t recent[2]; /* the shuttles of the last such payload but one, and of the last */
    uint8_t followers; /* later slots to poll too, as the last burst had that many */
    uint8_t lap;       /* what `next` will show */
    uint64_t held;     /* the bits of the shuttles that are being read */
    struct plait_shuttles *shuttles; /* unless it reads the inbox */
    /* See express.h. All zeros until the rings in both directions are private. */
    struct plait_express *line;
    uint8_t side, tokens;
    uint8_t last_token; /* of the latest packet */
};

static inline bool plait_reader_has_packet(const struct plait_reader *reader)
{
    return atomic_load_explicit(&reader->next->lap, memory_order_acquire) == reader->lap;
}

/* A line takes 50 to 200 ns to come from another core, so those that will be needed are fetched
 * side by side. */
static inline void plait_reader_prefetch(const struct plait_reader *reader, size_t at, size_t size)
{
    for (size_t done = 0; done < size; done += PLAIT_CACHE_LINE)
        __builtin_prefetch(reader->ring->data + plait_ring_offset(at) + done);
}

/* The same test, for one who waits. A writer gets a line sooner from a core that owns it than from
 * cores that share it. */
static inline bool plait_reader_look(const struct plait_reader *reader)
{
    plait_prefetch_for_writing(reader->next);
    plait_reader_prefetch(reader, reader->position.bytes, reader->watched);
    return plait_reader_has_packet(reader);
}

/* Fetch the start of a payload like the last, which is probably there or about to be. In an
 * exchange two shuttles take turns. */
static inline void plait_reader_foresee(const struct plait_reader *reader)
{
    plait_prefetch_for_writing(reader->next);
    const char *payload = plait_shuttle_bytes(reader->shuttles, reader->recent[0]);
    for (size_t at = 0; at < plait_min(reader->shuttled, PLAIT_PAGE); at += PLAIT_CACHE_LINE)
        __builtin_prefetch(payload + at);
}

static inline void plait_reader_aim(struct plait_reader *reader)
{
    reader->next = plait_ring_slot_at(reader->ring, reader->position.slots);
    reader->lap = plait_ring_lap(reader->position.slots);
}

/* Returns the payload. */
static inline const char *plait_reader_hold_shuttles(struct plait_reader *reader,
                                                     const struct plait_ring_slot *slot)
{
    /* A longer one comes sooner if that is left to the processor, and is seldom the last. */
    enum { FETCHED_AT_ONCE = 8192 };
    unsigned berth = slot->payload_at - PLAIT_IN_SHUTTLE, number = berth % PLAIT_SHUTTLES;
    size_t size = slot->size;
    const char *payload = plait_shuttle_bytes(reader->shuttles, number);
    if (size > FETCHED_AT_ONCE)
        __builtin_prefetch(plait_ring_slot_at(reader->ring, reader->position.slots + 1));
    else
        for (size_t at = 0; at < size; at += PLAIT_CACHE_LINE)
            __builtin_prefetch(payload + at);
    reader->shuttled = (uint16_t)size;
    reader->recent[0] = reader->recent[1];
    reader->recent[1] = (uint8_t)number;
    reader->held = plait_shuttle_bits(berth, size);
    plait_poke(reader->shuttles->last_read[number], (uint16_t)size);
    return payload;
}

/* Step past the next packet, which stays in place until plait_reader_release(). */
PLAIT_ALWAYS_INLINE struct plait_delivery plait_reader_take(struct plait_reader *reader)
{
    /* Fetching more would take the lines of the next payload from under the writer. */
    enum { PAYLOAD_AHEAD = 2048 };
    const struct plait_ring_slot *slot = reader->next;
    struct plait_delivery packet = {
        .process = plait_segment.ranks[slot->source], .header = slot->body, .size = slot->size};
    reader->tokens |= reader->last_token = slot->token;
    if (slot->payload_at < PLAIT_IN_SHUTTLE) {
        packet.payload = slot->body + slot->payload_at;
        reader->position.slots++;
        reader->watched = reader->shuttled = 0;
    } else if (slot->payload_at < PLAIT_IN_DATA_AREA) {
        packet.payload = plait_reader_hold_shuttles(reader, slot);
        reader->position.slots++;
        reader->watched = 0;
    } else {
        if (plait_unlikely(slot->payload_at == PLAIT_AT_START_OF_DATA_AREA))
            plait_ring_rewind(&reader->position);
        if (plait_unlikely(slot->payload_at == PLAIT_IN_WHOLE_LINES))
            packet.size *= PLAIT_CACHE_LINE;
        size_t offset = plait_ring_advance(&reader->position, packet.size);
        if (plait_unlikely(slot->payload_at == PLAIT_BEFORE_GAP))
            reader->position.bytes += PLAIT_PAYLOAD_GAP;
        plait_reader_prefetch(reader, offset, plait_min(packet.size, PAYLOAD_AHEAD));
        packet.payload = reader->ring->data + offset;
        reader->watched = packet.size <= PLAIT_SHORT_PAYLOAD ? slot->size : 0;
        reader->shuttled = 0;
    }
    plait_reader_aim(reader);
    return packet;
}

static inline void plait_reader_release(struct plait_reader *reader)
{
    if (reader->held) {
        plait_shuttles_flip(&reader->shuttles->came, reader->held);
        reader->held = 0;
    }
    atomic_store_explicit(&reader->ring->read, reader->position, memory_order_release);
}

/* In the inbox the refused writer may be another, which then wakes by its time limit. */
static inline void plait_reader_tell_of_room(const struct plait_reader *reader, int writer)
{
    _Atomic bool *refused = &reader->ring->writer_refused;
    if (plait_unlikely(atomic_load_explicit(refused, memory_order_relaxed))) {
        atomic_store_explicit(refused, false, memory_order_relaxed);
        plait_doorbell_ring(plait_mailbox_of(writer));
    }
}
