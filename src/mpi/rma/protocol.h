/* protocol.h - the active messages between the ranks of a window.
 *
 * A target serves an origin's requests in order, and counts them. Each answer tells the count, and
 * so acknowledges all that went before. Results come in the order of their requests.
 *
 * Concurrent threads (engine/guard.h) use a tie under the lock of its process. */
#pragma once

#include "engine/active.h"
#include "engine/standby.h"
#include "mpi/rma/absence.h"
#include "mpi/rma/update.h"
#include "transport/remote.h"

enum plait_rma_handler {
    /* Requests. */
    PLAIT_RMA_PUT = PLAIT_ACTIVE_FOR_WINDOWS,
    PLAIT_RMA_GET,
    PLAIT_RMA_UPDATE,
    PLAIT_RMA_LOCK, /* try once; the result is a bool */
    PLAIT_RMA_UNLOCK,
    PLAIT_RMA_FLUSH,
    PLAIT_RMA_EXPOSE, /* the result is a struct plait_exposure, or empty */
    PLAIT_RMA_BRIEF,  /* a put, a get or an update, as a union plait_rma_brief */
    /* Notes, which are neither counted nor answered. */
    PLAIT_RMA_DESCRIBE, /* the payload is the layout for the requests that follow */
    PLAIT_RMA_POST,
    PLAIT_RMA_COMPLETE,
    /* Answers. */
    PLAIT_RMA_RECEIPT,
    PLAIT_RMA_RESULT,         /* empty if the request was refused */
    PLAIT_RMA_STANDBY_RESULT, /* of a get that the target's standby thread has served */
    PLAIT_RMA_REFUSAL,        /* of memory that is not attached; `value` is its address */
    /* These two have only the address for a header, and `value` for a remark. */
    PLAIT_RMA_BRIEF_RECEIPT,
    PLAIT_RMA_BRIEF_RESULT,
};

/* Begins every header. */
struct plait_rma_address {
    uint32_t window; /* the index in the receiver's pool */
    int32_t rank;    /* the sender's */
};

enum {
    PLAIT_RMA_DESCRIBED = 1, /* the memory has the layout that was described last */
    PLAIT_RMA_WANTS_RECEIPT = 2,
    PLAIT_RMA_WANTS_RESULT = 4,
    PLAIT_RMA_WANTS_RELEASE = 8, /* an empty result, which frees the operand */
};

/* A result up to this size is taken from the window as its request is served. A larger one, which
 * only a get can have, is read as it leaves. */
enum { PLAIT_RMA_LARGEST_COPY = PLAIT_UPDATE_CHUNK };

/* With 16 bytes of payload, this fills one cache line. A longer access takes several requests. */
struct plait_rma_request {
    struct plait_rma_address address;
    int64_t offset;    /* of the place */
    uint64_t position; /* of the part of it that this request concerns */
    uint32_t size;     /* of that part */
    struct plait_update update;
    uint8_t flags;
    uint8_t claim; /* on the lock */
};

/* What remains of a request for a few bytes, as the remark of a brief message (engine/active.h). */
union plait_rma_brief {
    uint64_t remark;
    struct {
        uint64_t offset : 32, basic : 8, op : 5, size : 4, flags : 4;
        uint64_t kind : 2; /* counted from PLAIT_RMA_PUT */
    };
};

_Static_assert(PLAIT_OP_COMPARE_AND_SWAP < 1 << 5, "a brief names any operation");

/* The header of a note or an answer. */
struct plait_rma_note {
    struct plait_rma_address address;
    uint64_t value; /* the count of requests served, or the size of a description */
};

/* Lets an origin read and write a target's memory over a fabric. */
struct plait_exposure {
    uint64_t base;
    struct plait_pass pass;
};

/* Of things that end in the order in which they began. */
struct plait_tally {
    uint64_t begun, ended;
};

/* What a rank keeps for another of the window, once messages pass between them. */
struct plait_tie {
    struct plait_win *win;
    int rank, process;
    struct plait_rma_address address; /* for messages to it */

    /* As its origin. Requests are numbered from 1. */
    uint64_t sent, acknowledged;
    uint64_t asked;                       /* the latest request that will be answered */
    struct plait_tally operands, results; /* loans of the user's buffers */
    uint64_t last_uncopied;               /* among the results */
    struct plait_list fetches;            /* that await their results, oldest first */
    struct plait_loan *spare_loan;
    struct plait_list busy;         /* in the window's list, while a request or a move is open */
    struct plait_layout *described; /* referenced */
    struct plait_expectation expectation;
    struct plait_absence absence;
    struct plait_exposure *exposure; /* NULL until it is asked for, and zeros unless it has come */
    struct plait_tally moves;        /* remote reads and writes */
    struct plait_list moving;        /* their loans, oldest first */

    /* As its target. */
    uint64_t served;
    bool refusing;               /* the request whose pieces are arriving */
    struct plait_layout *layout; /* referenced */
    struct plait_layout *held;   /* for a put into a GPU, while its pieces are arriving */
    int64_t *description;        /* while its pieces are arriving */
};

/* The slow half of plait_tie_of(), which takes the library alone. */
struct plait_tie *plait_tie_create(struct plait_win *win, int rank);
void plait_tie_destroy(struct plait_tie *tie);

static inline struct plait_tie *plait_tie_of(struct plait_win *win, int rank)
{
    struct plait_tie *tie = win->targets[rank].tie;
    return plait_likely(tie) ? tie : plait_tie_create(win, rank);
}

/* The tie to the sender of a message. */
static inline struct plait_tie *plait_tie_from(const struct plait_active_piece *piece)
{
    const struct plait_rma_address *address = piece->header;
    return plait_tie_of(plait_pool_find(&plait_win_pool, address->window), address->rank);
}

/* Send a note or an answer, whose payload is `size` bytes at `payload`. */
void plait_tie_note(const struct plait_tie *tie, enum plait_rma_handler handler, uint64_t value,
                    const void *payload, size_t size);

/* Have the engine pass these messages to their handlers. */
void plait_rma_register_handlers(void);

/* In pending.c. */
plait_active_handler plait_on_receipt, plait_on_result, plait_on_standby_result, plait_on_refusal,
    plait_on_brief_receipt, plait_on_brief_result;
/* In target.c. */
plait_active_handler plait_on_put, plait_on_get, plait_on_update, plait_on_lock, plait_on_unlock,
    plait_on_flush, plait_on_expose, plait_on_brief, plait_on_describe;
/* In epoch.c. */
plait_active_handler plait_on_post, plait_on_complete;
