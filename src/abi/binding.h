/* binding.h - what the generated functions are made of. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "abi/callbacks.h"
#include "abi/checks.h"
#include "abi/roles.h"
#include "abi/special.h"
#include "base/memory.h"
#include "engine/guard.h"
#include "engine/trail.h"
#include "mpi/process/process.h"
#include "mpi/profile/hooks.h"

/* MPI_X is a weak name for PMPI_X, so that a tool can define its own. */
#define ABI_ALIAS(name) extern __typeof__(P##name)(name) __attribute__((weak, alias("P" #name)))
#define ABI_OLDER_NAME(older, name) \
    extern __typeof__(name)(older) __attribute__((weak, alias("P" #name), visibility("default")))

/* Each generated function has the variable `error` and the label `done`. */
#define ABI_REQUIRE(condition, failure)     \
    do {                                    \
        if (plait_unlikely(!(condition))) { \
            error = (failure);              \
            goto done;                      \
        }                                   \
    } while (0)

/* Leave the trail and the library, and give `error`. */
PLAIT_COLD int abi_leave_by_detour(uint32_t call, int error);

/* The two ends of a `fast` call in its plain form. A callback may have brought a detour about. */
PLAIT_ALWAYS_INLINE bool abi_enter_plainly(uint32_t call)
{
    if (!plait_enter_plainly())
        return false;
    plait_trail_note_alone(call);
    return true;
}

PLAIT_ALWAYS_INLINE int abi_leave_plainly(uint32_t call)
{
    if (plait_has_detours())
        return abi_leave_by_detour(call, PLAIT_SUCCESS);
    plait_trail_note_alone(call | PLAIT_CALL_LEFT);
    plait_leave_plainly();
    return PLAIT_SUCCESS;
}

/* Gives `result`, of a call that must not become a jump: the report of a hang finds a call's name
 * and its place in the program by the exported function on the stack. */
PLAIT_ALWAYS_INLINE int abi_keep_frame(int result)
{
    __asm__ volatile("" : "+r"(result));
    return result;
}

/* MPI_MAX_INFO_KEY is the one limit that leaves out the terminator. */
enum { ABI_INFO_KEY_SIZE = MPI_MAX_INFO_KEY + 1 };

/* The converted copy of an array is on the stack up to this length. */
enum { ABI_FEW = 512 };

static inline void *abi_room(void *few, int64_t length, size_t size)
{
    return plait_likely(length <= ABI_FEW) ? few : plait_resize(NULL, (size_t)length, size);
}

static inline void abi_vacate(void *room, void *few)
{
    if (plait_unlikely(room != few))
        free(room);
}

/* Entering and leaving for a call that may turn the lock on. Threads may race to make it. */
bool abi_enter_start(void);
void abi_leave_start(bool took_turn);

/* These run the error handler, and give what the call returns to the user. `comm` may be NULL. */
PLAIT_COLD int abi_raise(struct plait_comm *comm, int error, const char *call);
PLAIT_COLD int abi_raise_for_request(int error, const char *call);

/* The whole of a call that the core does not serve. `comm` may be any value. */
PLAIT_COLD int abi_unsupported(MPI_Comm comm, const char *call);
