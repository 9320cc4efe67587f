/* The thread that minds the sockets, and any fabric, while the program computes or sleeps.
 *
 * While the program polls, the thread stays off the sockets, so that packets do not wake it. It
 * naps until an alarm that the polls keep putting off, which costs them far less than its waking
 * would. Otherwise it waits on the sockets. It touches the transport's state only through the
 * engine, which it borrows. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"
#include "transport/shm/shm.h"
#include "transport/tcp/alarm.h"
#include "transport/tcp/circuit.h"

/* A fabric's library announces data, but not always a request to connect. */
enum { FABRIC_NANOSECONDS = 100 * 1000 * 1000 };

static pthread_t thread;
static int bell_fd, alarm_fd;
static _Atomic bool is_parked, must_stop;
static _Atomic uint64_t polls;
static bool has_arrivals;

static void ring(void)
{
    eventfd_write(bell_fd, 1);
}

static bool has_work(void)
{
    return plait_tcp.has_work || plait_fabric_watch.has_work;
}

/* Wait for the bell, for `fd`, and for the first `rails` of the fabric's descriptors. */
static void doze(int fd, int rails, const struct timespec *limit)
{
    struct pollfd fds[2 + PLAIT_RDMA_RAILS] = {{bell_fd, POLLIN, 0}, {fd, POLLIN, 0}};
    for (int rail = 0; rail < rails; rail++)
        fds[2 + rail] = (struct pollfd){plait_fabric_watch.fds[rail], POLLIN, 0};
    if (ppoll(fds, 2 + (nfds_t)rails, limit, NULL) > 0 && fds[0].revents)
        eventfd_read(bell_fd, &(eventfd_t){0});
}

/* True if the program had the alarm relaxed, and has since stopped polling. */
static bool nap(void)
{
    plait_alarm_set();
    doze(alarm_fd, 0, NULL);
    return plait_alarm_end_relaxing();
}

/* True if a descriptor needs serving, and the program has shown no sign of life. */
static bool park(void)
{
    is_parked = true;
    bool is_busy = has_work();
    if (!is_busy)
        doze(plait_tcp.epoll_fd, plait_fabric_watch.rail_count,
             plait_fabric_is_up() ? &(struct timespec){.tv_nsec = FABRIC_NANOSECONDS} : NULL);
    return atomic_exchange(&is_parked, false) && !is_busy;
}

/* True if the program has taken over. */
static bool serve(bool follows_nap)
{
    if (plait_doorbell_is_armed()) {
        plait_transport_ring(plait_segment.self);
        return true;
    }
    enum plait_stand_in outcome;
    plait_poke(has_arrivals, false);
    plait_fabric_watch.is_standing_in = true;
    do {
        outcome = plait_transport_client.stand_in();
    } while (outcome == PLAIT_MORE_TO_DO && !must_stop);
    plait_fabric_watch.is_standing_in = false;
    if (follows_nap && outcome != PLAIT_PROGRAM_IS_IN && plait_peek(has_arrivals))
        plait_alarm_stay_near();
    return outcome == PLAIT_PROGRAM_IS_IN;
}

static void *watch(void *unused)
{
    plait_thread_be_prompt();
    bool program_is_in = true;
    while (!must_stop) {
        uint64_t seen = polls;
        bool has_napped = program_is_in, is_late = has_napped && nap();
        if (plait_doorbell_is_armed() || !program_is_in) {
            bool is_awaited = park();
            seen = polls;
            /* The program is back, or has begun a run of sends. */
            has_napped = !is_awaited && !plait_doorbell_is_armed();
            is_late = has_napped && nap();
        }
        program_is_in = seen != polls && !is_late && !plait_doorbell_is_armed();
        if (!program_is_in || has_work())
            program_is_in |= serve(has_napped);
    }
    return unused;
}

void plait_watcher_note_poll(uint64_t now)
{
    atomic_store_explicit(&polls, atomic_load_explicit(&polls, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    plait_alarm_snooze(now, !is_parked);
}

bool plait_watcher_is_needed(void)
{
    return plait_fabric_watch.is_standing_in || plait_doorbell_is_armed() || plait_fabric_is_up();
}

void plait_watcher_alert(void)
{
    if (is_parked && atomic_exchange(&is_parked, false))
        ring();
}

void plait_watcher_note_arrival(void)
{
    plait_poke(has_arrivals, true);
    plait_watcher_alert();
}

void plait_watcher_note_work(void)
{
    if (atomic_load_explicit(&plait_tcp.has_work, memory_order_relaxed))
        return;
    plait_tcp.has_work = true;
    plait_watcher_alert();
}

void plait_tcp_before_sleep(void)
{
    if (!is_parked)
        ring();
}

static void close_descriptors(void)
{
    if (bell_fd >= 0)
        close(bell_fd);
    plait_alarm_close();
}

int plait_watcher_start(void)
{
    must_stop = false;
    bell_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    alarm_fd = plait_alarm_open();
    int error;
    if (bell_fd < 0 || alarm_fd < 0) {
        error = plait_fail_errno(errno, "make a descriptor for the network's thread");
    } else {
        plait_transport_client.allow_stand_in();
        error = plait_thread_start(&thread, "plait-tcp", watch, NULL);
    }
    if (error)
        close_descriptors();
    return error;
}

void plait_watcher_stop(void)
{
    must_stop = true;
    ring();
    pthread_join(thread, NULL);
    close_descriptors();
}
