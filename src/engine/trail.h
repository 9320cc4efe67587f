/* trail.h - which MPI call the program is in, or made last.
 *
 * Each binding stores one word as it enters and one as it leaves. The word lies where other
 * processes can read it, even after this one has died. Calls that only ask what never changes are
 * left out. So, under MPI_THREAD_MULTIPLE, are all threads but the first, which would otherwise
 * fight over the word's cache line. */
#pragma once

#include <stdint.h>

#include "engine/guard.h"
#include "watch/calls.h"

extern PLAIT_HIDDEN _Atomic uint32_t *plait_trail;

/* Leave the trail in `word` from now on, or in private memory if that is NULL. The calling thread
 * becomes the first. */
void plait_trail_move(_Atomic uint32_t *word);

/* The half of plait_trail_note() for programs with threads. */
void plait_trail_note_if_first(uint32_t call);

/* The other half. After an atomic store the compiler would read plait_threaded anew. */
static inline void plait_trail_note_alone(uint32_t call)
{
    *(volatile uint32_t *)plait_trail = call;
}

/* `call` is a call's number, with PLAIT_CALL_LEFT once it is over. */
static inline void plait_trail_note(uint32_t call)
{
    if (plait_unlikely(plait_threaded))
        plait_trail_note_if_first(call);
    else
        plait_trail_note_alone(call);
}
