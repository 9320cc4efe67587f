/* segment.h - the memory that the processes of a host share: a mailbox for each.
 *
 * It starts as zeros, which is a valid state, so a process can send to one that has not started.
 * Pages that nobody touches cost nothing. */
#pragma once

#include "transport/shm/shuttle.h"

/* A process's first busy peers get a ring each. The rest share its inbox, so that neither memory
 * nor polling grows with the number of processes. */
enum { PLAIT_PRIVATE_RINGS = 16 };

enum { PLAIT_OUTBOX_BYTES = 4 * 1024 * 1024 };

struct plait_mailbox {
    /* A futex: 0, or the token of a sleeper. Senders read it, and it seldom changes. */
    alignas(PLAIT_APART) _Atomic uint32_t doorbell;
    _Atomic uint32_t rings_claimed;

    /* To read the owner's memory. A pid from another namespace names some other process, so a
     * reader first checks that it finds `cookie` at `cookie_address`. */
    int pid;
    uint64_t cookie, cookie_address;

    /* Whether the owner has given up its core to wait. On a line of its own: it changes often. */
    alignas(PLAIT_APART) _Atomic bool yielding;
    /* Not of the owner, but of the core whose number is its seat, modulo the number of seats. */
    alignas(PLAIT_APART) _Atomic uint64_t core_waited_at;

    alignas(PLAIT_APART) _Atomic uint64_t claim; /* the owner's open one, or 0 */

    alignas(PLAIT_APART) _Atomic uint32_t summons; /* a futex, for the standby thread */
    _Atomic int invitations;
    _Atomic uint64_t carved; /* in the first mailbox: the bytes that shared.c has handed out */
};

/* A mailbox takes a page. Its inbox, its private rings and its outbox follow it. */
_Static_assert(sizeof(struct plait_mailbox) <= PLAIT_PAGE, "a mailbox fits in a page");

struct plait_segment {
    char *base;
    size_t size, mailbox_size;
    int fd; /* of the file, which goes on beyond the mailboxes; -1 if no other process has it */
    /* The processes that share it have seats, in the order of their ranks. */
    int processes;
    int self, seat;
    int job_size;
    int *seats;         /* by rank; -1 for one that is elsewhere */
    int *ranks;         /* by seat */
    unsigned rings;     /* private ones in each mailbox */
    char *outbox;       /* this process's */
    size_t outbox_size; /* 0 unless there are several others to read it */
};

extern PLAIT_HIDDEN struct plait_segment plait_segment;

int plait_segment_attach(const struct plait_job *job);
void plait_segment_detach(void);

/* Map a part of the file, which grows to hold it. */
int plait_segment_map(const struct plait_segment *segment, size_t offset, size_t size, char **base);

static inline bool plait_segment_holds(int process)
{
    return process < plait_segment.job_size && plait_segment.seats[process] >= 0;
}

static inline struct plait_mailbox *plait_mailbox_of(int process)
{
    return (struct plait_mailbox *)(plait_segment.base + (size_t)plait_segment.seats[process] *
                                                             plait_segment.mailbox_size);
}

static inline size_t plait_ring_stride(void)
{
    size_t shuttle_bytes = plait_shuttle_count() * PLAIT_SHUTTLE_BYTES;
    return plait_round_up(sizeof(struct plait_ring) + plait_ring_capacity + shuttle_bytes,
                          PLAIT_PAGE);
}

static inline struct plait_ring *plait_inbox_of(struct plait_mailbox *mailbox)
{
    return (struct plait_ring *)((char *)mailbox + PLAIT_PAGE);
}

static inline struct plait_ring *plait_private_ring_of(struct plait_mailbox *mailbox, size_t number)
{
    return (struct plait_ring *)((char *)plait_inbox_of(mailbox) +
                                 (1 + number) * plait_ring_stride());
}
