/* lock.h - the lock of each rank's memory. */
#pragma once

#include "mpi/rma/window.h"

enum plait_claim {
    PLAIT_CLAIM_EXCLUSIVE,
    PLAIT_CLAIM_SHARED,
    PLAIT_CLAIM_POLITE, /* shared, unless a rank waits to have it exclusively */
};

/* Whoever fails with an exclusive claim must go on trying. */
bool plait_lock_try(const struct plait_win *win, struct plait_control *control,
                    enum plait_claim claim);
void plait_lock_release(struct plait_control *control, enum plait_claim claim);

/* Wait for a target's lock, and give the target the right that follows from it. */
void plait_lock_acquire(struct plait_win *win, int rank, bool exclusive);
