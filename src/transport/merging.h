/* merging.h - which sends wait for those that may follow. No I/O happens here.
 *
 * A system call costs as much as copying tens of kilobytes. But a program may compute after any
 * send, and what was held back then leaves a millisecond late. So of a run of sends to one process
 * the first few leave at once, and the rest are merged. A run ends in a pause: a wait or a test.
 *
 * Programs that exchange halos or windows of messages pause right after every run. Once one has
 * shown that habit its first sends wait too, until it breaks it. Times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PLAIT_ENOUGH_TRUST = 32 }; /* for first sends to wait; eight prompt runs earn it */

/* For the process. All zeros to begin with. */
struct plait_merging {
    uint64_t run;       /* the number of the present one */
    uint64_t last_send; /* 0 if the run has none */
    bool could_merge;   /* two of its sends went to one process */
    int trust;
    int untimed;                          /* sends that may yet skip the clock */
    unsigned timed_sends, culprits_sends; /* of this run, and of the latest that did harm */
    uint64_t blameless_at;                /* when all harm will have been lived down */
};

/* For each destination. All zeros to begin with. */
struct plait_streak {
    uint64_t run;
    unsigned sends;
    bool is_merged;
};

/* A send is made. True if it should wait. */
bool plait_merging_send(struct plait_merging *merging, struct plait_streak *streak, uint64_t now);

/* In a rapid run, reading the clock costs as much as the rest of a send. True if this one should
 * wait, and need not make the call above. */
static inline bool plait_merging_is_rapid(struct plait_merging *merging,
                                          const struct plait_streak *streak)
{
    return streak->run == merging->run && streak->is_merged && merging->untimed-- > 0;
}

/* Whether the program has the habit of pausing right after a run. */
static inline bool plait_merging_expects_pause(const struct plait_merging *merging)
{
    return merging->trust >= PLAIT_ENOUGH_TRUST;
}

/* Whether the next send is sure not to wait. It can then be made before the clock is read. */
static inline bool plait_merging_sends_at_once(const struct plait_merging *merging)
{
    return merging->last_send == 0 && !plait_merging_expects_pause(merging);
}

/* Writing has taken until now, which is no gap in the run. */
static inline void plait_merging_wrote(struct plait_merging *merging, uint64_t now)
{
    merging->last_send = now;
}

/* Everything that waits is about to leave. */
void plait_merging_pause(struct plait_merging *merging, uint64_t now);

/* The sends since the last pause were answers to packets, and tell nothing of the program. */
static inline void plait_merging_disregard(struct plait_merging *merging)
{
    merging->last_send = 0;
    merging->could_merge = false;
    merging->run++;
}
