/* Starts and stops the transport, and turns the kernel's events into work for circuits. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "transport/directory.h"
#include "transport/shm/segment.h"
#include "transport/tcp/circuit.h"

enum {
    EVENTS = 64,
    /* With this few peers it is quicker to try their sockets than to ask which is ready ... */
    TRIED_CIRCUITS = 2,
    ASKING_NANOSECONDS = 100 * 1000, /* ... but for once in this long */
    /* Epoll makes each packet dearer, so a socket that has been tried for this long leaves it. */
    STEADY_NANOSECONDS = 500 * 1000,
};

struct plait_tcp plait_tcp;

static uint64_t last_asked, last_looked, steady_since;

void plait_link_note_event(struct plait_link *link, uint32_t events)
{
    struct plait_circuit *circuit = link->circuit;
    link->hung_up |= (events & (EPOLLERR | EPOLLHUP | EPOLLRDHUP)) != 0;
    link->readable |= link->hung_up || (events & EPOLLIN);
    if (link->role == PLAIT_OUTBOUND || (events & EPOLLERR))
        circuit->is_broken |= link->hung_up && link->role != PLAIT_GREETING;
    if (link == circuit->writing && (events & EPOLLOUT))
        plait_output_unblock(circuit);
    plait_circuit_wake(circuit);
}

static void tick(void)
{
    uint64_t expirations;
    if (read(plait_tcp.timer_fd, &expirations, sizeof expirations) < 0)
        return;
    plait_list_for_each(link, &plait_tcp.circuits)
        plait_session_tick(plait_circuit_at(link));
}

/* What may close a link waits until all are noted. */
static void ask_kernel(int milliseconds)
{
    struct epoll_event events[EVENTS];
    int count = epoll_wait(plait_tcp.epoll_fd, events, EVENTS, milliseconds);
    bool board_is_ready = false, timer_is_ready = false;
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr == plait_tcp.board)
            board_is_ready = true;
        else if (events[i].data.ptr == &plait_tcp.timer_fd)
            timer_is_ready = true;
        else
            plait_link_note_event(events[i].data.ptr, events[i].events);
    }
    if (board_is_ready)
        plait_switchboard_run(plait_tcp.board);
    if (timer_is_ready)
        tick();
}

/* One at a time, since a greeting may close the circuit's other links. */
static void greet(struct plait_circuit *circuit)
{
    plait_list_for_each(member, &circuit->links) {
        struct plait_link *link = plait_link_at(member);
        if (link->role == PLAIT_GREETING && link->readable) {
            link->readable = false;
            plait_session_greet(link);
            plait_circuit_wake(circuit);
            return;
        }
    }
}

bool plait_circuit_exchange(struct plait_circuit *circuit, plait_packet_handler *const *handlers)
{
    plait_output_flush(circuit);
    bool moved = plait_input_serve(circuit, handlers);
    if (circuit->is_busy || circuit->receipt_is_due)
        plait_output_flush(circuit);
    return moved;
}

static bool serve(struct plait_circuit *circuit, plait_packet_handler *const *handlers)
{
    greet(circuit);
    if (plait_unlikely(circuit->wants_review))
        plait_rails_review(circuit);
    bool moved = plait_circuit_exchange(circuit, handlers);
    if (plait_unlikely(circuit->is_broken)) {
        plait_session_end(circuit);
        plait_session_seek(circuit);
    }
    return moved;
}

/* Those that are busy again afterwards wait for the next poll. */
PLAIT_ALWAYS_INLINE bool serve_busy(plait_packet_handler *const *handlers)
{
    bool moved = false;
    struct plait_list end;
    plait_list_append(&plait_tcp.busy, &end);
    for (struct plait_list *link; (link = plait_tcp.busy.next) != &end;) {
        struct plait_circuit *circuit = PLAIT_CONTAINER_OF(link, struct plait_circuit, busy_link);
        plait_list_remove(link);
        circuit->is_busy = false;
        moved |= serve(circuit, handlers);
    }
    plait_list_remove(&end);
    return moved;
}

static void try_every_circuit(bool without_epoll)
{
    plait_list_for_each(member, &plait_tcp.circuits) {
        struct plait_circuit *circuit = plait_circuit_at(member);
        struct plait_link *link = circuit->inbound[circuit->reading];
        if (!link)
            continue;
        link->readable = true;
        plait_circuit_wake(circuit);
        if (without_epoll && link == circuit->main)
            plait_link_watch(link, false);
    }
}

static void watch_every_link(void)
{
    plait_list_for_each(link, &plait_tcp.circuits) {
        struct plait_circuit *circuit = plait_circuit_at(link);
        if (circuit->main && !plait_link_watch(circuit->main, true)) {
            circuit->is_broken = true;
            plait_circuit_wake(circuit);
        }
    }
}

static void look_for_arrivals(uint64_t now)
{
    if (plait_unlikely(plait_tcp.wants_library)) { /* so watch every link, and ask the kernel */
        plait_tcp.wants_library = false;
        last_asked = last_looked = 0;
    }
    bool may_try = plait_tcp.circuit_count <= TRIED_CIRCUITS && plait_tcp.blocked_count == 0;
    if (!may_try || now - last_looked > STEADY_NANOSECONDS || plait_watcher_is_needed()) {
        steady_since = now;
        if (plait_tcp.unwatched_count > 0)
            watch_every_link();
    }
    if (plait_segment.processes > 1 && now - last_looked < PLAIT_SHARED_NANOSECONDS)
        return;
    last_looked = now;
    if (may_try && now - last_asked < ASKING_NANOSECONDS) {
        try_every_circuit(now - steady_since > STEADY_NANOSECONDS);
        return;
    }
    last_asked = now;
    ask_kernel(0);
    if (plait_tcp.unwatched_count > 0)
        try_every_circuit(false);
}

static void report_work(void)
{
    bool has_work = !plait_list_is_empty(&plait_tcp.busy) || plait_tcp.unwatched_count > 0;
    if (has_work == atomic_load_explicit(&plait_tcp.has_work, memory_order_relaxed))
        return;
    plait_tcp.has_work = has_work;
    if (has_work)
        plait_watcher_alert();
}

static void flush_busy(void)
{
    plait_list_for_each(link, &plait_tcp.busy)
        plait_output_flush(PLAIT_CONTAINER_OF(link, struct plait_circuit, busy_link));
}

void plait_tcp_flush(void)
{
    if (plait_tcp_is_shared()) {
        plait_tcp_flush_concurrently();
        return;
    }
    if (plait_tcp.merging.last_send)
        plait_merging_pause(&plait_tcp.merging, plait_nanoseconds());
    flush_busy();
}

/* Only on a link that has left the epoll set, so that the watcher knows to look in. */
void plait_tcp_linger(int process, unsigned looks)
{
    struct plait_circuit *circuit = plait_circuit_if_any(process);
    struct plait_link *link = circuit ? circuit->inbound[circuit->reading] : NULL;
    if (link && !link->is_watched && plait_list_is_empty(&plait_tcp.busy))
        plait_input_linger(link, looks);
    else
        plait_cpu_relax();
}

bool plait_tcp_poll(plait_packet_handler *const *handlers)
{
    if (plait_unlikely(plait_reply_is_open()))
        plait_reply_close(NULL);
    bool moved = plait_tcp.has_lingered;
    if (!moved) {
        uint64_t now = plait_nanoseconds();
        plait_merging_pause(&plait_tcp.merging, now);
        flush_busy();
        plait_watcher_note_poll(now);
        look_for_arrivals(now);
    }
    plait_tcp.has_lingered = false;
    moved |= serve_busy(handlers);
    plait_merging_disregard(&plait_tcp.merging);
    report_work();
    if (moved)
        plait_watcher_note_arrival();
    return moved;
}

static bool watch(int fd, void *name)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = name};
    return epoll_ctl(plait_tcp.epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static int open_descriptors(void)
{
    struct timespec second = {.tv_sec = 1};
    plait_tcp.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    plait_tcp.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (plait_tcp.epoll_fd < 0 || plait_tcp.timer_fd < 0 ||
        !watch(plait_tcp.timer_fd, &plait_tcp.timer_fd) ||
        !watch(plait_switchboard_fd(plait_tcp.board), plait_tcp.board) ||
        timerfd_settime(plait_tcp.timer_fd, 0, &(struct itimerspec){second, second}, NULL) != 0)
        return plait_fail_errno(errno, "prepare to wait for the network");
    return PLAIT_SUCCESS;
}

static void close_descriptors(void)
{
    plait_switchboard_close(plait_tcp.board);
    if (plait_tcp.timer_fd >= 0)
        close(plait_tcp.timer_fd);
    if (plait_tcp.epoll_fd >= 0)
        close(plait_tcp.epoll_fd);
}

int plait_tcp_start(int turn)
{
    plait_tcp = (struct plait_tcp){.key = plait_key_of_rank(plait_directory.job.rank),
                                   .circuits = PLAIT_LIST_EMPTY(plait_tcp.circuits),
                                   .busy = PLAIT_LIST_EMPTY(plait_tcp.busy)};
    int error =
        plait_switchboard_open(plait_setting_text(PLAIT_SETTING_INTERFACES), turn, &plait_tcp.key,
                               plait_session_answer, NULL, &plait_tcp.board);
    if (error)
        return error;
    error = open_descriptors();
    if (!error)
        error = plait_watcher_start();
    if (error)
        close_descriptors();
    return error;
}

/* A process that was never reached, and cannot be called, is owed nothing. */
static bool is_settled(const struct plait_circuit *circuit)
{
    return plait_circuit_is_over(circuit) || circuit->log.received == circuit->log.end ||
           (circuit->epoch == 0 && !circuit->call && plait_list_is_empty(&circuit->links));
}

static void take_leave(struct plait_circuit *circuit)
{
    if (plait_circuit_is_over(circuit) || plait_circuit_is_unused(circuit))
        return;
    plait_output_say_goodbye(circuit);
    /* The buffer that a payload was being read into may be gone. And a refusal now ends a call. */
    const struct plait_link *link = circuit->inbound[circuit->reading];
    if ((link && link->intake.is_placing) || circuit->call)
        plait_session_end(circuit);
    plait_session_seek(circuit);
}

int plait_tcp_descriptor(void)
{
    return plait_tcp.epoll_fd;
}

void plait_tcp_stop(void)
{
    plait_tcp.is_stopping = true;
    watch_every_link();
    plait_list_for_each(link, &plait_tcp.circuits)
        take_leave(plait_circuit_at(link));
    for (struct plait_list *link = plait_tcp.circuits.next; link != &plait_tcp.circuits;) {
        if (is_settled(plait_circuit_at(link))) {
            link = link->next;
        } else {
            ask_kernel(plait_list_is_empty(&plait_tcp.busy) ? -1 : 0);
            serve_busy(NULL);
        }
    }
    plait_circuits_free();
    close_descriptors();
    plait_input_stop();
    plait_splice_stop();
    plait_logs_stop();
}
