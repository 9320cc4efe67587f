/* ring.h - a queue of packets in shared memory, with one reader.
 *
 * A packet takes one slot, a cache line that holds its flag, its header and a small payload. A
 * larger payload lies in the data area, so that no stale byte can ever pass for a flag and the
 * reader has nothing to clear. All zeros is an empty ring. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "transport/transport.h"

enum {
    PLAIT_RING_SLOTS = 256,
    PLAIT_PAGE = 4096,
    PLAIT_APART = 2 * PLAIT_CACHE_LINE, /* processors fetch lines in pairs */
};

enum {
    /* The reader polls the lines of a short payload together with its slot. */
    PLAIT_SHORT_PAYLOAD = 512,
    /* A long one reaches a distant AMD core sooner through memory than through the caches. */
    PLAIT_LONG_PAYLOAD = 1536,
    PLAIT_PAYLOAD_GAP = 1024, /* follows one that is neither */
};

struct plait_ring_slot {
    _Atomic uint8_t lap; /* written last */
    uint8_t handler;
    uint8_t payload_at; /* within `body`, or one of the values below */
    uint8_t token;      /* of express.h, if the packet is in that line too; else 0 */
    uint16_t source;    /* a seat */
    uint16_t size;
    char body[PLAIT_PACKET_INLINE];
};

/* Plus a berth of shuttle.h. */
enum { PLAIT_IN_SHUTTLE = PLAIT_CACHE_LINE };

enum {
    PLAIT_IN_DATA_AREA = UINT8_MAX - 3, /* after the previous payload */
    PLAIT_BEFORE_GAP,                   /* there too, and a gap follows although it is short */
    PLAIT_IN_WHOLE_LINES,               /* there too, and so long that `size` counts cache lines */
    PLAIT_AT_START_OF_DATA_AREA,        /* the writer has skipped the rest of the area */
};

_Static_assert(sizeof(struct plait_ring_slot) == PLAIT_CACHE_LINE, "a slot is one cache line");

/* How many slots and data bytes have ever been used. Both wrap around. */
struct plait_ring_position {
    alignas(8) uint32_t slots;
    uint32_t bytes;
};

enum { PLAIT_EXPRESS_WORDS = 3 };

/* An entry in the line of express.h. */
struct plait_express {
    _Atomic uint64_t label; /* which slot this is a copy of, and that slot's fields; written last */
    _Atomic uint64_t words[PLAIT_EXPRESS_WORDS];
};

struct plait_ring {
    /* Writers look here only when the room that they know of has run out. */
    alignas(PLAIT_APART) _Atomic struct plait_ring_position read;
    _Atomic bool writer_refused;
    /* Only in a ring with several writers. */
    alignas(PLAIT_APART) _Atomic struct plait_ring_position reserved;
    /* Used in one of the two private rings between two processes. */
    alignas(PLAIT_APART) struct plait_express express[2];
    alignas(PLAIT_APART) struct plait_ring_slot slots[PLAIT_RING_SLOTS];
    /* Half a page from where large buffers start: a copy is slow between addresses that are nearly
     * equal modulo the page size. */
    alignas(PLAIT_PAGE / 2) char data[];
};

_Static_assert(sizeof(struct plait_ring) % PLAIT_PAGE == PLAIT_PAGE / 2, "see `data`");

/* The size of every ring's data area: a power of two. */
extern PLAIT_HIDDEN uint32_t plait_ring_capacity;

static inline size_t plait_ring_longest_payload(void)
{
    return plait_ring_capacity / 8;
}

static inline size_t plait_ring_offset(size_t bytes)
{
    return bytes & (plait_ring_capacity - 1);
}

static inline struct plait_ring_slot *plait_ring_slot_at(struct plait_ring *ring, uint32_t slots)
{
    return &ring->slots[slots % PLAIT_RING_SLOTS];
}

/* What a slot's `lap` holds once it is written. */
static inline uint8_t plait_ring_lap(uint32_t slots)
{
    return (uint8_t)(slots / PLAIT_RING_SLOTS + 1);
}

static inline void plait_ring_rewind(struct plait_ring_position *position)
{
    position->bytes += (uint32_t)(plait_ring_capacity - plait_ring_offset(position->bytes));
}

/* Move `position` past one packet with `size` bytes in the data area, and return their offset
 * there. A payload is never split at the area's end. */
static inline size_t plait_ring_advance(struct plait_ring_position *position, size_t size)
{
    size_t offset = plait_ring_offset(position->bytes);
    if (offset + size > plait_ring_capacity) {
        plait_ring_rewind(position);
        offset = 0;
    }
    position->bytes += (uint32_t)plait_round_up(size, PLAIT_CACHE_LINE);
    /* Else the reader's prefetcher runs on into the next payload, and takes it from its writer. */
    if (size > PLAIT_SHORT_PAYLOAD && size < PLAIT_LONG_PAYLOAD)
        position->bytes += PLAIT_PAYLOAD_GAP;
    position->slots++;
    return offset;
}

/* Whether writers may go up to `written`, given that the reader has reached `read`. */
static inline bool plait_ring_fits(struct plait_ring_position written,
                                   struct plait_ring_position read)
{
    return written.slots - read.slots <= PLAIT_RING_SLOTS &&
           written.bytes - read.bytes <= plait_ring_capacity;
}
