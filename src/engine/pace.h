/* pace.h - learning which way brings long messages from a process of this host sooner.
 *
 * No rule tells: it depends on the processor, on which caches the two cores share, and on whether
 * the data is freshly written. So messages are timed in short rounds. Each round takes the way that
 * was quicker when last used, except that ever rarer ones try the other. */
#pragma once

#include "engine/protocol.h"

enum plait_way {
    PLAIT_THROUGH_RING, /* two copies, in a pipeline */
    PLAIT_STRAIGHT,     /* one, by the kernel: see straight.h */
    PLAIT_WAYS,
};

/* For one peer's messages of one kind. */
struct plait_pace {
    float cost[PLAIT_WAYS]; /* of each way's latest round, in nanoseconds a byte; 0 before that */
    uint8_t way, best;
    bool is_in_doubt; /* the best way's latest round was slow, and the one before was not */
    uint8_t messages; /* of this round */
    uint8_t begun;    /* during it; this wraps, and so makes up for any that are never noted */
    uint16_t rounds_to_trial, rounds_between_trials;
};

enum { PLAIT_PACES = 12 };

struct plait_paces {
    size_t ring_bytes; /* that the peer has sent that way, until the ring has all its pages */
    struct plait_pace of[PLAIT_PACES];
};

/* A shorter one may be in a holder (holders.h). A longer one would hold up all else too long. */
static inline bool plait_is_paced(size_t size)
{
    return size > PLAIT_EAGER_BYTES && size <= 128 * 1024 * 1024;
}

/* For one peer. Release with free(). */
struct plait_paces *plait_paces_create(void);

/* Which of a peer's paces a message has. In an exchange its receiver is sending too. */
uint8_t plait_pace_index(size_t size, bool is_exchange);

/* A message has come that way. It does not count unless that is still `pace->way`. */
void plait_pace_note(struct plait_pace *pace, enum plait_way way, size_t size,
                     uint64_t nanoseconds);

struct plait_choice {
    enum plait_way way;
    bool is_timed; /* and so noted. One that goes straight always is */
};

/* Call once for each message, as it begins. */
struct plait_choice plait_pace_choose(struct plait_paces *paces, uint8_t index, size_t size);
