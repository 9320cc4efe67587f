/* circuit.h - what the files of the TCP transport share. A circuit is all that is kept for one
 * other process, and a link is one of its connections. wire.h has the protocol.
 *
 * Concurrent threads (engine/guard.h) only read and write the links of an open session, under the
 * lock of its process. For anything else they ask for a poll that has the library alone, so that
 * among them no circuit or link comes or goes. Beneath a fabric its lock covers everything. */
#pragma once

#include <stdatomic.h>

#include "base/list.h"
#include "net/switchboard.h"
#include "transport/delivery.h"
#include "transport/fabric/fabric.h"
#include "transport/merging.h"
#include "transport/tcp/log.h"

/* A system call in every poll would slow shared memory down. */
enum { PLAIT_SHARED_NANOSECONDS = 1000 };

/* Bytes that have been read, and are not yet whole records or not yet delivered. */
struct plait_intake {
    char *bytes; /* NULL while there are none */
    size_t begin, end;
    /* Where the payload of the record at `begin` goes instead, if anywhere. */
    bool is_placing;
    char *place;
    size_t placed;
};

struct plait_link {
    int fd;
    struct plait_circuit *circuit;
    struct plait_list link;                                      /* among the circuit's */
    enum { PLAIT_GREETING, PLAIT_INBOUND, PLAIT_OUTBOUND } role; /* an open main one is inbound */
    bool readable;
    bool is_watched; /* by epoll */
    bool hung_up;    /* so a short read does not show that nothing is left */
    struct plait_intake intake;
    size_t greeted; /* bytes of `begin` */
    struct plait_control begin;
};

struct plait_rails;

struct plait_circuit {
    int process;
    struct plait_list link; /* among all */
    struct plait_list busy_link;
    bool is_busy;        /* the next poll has to serve it */
    uint64_t held_until; /* for the rest of a run of sends, against other threads' polls; or 0 */

    /* Who it is. */
    bool leads; /* this process does */
    bool relied_on;
    struct plait_key key;
    void *contact; /* encoded; NULL until it is needed, or added */
    size_t contact_size;
    char *host;

    /* The session. */
    uint64_t epoch;
    struct plait_call *call;
    struct plait_list links;
    struct plait_link *main; /* NULL unless the session is open */
    bool is_broken;          /* it ends as soon as no handler is running */
    bool has_left;
    char *loss;
    int ticks_down, fruitless_sessions, stalls;
    uint64_t received_at_failure, stalled_at;

    /* The incoming stream. */
    struct plait_link *inbound[PLAIT_MOST_LINKS];
    unsigned reading;
    uint64_t received, receipted;
    size_t kept;        /* about how much memory a receipt would free in the other process */
    uint32_t last_size; /* of a payload */
    bool receipt_is_due, last_was_packed;
    bool is_taking_bulk; /* a handler has a long payload, whose sender awaits the reply */

    /* The outgoing stream. It is written in turns: a control record, whole records, or both. */
    struct plait_log log;
    struct plait_link *writing;
    struct plait_link *next_writing; /* once the preface is out */
    struct plait_control preface;
    size_t preface_left;
    uint64_t turn_end;
    uint64_t hurried_end; /* of the last record that may not wait */
    uint64_t due_at;      /* those behind it wait until this much has been received */
    uint64_t piped_end;   /* of the last record that is best written through the pipe */
    bool is_blocked;      /* until `writing` has room */
    bool has_written;     /* since its links were last seen to have delivered everything */
    struct plait_rails *rails;
    bool wants_review; /* of its rails */
    struct plait_streak streak;
};

struct plait_tcp {
    struct plait_switchboard *board;
    struct plait_key key;
    int epoll_fd, timer_fd;
    bool is_stopping;

    struct plait_circuit **table; /* by process; filled on first use */
    int table_size;
    struct plait_list circuits, busy; /* the second is a roster */
    int circuit_count, link_count, unwatched_count;
    size_t blocked_count;
    bool has_lingered;          /* and read something, for which the program waits */
    _Atomic bool wants_library; /* to itself, for a poll */
    struct plait_merging merging;
    struct plait_replies {
        struct plait_merging merging; /* each reply is a run */
        int process;
    } replies;

    _Atomic bool has_work; /* for the watcher: work that no event will announce */
};

extern struct plait_tcp plait_tcp;

static inline struct plait_circuit *plait_circuit_at(struct plait_list *link)
{
    return PLAIT_CONTAINER_OF(link, struct plait_circuit, link);
}

static inline struct plait_link *plait_link_at(struct plait_list *link)
{
    return PLAIT_CONTAINER_OF(link, struct plait_link, link);
}

/* Whether nothing more will be sent on it. */
static inline bool plait_circuit_is_over(const struct plait_circuit *circuit)
{
    return circuit->has_left || circuit->loss;
}

/* Whether it has had no session, and nothing to send. */
static inline bool plait_circuit_is_unused(const struct plait_circuit *circuit)
{
    return circuit->epoch == 0 && circuit->log.end == 0;
}

/* Whether other threads may be at work on other circuits. */
static inline bool plait_tcp_is_shared(void)
{
    return plait_unlikely(plait_concurrent) && !plait_fabric_is_up();
}

/* In tcp.c. `events` are epoll's. */
void plait_link_note_event(struct plait_link *link, uint32_t events);
/* Write and read what its session's links take and have. True if anything came. */
bool plait_circuit_exchange(struct plait_circuit *circuit, plait_packet_handler *const *handlers);

/* In concurrent.c, for when the transport is shared. If the first says no, it asks for the library,
 * and the engine tries again then. */
bool plait_tcp_can_send_concurrently(int process);
struct plait_merging *plait_tcp_own_merging(void);
/* True if the send that has just been logged should wait for more. */
bool plait_tcp_hold_concurrently(struct plait_circuit *circuit);
void plait_tcp_flush_concurrently(void);

/* NULL until plait_circuit_of() has made it. */
static inline struct plait_circuit *plait_circuit_if_any(int process)
{
    return process < plait_tcp.table_size ? plait_tcp.table[process] : NULL;
}

/* In circuit.c. */
struct plait_circuit *plait_circuit_of(int process);
void plait_circuits_free(void);
/* Have the next poll serve the circuit. */
void plait_circuit_wake(struct plait_circuit *circuit);
/* Takes over `fd`. NULL if it cannot be watched. */
struct plait_link *plait_link_add(struct plait_circuit *circuit, int fd, int role);
/* Put the link into the epoll set, or take it out. False if that fails. */
bool plait_link_watch(struct plait_link *link, bool is_watched);
/* Have the kernel announce again whatever it is ready for. */
void plait_link_watch_afresh(struct plait_link *link);
void plait_link_close(struct plait_link *link);

/* In contacts.c. */
struct plait_key plait_key_of_rank(int rank);
/* False for a process of another job that has not been added. */
bool plait_circuit_find(struct plait_circuit *circuit, struct plait_contact *contact);

/* In session.c. */
plait_answer_handler plait_session_answer;
/* Dial, unless a session is open or on its way. */
void plait_session_seek(struct plait_circuit *circuit);
/* Call link `number` of the circuit. `dial` says how, and gets the rest filled in. */
struct plait_call *plait_session_dial(struct plait_circuit *circuit, unsigned number,
                                      struct plait_dial dial);
void plait_session_greet(struct plait_link *link);
/* Close the session's links and calls. */
void plait_session_end(struct plait_circuit *circuit);
/* Once a second. */
void plait_session_tick(struct plait_circuit *circuit);

/* In input.c. True if anything came. Without `handlers` packets are dropped. */
bool plait_input_serve(struct plait_circuit *circuit, plait_packet_handler *const *handlers);
/* Whether the latest payload was long, so that more such are likely. */
bool plait_input_expects_bulk(const struct plait_circuit *circuit);
/* Try up to so many times to read from the link, without delivering. */
void plait_input_linger(struct plait_link *link, unsigned looks);
void plait_intake_clear(struct plait_link *link);
void plait_input_stop(void);

/* In output.c. */
void plait_output_flush(struct plait_circuit *circuit);
void plait_output_unblock(struct plait_circuit *circuit);
void plait_output_say_goodbye(struct plait_circuit *circuit);

/* In reply.c. If a packet is expected as a reply, log it and have it sent, which may be later. The
 * reply is then open until the next poll or send closes it, with the circuit that is addressed. */
bool plait_reply_is_expected(const struct plait_circuit *circuit,
                             const struct plait_packet *packet);
void plait_reply_send(struct plait_circuit *circuit);
void plait_reply_close(const struct plait_circuit *addressed);

static inline bool plait_reply_is_open(void)
{
    return !plait_concurrent && plait_tcp.replies.merging.last_send != 0;
}

/* In splice.c. Loading is true if the pipe now holds the circuit's next bytes: the rest of its
 * preface, and some of those described, which must last until their receipt. Writing them must
 * follow, and returns as send() does. */
bool plait_splice_load(const struct plait_circuit *circuit, struct iovec preface,
                       const struct iovec *vectors, int count);
ssize_t plait_splice_write(int fd, size_t turn_left);
void plait_splice_abandon(const struct plait_circuit *circuit);
void plait_splice_stop(void);

/* In rails.c. The number of the link that should carry the next `size` bytes, and the link. */
unsigned plait_rails_choose(struct plait_circuit *circuit, size_t size, struct plait_link **link);
void plait_rails_review(struct plait_circuit *circuit);
bool plait_rails_are_open(const struct plait_circuit *circuit);
void plait_rails_close(struct plait_circuit *circuit);

/* In watcher.c. */
int plait_watcher_start(void);
/* A circuit has work that no event will announce. */
void plait_watcher_note_work(void);
