/* ledger.h - what this rank meant by a communicator's latest collectives. audit.h compares that
 * with what other ranks meant. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum plait_coll_kind {
    PLAIT_BARRIER,
    PLAIT_BCAST,
    PLAIT_GATHER,
    PLAIT_GATHERV,
    PLAIT_SCATTER,
    PLAIT_SCATTERV,
    PLAIT_ALLGATHER,
    PLAIT_ALLGATHERV,
    PLAIT_ALLTOALL,
    PLAIT_ALLTOALLV,
    PLAIT_REDUCE,
    PLAIT_ALLREDUCE,
    PLAIT_REDUCE_SCATTER,
    PLAIT_SCAN,
    PLAIT_EXSCAN,
    PLAIT_NEIGHBOR_EXCHANGE,
    PLAIT_COMM_DUP,
    PLAIT_COMM_CREATE,
    PLAIT_COMM_SPLIT,
    PLAIT_OTHER_COLLECTIVE,
    PLAIT_COLL_KINDS,
};

enum { PLAIT_NO_ROOT = -1, PLAIT_ANY_BYTES = -1 };

/* The arguments of a collective that must be the same on every rank. */
struct plait_intent {
    enum plait_coll_kind kind;
    int root;      /* or PLAIT_NO_ROOT */
    int64_t bytes; /* of the vector, or of one rank's block; or PLAIT_ANY_BYTES */
};

static inline struct plait_intent plait_intent_of(enum plait_coll_kind kind)
{
    return (struct plait_intent){kind, PLAIT_NO_ROOT, PLAIT_ANY_BYTES};
}

/* Whether the ranks of such a collective send no message for an empty block. */
static inline bool plait_skips_empty_blocks(enum plait_coll_kind kind)
{
    return kind == PLAIT_GATHERV || kind == PLAIT_SCATTERV || kind == PLAIT_ALLGATHERV ||
           kind == PLAIT_ALLTOALLV || kind == PLAIT_NEIGHBOR_EXCHANGE;
}

/* What a rank that has waited long tells the one that it waits for. */
struct plait_inquiry {
    uint64_t context;
    uint32_t number; /* of the collective */
    int peer;        /* the asker, as the asked numbers it */
    struct plait_intent intent;
    bool is_objection; /* the other way: the asked rank has another size, or no block to send */
};

enum { PLAIT_LEDGER_DEPTH = 8 };

/* All zeros for a new communicator. */
struct plait_ledger {
    uint64_t started;       /* numbers the collectives */
    uint64_t fully_planned; /* `started`, if the latest is known to have all its sends as steps */
    /* Plans, persistent ones included, are all gone when these are equal. A concurrent thread
     * counts the end of a request in the second, since another may be making the next collective
     * call. */
    uint32_t unfinished, finished_beside;
    bool has_failed; /* so that messages may have been left over */
    bool has_early;  /* `early` is about a collective that has not got far enough here */
    bool has_asked;
    int asked_tag, asked_peer; /* of this rank's latest inquiry */
    struct plait_inquiry early, objection;
    struct plait_intent latest[PLAIT_LEDGER_DEPTH]; /* by number, modulo the depth */
};
