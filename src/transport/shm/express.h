/* express.h - one cache line that two processes answer each other in.
 *
 * A slot's line travels twice for each packet: to its writer, and back to the reader that polls it.
 * A line that has just brought a question is here already, so the answer in it travels once. It
 * holds only copies of packets that go through the ring as well, so nobody has to look at it.
 * Cores that share a cache do without: there the line is taken away before the answer is ready.
 *
 * Each of its two entries has a token, whose holder alone may write there. The token passes with
 * the packet that is written, whichever way that is taken. So nothing unread is overwritten, both
 * processes can send at once, and a stream in one direction soon leaves the line alone. */
#pragma once

#include "transport/shm/reader.h"

enum {
    PLAIT_BOTH_TOKENS = 3, /* a token is the bit of its entry */
    /* An entry takes a header of this size, and a word of payload. */
    PLAIT_EXPRESS_HEADER = (PLAIT_EXPRESS_WORDS - 1) * sizeof(uint64_t),
    /* For so many looks a reader leaves the ring's slot in the writer's cache. */
    PLAIT_EXPRESS_LOOKS = 16,
    /* Between looks, the last of which is half lost. Quicker ones would keep the line from its
     * writer. */
    PLAIT_EXPRESS_TICKS = 3,
};

/* The route to the one process that was last waited for, or NULL. Only there is the line used: a
 * process that deals with several, or does not know whom it awaits, would not watch it. */
extern PLAIT_HIDDEN struct plait_route *plait_express_partner;

/* `side` is 1 in one of the two processes, and 2 in the other. */
static inline void plait_express_open(struct plait_reader *way_back, struct plait_express *line,
                                      uint8_t side)
{
    way_back->line = line;
    way_back->side = way_back->tokens = side;
}

static inline bool plait_express_fits(const struct plait_packet *packet)
{
    return packet->header_size == PLAIT_EXPRESS_HEADER && packet->size <= sizeof(uint64_t);
}

/* The low half of a label. A writer is never so far ahead that the slot's top bits matter. */
static inline uint32_t plait_express_stamp(uint32_t slots, unsigned reading_side)
{
    return slots * 4 + reading_side;
}

/* Gives the token for the packet's slot. One is held, the packet fits, and `payload` has its bytes.
 */
PLAIT_ALWAYS_INLINE uint8_t plait_express_write(struct plait_reader *way_back, uint32_t slots,
                                                const struct plait_packet *packet, uint64_t payload)
{
    unsigned tokens = way_back->tokens, token = tokens & -tokens;
    way_back->tokens = (uint8_t)(tokens - token);
    struct plait_express *entry = &way_back->line[token - 1];
    uint64_t label = (uint64_t)(packet->size << 8 | packet->handler) << 32 |
                     plait_express_stamp(slots, way_back->side ^ PLAIT_BOTH_TOKENS);
#pragma GCC unroll 3
    for (int i = 0; i < PLAIT_EXPRESS_WORDS; i++) {
        uint64_t word = payload;
        if (i < PLAIT_EXPRESS_WORDS - 1)
            memcpy(&word, (const char *)packet->header + i * sizeof word, sizeof word);
        atomic_store_explicit(&entry->words[i], word, memory_order_relaxed);
    }
    atomic_store_explicit(&entry->label, label, memory_order_release);
    return (uint8_t)token;
}

PLAIT_ALWAYS_INLINE bool plait_express_read(struct plait_reader *reader, unsigned token)
{
    const struct plait_express *entry = &reader->line[token - 1];
    if (reader->tokens & token)
        return false;
    uint64_t label = atomic_load_explicit(&entry->label, memory_order_acquire);
    if ((uint32_t)label != plait_express_stamp(reader->position.slots, reader->side))
        return false;
    /* The other process may take the line away at any moment. */
    struct plait_ring_slot *copy = reader->copy;
#pragma GCC unroll 3
    for (int i = 0; i < PLAIT_EXPRESS_WORDS; i++) {
        uint64_t word = atomic_load_explicit(&entry->words[i], memory_order_relaxed);
        memcpy(copy->body + i * sizeof word, &word, sizeof word);
    }
    copy->handler = (uint8_t)(label >> 32);
    copy->payload_at = PLAIT_EXPRESS_HEADER;
    copy->token = (uint8_t)token;
    copy->size = (uint8_t)(label >> 40);
    atomic_store_explicit(&copy->lap, reader->lap, memory_order_relaxed);
    reader->next = copy;
    return true;
}

/* If the reader's next packet is there, the reader now finds it in a slot of its own. */
PLAIT_ALWAYS_INLINE bool plait_express_look(struct plait_reader *reader)
{
    plait_prefetch_for_writing(reader->line);
    return plait_express_read(reader, 1) || plait_express_read(reader, 2);
}

/* Whether that packet comes within so many looks, by either way. */
PLAIT_ALWAYS_INLINE bool plait_express_watch(struct plait_reader *reader, unsigned looks)
{
    for (unsigned look = 1; !plait_express_look(reader); look++) {
        if ((look > PLAIT_EXPRESS_LOOKS || look == looks) && plait_reader_look(reader))
            break;
        if (look == looks)
            return false;
        plait_cpu_relax_for(PLAIT_EXPRESS_TICKS);
    }
    return true;
}
