/* wire.h - what goes over a connection once it is authenticated.
 *
 * Two processes share a stream of records in each direction, whose bytes are numbered from 0. A
 * session carries the streams over a set of connections: the main one, which serves both ways, and
 * rails, which serve the process that dialled them. A stream is on one connection at a time, and a
 * SWITCH leads its reader to the next. Rails thus fill side by side, and nothing is reordered.
 *
 * When any connection fails the whole session ends, and the next goes on from the first record that
 * was not received. Either process may dial a main connection. The one with the lower name leads:
 * it picks one and sends BEGIN with a new epoch, and the other answers with its own BEGIN. A
 * process that has done with its caller sends GOODBYE instead. */
#pragma once

#include "net/auth.h"
#include "transport/tcp/tcp.h"

enum { PLAIT_MOST_LINKS = 16 }; /* in one direction; the main connection is number 0 */

/* The note of a call. */
struct plait_introduction {
    uint64_t job;
    int32_t rank;
    uint32_t link;
    uint64_t epoch; /* a rail's session; or the last one that the caller knew */
    uint64_t unused;
};

_Static_assert(sizeof(struct plait_introduction) == sizeof(struct plait_note), "it fills a note");

/* On AMD Zen the kernel copies at a third of its speed if the target lies 1 to 31 bytes past the
 * source, modulo a page. Its own buffers and large ones of programs both begin near the start of a
 * page, so a long payload is set off from its header. */
enum { PLAIT_ALIASING_PERIOD = 4096, PLAIT_GAPPED_BYTES = 2048, PLAIT_GAP = 256 };

/* Then the header, any gap, the payload, and padding to a multiple of 8 bytes. */
struct plait_record {
    uint8_t handler; /* 0 in a control record */
    uint8_t header_size;
    uint8_t control;
    uint8_t is_lasting : 1; /* its sender keeps no copy, so a receipt is not urgent */
    uint8_t is_packed : 1;  /* from data with gaps, so it is unlikely to be read into place */
    uint8_t unused : 6;
    uint32_t size;
};

/* Only a GOODBYE is part of the stream. */
enum plait_control_kind {
    PLAIT_CONTROL_BEGIN = 1, /* `number` is the epoch */
    PLAIT_CONTROL_RECEIPT,
    PLAIT_CONTROL_SWITCH,  /* `number` is the link */
    PLAIT_CONTROL_GOODBYE, /* its sender has finished, and needs nothing but the receipt for this */
};

struct plait_control {
    struct plait_record record;
    uint64_t received; /* of the opposite stream, which its sender need no longer keep */
    uint64_t number;
};

static inline struct plait_control plait_control_of(enum plait_control_kind kind, uint64_t received,
                                                    uint64_t number)
{
    struct plait_record record = {.header_size = 2 * sizeof(uint64_t), .control = (uint8_t)kind};
    return (struct plait_control){record, received, number};
}

static inline size_t plait_record_head(const struct plait_record *record)
{
    return sizeof *record + record->header_size +
           (record->size >= PLAIT_GAPPED_BYTES ? PLAIT_GAP : 0);
}

static inline size_t plait_record_length(const struct plait_record *record)
{
    return plait_record_head(record) + plait_round_up(record->size, sizeof(uint64_t));
}
