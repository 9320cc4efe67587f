/* absence.h - guessing whether a target on this host is outside MPI.
 *
 * One that is inside answers a long get two or three times as fast as the kernel copies it. One
 * that is outside has to be summoned, which takes tens of microseconds from both. So after a
 * summons the target counts as absent for a spell of gets, and the spells grow while summonses
 * recur. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

enum { PLAIT_SHORTEST_ABSENCE = 8, PLAIT_LONGEST_ABSENCE = 1024 };

/* All zeros to begin with. */
struct plait_absence {
    bool is_confirmed;    /* the caller sets this when the target's standby thread has answered */
    uint16_t spell, left; /* in gets */
};

/* Call once for each get. */
static inline bool plait_seems_absent(struct plait_absence *absence)
{
    if (absence->left == 0 && !absence->is_confirmed) {
        absence->spell /= 2;
        return false;
    }
    if (absence->left == 0) {
        size_t longer = plait_max(4 * (size_t)absence->spell, PLAIT_SHORTEST_ABSENCE);
        absence->left = absence->spell = (uint16_t)plait_min(longer, PLAIT_LONGEST_ABSENCE);
    }
    absence->is_confirmed = false;
    absence->left--;
    return true;
}
