/* transport.h - reliable delivery of packets between the processes of a job, in the order sent.
 *
 * A packet is a handler number, a header and a payload. The transport knows nothing of what they
 * mean. A process may send to itself.
 *
 * One thread at a time. But concurrent threads (engine/guard.h) may deal with a process whose lock
 * they hold. Holding none they may flush, poll with plait_transport_poll_concurrently(), ask the
 * way to a process, and use the two bells. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/concurrent.h"
#include "boot/boot.h"
#include "layout/span.h"

enum {
    PLAIT_PACKET_INLINE = 56, /* the largest header; a payload that fits too costs nothing */
    PLAIT_PACKET_PAYLOAD = 32 * 1024, /* a payload that every process takes */
};

struct plait_packet {
    unsigned handler;   /* 1 to 254 */
    const void *header; /* a multiple of 8 bytes */
    size_t header_size;
    /* The payload is this piece of a span, which is packed straight into the transport's memory. */
    const struct plait_span *span;
    size_t position, size;
    /* The payload stays as it is until the receiver has had it, so it need not be copied. A flush
     * must follow. */
    bool lasting;
    bool urgent;      /* it is not held back, and so needs no flush */
    bool in_exchange; /* a hint with `lasting`: its sender is receiving long messages too */
    /* A long message is coming from that process. It may bring better room than there is now, so
     * the packet may be refused until then. */
    bool can_wait;
    bool insistent; /* TCP finds room for it, however much is waiting */
    /* It may wait until the next packet goes to that process, or comes from there. Bulk data from
     * there counts only once a megabyte of it has come. */
    bool unhurried;
};

/* A packet that has arrived. Its header and payload are 8-byte aligned. */
struct plait_delivery {
    int process;
    const void *header, *payload;
    size_t size;
};

/* Takes a packet, which is valid during the call. It may send, but not poll. It returns false if
 * later packets from there had better wait for the next poll. */
typedef bool plait_packet_handler(const struct plait_delivery *packet);

/* What a concurrent thread does with a packet. One that it refuses holds up those behind it until
 * plait_transport_poll(). After the last, others had better wait for the next poll. */
enum plait_uptake { PLAIT_REFUSED, PLAIT_TAKEN_LAST, PLAIT_TAKEN };
typedef enum plait_uptake plait_packet_taker(unsigned handler, const struct plait_delivery *packet);

enum plait_stand_in { PLAIT_PROGRAM_IS_IN, PLAIT_MORE_TO_DO, PLAIT_NOTHING_TO_DO };

/* What the transport asks of its user. */
struct plait_transport_client {
    unsigned handler_count; /* of the table that it polls with */
    /* Processes will be numbered up to, but not including, `capacity`. */
    void (*grow)(int capacity);
    /* Where a large payload may be put as it comes in, or NULL. Only the packet's header is there.
     * It is the next one from that process, and will be delivered with this as its payload. It may
     * be asked about again before then. The call may send. */
    void *(*place)(unsigned handler, const struct plait_delivery *packet);
    /* For concurrent threads. A network holds a process's lock while it serves that process, and
     * so while it calls `place` and `take`. */
    struct plait_lock *(*lock_of)(int process);
    plait_packet_taker *take;
    /* A network has a thread, which calls the second of these when there is work. That polls,
     * unless the program is in a call. The first comes before the thread starts. */
    void (*allow_stand_in)(void);
    enum plait_stand_in (*stand_in)(void);
};

/* Whether a packet that came over a network can be delivered. */
extern PLAIT_HIDDEN unsigned plait_handler_count;
static inline bool plait_packet_is_sound(unsigned handler, size_t header_size)
{
    return handler > 0 && handler < plait_handler_count && header_size <= PLAIT_PACKET_INLINE &&
           header_size % 8 == 0;
}
PLAIT_COLD _Noreturn void plait_refuse_garbage(void);

/* Takes over the job's `segment_fd`. A job that needs no network opens no socket, starts no thread
 * and waits for no other process. Stopping waits until what was sent cannot be lost. */
int plait_transport_start(const struct plait_job *job, const struct plait_transport_client *user);
void plait_transport_stop(void);

/* Equal for processes that share memory. All ranks of a job agree on the numbers of its ranks. */
int plait_transport_host(int process);
/* Whether the process shares memory with this one. */
bool plait_transport_is_near(int process);
/* What carries its packets, as PLAIT_TRANSPORTS names it. A fabric counts until it has failed to
 * reach the process, though the first few packets go over TCP. Equal names are equal pointers. */
const char *plait_transport_way(int process);
size_t plait_transport_payload_limit(int process);
/* The same for a lasting payload in one run of bytes. It is no less, and may change. Within a host,
 * a payload beyond the first limit is a multiple of the cache line. */
size_t plait_transport_lending_limit(int process);

/* What a proof of deadlock must know of the networks (watch/proof.h). */
struct plait_traffic {
    /* Packets for processes that are not near, and from them. Whatever else a network does while
     * this process waits counts as sent when it starts, and as delivered when it ends. */
    uint64_t sent, delivered;
    bool is_open; /* a process of another job has been met, or may have this one's card */
};

extern struct plait_traffic plait_traffic;

/* The halves of the next four calls. */
extern PLAIT_HIDDEN bool plait_transport_is_networked;
bool plait_shm_send(int process, const struct plait_packet *packet);
bool plait_network_send(int process, const struct plait_packet *packet);
void plait_network_flush(void);
bool plait_shm_poll(plait_packet_handler *const *handlers);
bool plait_network_poll(plait_packet_handler *const *handlers);
unsigned plait_network_spin(int process);

/* False if there is no room now. A network may hold a packet back to merge it with the next, until
 * a flush or a poll, and for a few milliseconds at most. */
static inline bool plait_transport_send(int process, const struct plait_packet *packet)
{
    if (plait_unlikely(plait_transport_is_networked) && !plait_transport_is_near(process))
        return plait_network_send(process, packet);
    return plait_shm_send(process, packet);
}

static inline void plait_transport_flush(void)
{
    if (plait_unlikely(plait_transport_is_networked))
        plait_network_flush();
}

/* Pass a bounded number of arrived packets to handlers[their number]. True if there were any. */
static inline bool plait_transport_poll(plait_packet_handler *const *handlers)
{
    bool found = plait_shm_poll(handlers);
    if (plait_unlikely(plait_transport_is_networked))
        found |= plait_network_poll(handlers);
    return found;
}

/* Call between the polls of a wait that spins. It waits for this process, unless that is -1.
 * Returns how many looks may come before the next poll. */
static inline unsigned plait_transport_spin(int process)
{
    if (plait_unlikely(plait_transport_is_networked))
        return plait_network_spin(process);
    plait_cpu_relax();
    return 0;
}

/* Only a fabric allows looks, so these are in fabric.c. What a look finds is news, until that
 * is taken or a poll is made. Not for concurrent threads. */
void plait_transport_look(void);
bool plait_transport_has_news(void);
bool plait_transport_take_news(plait_packet_handler *const *handlers);

/* Whether a concurrent thread has done any work, and whether it had to leave any. */
struct plait_effort {
    bool moved, refused;
};

/* The lock that the process must have in common with others, or NULL if it may have its own. */
struct plait_lock *plait_transport_common_lock(int process);

/* Passes over the packets that another thread is taking. The taker is for those of processes that
 * are near, and is called without their locks. */
struct plait_effort plait_transport_poll_concurrently(plait_packet_taker *taker);

/* Processes of other jobs. They get the least free numbers from the job's size on. One that
 * holds this process's card may send to it, and so be numbered, before it has been added. */

/* What a process is called in every job. */
struct plait_process_name {
    uint64_t job;
    int rank;
};

/* The most room that a card can use, with its NUL. */
enum { PLAIT_CARD_SIZE = 640 };

/* Write this process's card: letters, digits, '-' and '_' that say where it listens and give the
 * right to connect. The least promising addresses are left out if `capacity` is short. The first
 * call starts the network in a job that had none. Call inside an MPI call. */
int plait_transport_card(char *card, size_t capacity);

/* The number of the process that wrote a card, which may be known already or be of this job. Fails
 * with PLAIT_ERR_PORT if the text is no card. Connects only when the first packet is sent. */
int plait_transport_add(const char *card, int *process);

struct plait_process_name plait_transport_name(int process);

/* Losing a process of this job ends the job. Losing another does so only while it is relied on,
 * which at first it is not. Otherwise packets for it are dropped, and plait_transport_loss() says
 * why; it gives NULL while all is well. If it was never reached, adding its card again gives
 * it another try. */
void plait_transport_rely_on(int process, bool relied_on);
const char *plait_transport_loss(int process);

/* Free all that is kept for a process that the caller will not name again, and its number too.
 * False unless it has gone or was never contacted, and nothing of it is under way. Not in a poll.
 */
bool plait_transport_forget(int process);

/* Whether all that this process has sent to itself is known to have been handled. */
bool plait_transport_has_read_own_packets(void);

/* Read another process's memory without its help. False unless it is near, and the system allows
 * it. */
bool plait_transport_read(int process, void *to, uint64_t address, size_t size);
/* The same for writing. After a failure a part may have been written. */
bool plait_transport_write(int process, uint64_t address, const void *from, size_t size);
/* Whether such a read takes so long here that two copies through a ring cost less, even on one
 * core. The first call measures it. */
bool plait_transport_reads_slowly(void);

/* A claim is a number that only one process of the host can take, naming the one that opened it.
 * Opening gives 0 while an earlier claim of this process is not taken. */
uint64_t plait_transport_open_claim(void);
bool plait_transport_take_claim(int process, uint64_t claim);

/* To sleep: arm the doorbell, poll once more, then sleep with the token that arming gave.
 *
 * A packet for this process rings the bell, which disarms it and ends the sleep, as does room for
 * a refused packet. But senders spend no fence on the bell, so one may miss it just as it is armed:
 * keep the first sleep after arming short. Arming an armed bell returns the same token. */
uint32_t plait_transport_arm(void);
void plait_transport_sleep(uint32_t token, uint64_t nanoseconds);
void plait_transport_ring(int process); /* which is near */

/* Whether every other rank is near and has its doorbell armed. Takes time in proportion to their
 * number. */
bool plait_transport_others_asleep(void);

/* Tell the other processes while this one gives up its core, so that they do not spin for it. */
void plait_transport_set_yielding(bool yielding);
bool plait_transport_is_yielding(int process);

/* When a process of this host was last found waiting, on the core that the caller is on. */
void plait_transport_note_wait_on_core(uint64_t now);
uint64_t plait_transport_core_waited_at(void);

/* If this host's processes outnumber the caller's cores, deal them out there and back again, and
 * move it to its own, without binding it. Each core then has as many as the next. A process can
 * run while one of its neighbours does, and may find the other's data in its cache. */
void plait_transport_go_home(void);

/* The caller has been off its core. Start to fetch all that may have come meanwhile. */
void plait_transport_catch_up(void);

/* A second bell, for one thread of each process, which may wait for it at any time. It is rung only
 * on purpose, and never missed. A summons to a process that is not near does nothing. */
void plait_transport_summon(int process);
void plait_transport_await_summons(void);

/* Whether any other process is near. */
bool plait_transport_has_neighbours(void);

/* Count this process's receives that a summons could serve, and ask whether another has any. */
void plait_transport_count_invitations(int change);
bool plait_transport_invites(int process);
