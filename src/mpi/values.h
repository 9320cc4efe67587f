/* values.h - the plain values that pass between the binding layer and the core.
 * Constants are numbered as in the standard ABI; other ABIs convert at their edge. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/envelope.h"

enum { PLAIT_PROC_NULL = -3, PLAIT_ROOT = -4, PLAIT_UNDEFINED = -32766 };

#define PLAIT_IN_PLACE ((void *)1)
#define PLAIT_BUFFER_AUTOMATIC ((void *)2)

struct plait_status {
    int source, tag;
    int error; /* the binding copies it out only with PLAIT_ERR_IN_STATUS */
    bool cancelled;
    int64_t bytes;
};

/* The user's array of counts or displacements, read in place whether int or 64-bit. */
struct plait_integers {
    const void *values;
    bool wide;
};

static inline int64_t plait_integer_at(struct plait_integers integers, int64_t index)
{
    return integers.wide ? ((const int64_t *)integers.values)[index]
                         : ((const int *)integers.values)[index];
}

/* The index of the first negative one of so many, or else `length`. */
static inline int64_t plait_first_negative(struct plait_integers integers, int64_t length)
{
    int64_t index = 0;
    while (integers.wide && index < length && plait_integer_at(integers, index) >= 0)
        index++;
    while (!integers.wide && index < length && plait_integer_at(integers, index) >= 0)
        index++;
    return index;
}

static inline bool plait_all_are_zero(struct plait_integers integers, int length)
{
    int index = 0;
    while (index < length && plait_integer_at(integers, index) == 0)
        index++;
    return index == length;
}

/* A function of the user's. Only the binding layer knows its real type, so each is stored beside
 * a `call` from that layer, which converts the arguments and the result. */
typedef void (*plait_user_function)(void);

struct plait_info;
struct plait_request;

/* Which form of a collective was called. NULL stands for the blocking form. */
struct plait_form {
    struct plait_request **request; /* out */
    bool persistent;
    struct plait_info *info; /* the persistent form's hints; may be NULL */
};
