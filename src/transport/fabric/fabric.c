/* Starts and stops the transport, and turns what the rails have done into work for pairs. */
#include <poll.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "transport/delivery.h"
#include "transport/fabric/pair.h"
#include "transport/tcp/alarm.h"
#include "transport/tcp/tcp.h"

enum {
    /* Looking at the sockets takes a system call. So once they have been quiet for this long ... */
    TCP_QUIET_NANOSECONDS = 5 * 1000 * 1000,
    TCP_LOOK_NANOSECONDS = 100 * 1000, /* ... it is done only this often */
    TICK_NANOSECONDS = 1000 * 1000 * 1000,
    /* Of polls that follow each other this closely, only one in so many does the chores. */
    SPINNING_NANOSECONDS = 2 * 1000,
    POLLS_PER_CHORES = 32,
};

struct plait_fabric plait_fabric;
struct plait_fabric_watch plait_fabric_watch;

static bool owes_notice, rails_have_worked;
static uint64_t tcp_was_used, tcp_was_polled, last_tick, last_chores;
static unsigned polls_since_chores, polls_per_chores;

void plait_fabric_start(int turn)
{
    plait_fabric =
        (struct plait_fabric){.is_required = !plait_setting_has(PLAIT_SETTING_TRANSPORTS, "tcp"),
                              .busy = PLAIT_LIST_EMPTY(plait_fabric.busy)};
    plait_notices_start();
    owes_notice = plait_devices_open(turn) && !plait_fabric_is_up();
    if (plait_fabric.is_required)
        plait_fabric_report();
}

void plait_fabric_report(void)
{
    if (owes_notice)
        plait_complain(&plait_fabric.complaint);
}

void plait_fabric_alert(void)
{
    plait_alarm_hasten();
    if (atomic_load_explicit(&plait_fabric_watch.has_work, memory_order_relaxed))
        return;
    plait_fabric_watch.has_work = true;
    plait_watcher_alert();
}

void plait_fabric_mind_tcp(void)
{
    tcp_was_used = plait_nanoseconds();
    polls_per_chores = 0;
}

bool plait_fabric_send(int process, const struct plait_packet *packet)
{
    struct plait_pair *pair = plait_pair_find(process);
    if (plait_likely(pair && pair->stage == PLAIT_FRAMED))
        return plait_frames_add(pair, packet) || plait_tcp_loss(process);
    pair = plait_pair_of(process);
    if (plait_tcp_loss(process))
        return true;
    plait_pair_greet(pair);
    plait_fabric_mind_tcp();
    bool must_wait = plait_fabric.is_required && pair->stage == PLAIT_GREETED;
    return !must_wait && plait_tcp_send(process, packet);
}

const char *plait_fabric_way(int process)
{
    const struct plait_pair *pair = plait_pair_find(process);
    bool has_failed =
        pair && (pair->stage == PLAIT_BARRED || pair->lanes[0].state == PLAIT_UNSOUND);
    return has_failed ? NULL : plait_fabric.module->name;
}

static struct plait_pair *busy_pair_at(struct plait_list *link)
{
    return PLAIT_CONTAINER_OF(link, struct plait_pair, busy_link);
}

void plait_fabric_flush(void)
{
    if (plait_fabric.merging.last_send)
        plait_merging_pause(&plait_fabric.merging, plait_nanoseconds());
    plait_list_for_each(link, &plait_fabric.busy)
        plait_frames_flush(busy_pair_at(link));
}

/* A slot is posted again only here, after the answer to its frame has left. */
static int post_receives(struct plait_rail *rail)
{
    for (struct plait_slot *slot; (slot = plait_slot_take(&rail->unposted));) {
        slot->work.size = slot->capacity;
        int outcome = plait_fabric.adapter->receive(rail->endpoint, NULL, &slot->work);
        if (outcome) {
            plait_slot_give_back(slot);
            return outcome;
        }
    }
    return 0;
}

/* Whatever failed belongs to no work, as an injected frame does not. Any pair may have lost one. */
static PLAIT_COLD void suspect_all(int rail, int failure)
{
    for (int process = 0; process < plait_fabric.table_size; process++) {
        struct plait_pair *pair = plait_pair_find(process);
        if (pair && pair->stage == PLAIT_FRAMED && pair->receipted != pair->begun)
            plait_pair_suspect(pair, rail, failure);
    }
}

/* Not while every poll has chores to do. */
bool plait_fabric_allows_looks(int process, unsigned looks)
{
    const struct plait_pair *pair = plait_pair_find(process);
    if (!pair || pair->stage != PLAIT_FRAMED || polls_per_chores == 0)
        return false;
    polls_since_chores += looks;
    return true;
}

bool plait_transport_has_news(void)
{
    return plait_fabric.adapter->has_news(plait_fabric.rails->endpoint);
}

void plait_transport_look(void)
{
    plait_fabric.adapter->look(plait_fabric.rails->endpoint);
}

PLAIT_ALWAYS_INLINE void poll_rail(int number)
{
    struct plait_rail *rail = &plait_fabric.rails[number];
    struct plait_list done = PLAIT_LIST_EMPTY(done);
    int failure = plait_fabric.adapter->poll(rail->endpoint, &done);
    if (plait_unlikely(failure))
        suspect_all(number, failure);
    plait_list_for_each(link, &done) {
        struct plait_work *work = PLAIT_CONTAINER_OF(link, struct plait_work, link);
        rails_have_worked = true;
        work->on_done(work);
    }
}

static void poll_tcp(uint64_t now, bool has_time)
{
    if (now - tcp_was_used <= TCP_QUIET_NANOSECONDS)
        polls_per_chores = 0;
    else if (now - tcp_was_polled < (has_time ? TCP_LOOK_NANOSECONDS : 2 * TCP_LOOK_NANOSECONDS))
        return;
    tcp_was_polled = now;
    if (plait_tcp_poll(plait_fabric.handlers)) {
        plait_fabric.has_moved = true;
        plait_fabric_mind_tcp();
    }
}

static void serve_busy(uint64_t now)
{
    if (plait_unlikely(now - last_tick >= TICK_NANOSECONDS)) {
        last_tick = now;
        plait_pairs_tick();
    }
    plait_list_for_each(link, &plait_fabric.busy) {
        struct plait_pair *pair = busy_pair_at(link);
        pair->is_busy = plait_pair_serve(pair);
        if (!pair->is_busy)
            plait_list_remove(link);
    }
}

bool plait_fabric_arm(void)
{
    bool is_armed = true;
    polls_per_chores = 0;
    for (struct plait_rail *rail = plait_fabric.rails;
         rail < plait_fabric.rails + plait_fabric_watch.rail_count; rail++) {
        if (rail->facts.fd < 0 || post_receives(rail))
            plait_fabric_alert();
        else
            is_armed &= plait_fabric.adapter->arm(rail->endpoint);
    }
    return is_armed;
}

/* All that a poll does beside looking at the rails. */
static PLAIT_NOINLINE void do_chores(bool has_time)
{
    uint64_t now = plait_nanoseconds();
    bool is_spinning = now - last_chores < (uint64_t)polls_since_chores * SPINNING_NANOSECONDS;
    polls_per_chores = is_spinning ? POLLS_PER_CHORES : 0;
    polls_since_chores = 0;
    last_chores = now;
    if (rails_have_worked)
        plait_fabric.rails_were_used = now;
    rails_have_worked = false;

    poll_tcp(now, has_time);
    serve_busy(now);
    plait_regions_sweep();
    if (plait_moves_serve() || !plait_list_is_empty(&plait_fabric.busy))
        plait_fabric_alert();
    else
        atomic_store_explicit(&plait_fabric_watch.has_work, false, memory_order_relaxed);
}

static void begin_poll(plait_packet_handler *const *handlers)
{
    plait_fabric.handlers = handlers;
    plait_fabric.has_moved = false;
}

PLAIT_ALWAYS_INLINE bool end_poll(bool chores_are_due, bool has_time)
{
    if (chores_are_due || atomic_load_explicit(&plait_fabric_watch.has_work, memory_order_relaxed))
        do_chores(has_time);
    plait_merging_disregard(&plait_fabric.merging);
    if (plait_fabric.has_moved)
        plait_watcher_note_arrival();
    return plait_fabric.has_moved;
}

bool plait_transport_take_news(plait_packet_handler *const *handlers)
{
    if (plait_unlikely(plait_network_has_put_off()))
        return plait_network_poll(handlers);
    begin_poll(handlers);
    poll_rail(0);
    return end_poll(false, false);
}

bool plait_fabric_poll(plait_packet_handler *const *handlers)
{
    begin_poll(handlers);
    bool follows_send = plait_fabric.merging.last_send;
    plait_fabric_flush();
    for (int rail = 0; rail < plait_fabric_watch.rail_count; rail++) {
        post_receives(&plait_fabric.rails[rail]);
        poll_rail(rail);
    }
    bool is_standing_in =
        atomic_load_explicit(&plait_fabric_watch.is_standing_in, memory_order_relaxed);
    /* Chores delay nothing while an answer is still a round trip away. But the program may be
     * waiting for what has just come, which puts them off a little. */
    bool has_time = follows_send && !plait_fabric.has_moved;
    unsigned allowed = plait_fabric.has_moved ? 2 * polls_per_chores : polls_per_chores;
    bool chores_are_due = ++polls_since_chores > allowed || has_time || is_standing_in;
    return end_poll(chores_are_due, has_time) || (is_standing_in && !plait_fabric_arm());
}

static void wait_a_little(void)
{
    struct pollfd fds[PLAIT_RDMA_RAILS + 1] = {{plait_tcp_descriptor(), POLLIN, 0}};
    for (int rail = 0; rail < plait_fabric_watch.rail_count; rail++)
        fds[rail + 1] = (struct pollfd){plait_fabric_watch.fds[rail], POLLIN, 0};
    plait_fabric_mind_tcp();
    if (!plait_fabric_poll(NULL) && plait_fabric_arm())
        poll(fds, (nfds_t)plait_fabric_watch.rail_count + 1, 1);
}

void plait_fabric_stop(void)
{
    plait_fabric.is_stopping = true;
    for (int process = 0; process < plait_fabric.table_size; process++)
        if (plait_pair_find(process))
            plait_pair_part(plait_pair_find(process));
    for (int process = 0; process < plait_fabric.table_size; process++)
        while (plait_pair_find(process) && !plait_pair_has_parted(plait_pair_find(process)))
            wait_a_little();

    plait_devices_halt();
    plait_moves_stop();
    plait_regions_stop();
    plait_devices_close();
    plait_pairs_free();
    plait_fabric_watch.has_work = false;
}
