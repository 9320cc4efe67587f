/* Chooses the way to each process: shared memory within a host, and a fabric or TCP beyond. */
#include "base/error.h"
#include "base/settings.h"
#include "transport/delivery.h"
#include "transport/directory.h"
#include "transport/fabric/fabric.h"
#include "transport/shm/shm.h"
#include "transport/tcp/tcp.h"

/* At the way from an awaited process, between two polls. Each may take a system call. */
enum { LOOKS = 15, LOOKS_BESIDE_NEIGHBOURS = 3 };

bool plait_transport_is_networked;
struct plait_traffic plait_traffic;
unsigned plait_handler_count;
struct plait_transport_client plait_transport_client;

static bool shares_memory;

/* An endpoint is one object. This covers the whole fabric, and the TCP beneath it. */
static struct {
    _Alignas(PLAIT_CACHE_LINE) struct plait_lock lock;
} fabric;

static void grow(int before, int capacity)
{
    plait_writer_grow(before, capacity);
    plait_transport_client.grow(capacity);
}

/* Jobs of several hosts publish their addresses. */
static int start_network(bool publishes)
{
    if (plait_transport_is_networked)
        return PLAIT_SUCCESS;
    if (!plait_setting_has(PLAIT_SETTING_TRANSPORTS, "tcp") && !plait_fabric_is_allowed())
        return plait_fail(
            PLAIT_ERR_OTHER,
            "PLAIT_TRANSPORTS is \"%s\", but it takes tcp, ofi or ucx to reach another "
            "host or another job",
            plait_setting_text(PLAIT_SETTING_TRANSPORTS));
    plait_fabric_start(plait_segment.seat);
    int error = plait_tcp_start(plait_segment.seat);
    plait_transport_is_networked = !error;
    if (error) {
        plait_fabric_stop();
        return error;
    }
    error = publishes ? plait_tcp_publish() : PLAIT_SUCCESS;
    if (!error)
        plait_fabric_report();
    return error;
}

int plait_transport_start(const struct plait_job *job, const struct plait_transport_client *user)
{
    plait_transport_client = *user;
    plait_handler_count = user->handler_count;
    plait_traffic = (struct plait_traffic){0};
    shares_memory = plait_setting_has(PLAIT_SETTING_TRANSPORTS, "shm");
    plait_directory_start(job, grow);
    int error = plait_shm_start(job);
    if (error || plait_segment.processes == job->size)
        return error;
    error = start_network(true);
    if (error)
        plait_transport_stop();
    return error;
}

void plait_transport_stop(void)
{
    if (plait_transport_is_networked) {
        plait_watcher_stop();
        plait_fabric_stop();
        plait_tcp_stop();
    }
    plait_transport_is_networked = false;
    plait_shm_stop();
    plait_directory_stop();
}

void plait_refuse_garbage(void)
{
    plait_die("a connection carries data that no process of this version of Plait would send");
}

int plait_transport_host(int process)
{
    return shares_memory && plait_directory_is_rank(process)
               ? plait_job_host_of(&plait_directory.job, process)
               : process;
}

bool plait_transport_is_near(int process)
{
    return plait_segment_holds(process);
}

bool plait_transport_has_neighbours(void)
{
    return plait_segment.processes > 1;
}

const char *plait_transport_way(int process)
{
    if (plait_segment_holds(process))
        return "shm";
    if (!plait_fabric_is_up())
        return "tcp";
    plait_lock_if_concurrent(&fabric.lock);
    const char *name = plait_fabric_way(process);
    plait_unlock(&fabric.lock);
    return name ? name : "tcp";
}

size_t plait_transport_payload_limit(int process)
{
    if (plait_segment_holds(process))
        return PLAIT_PACKET_PAYLOAD;
    return plait_fabric_is_up() ? PLAIT_FABRIC_PAYLOAD : PLAIT_TCP_PAYLOAD;
}

size_t plait_transport_lending_limit(int process)
{
    if (plait_segment_holds(process))
        return plait_ring_longest_payload();
    return plait_fabric_is_up() ? PLAIT_FABRIC_PAYLOAD : plait_tcp_lending_limit(process);
}

bool plait_network_send(int process, const struct plait_packet *packet)
{
    bool sent =
        plait_fabric_is_up() ? plait_fabric_send(process, packet) : plait_tcp_send(process, packet);
    plait_count_up(&plait_traffic.sent, sent);
    return sent;
}

void plait_network_flush(void)
{
    if (!plait_fabric_is_up()) {
        plait_tcp_flush();
    } else if (!plait_concurrent || plait_try_lock(&fabric.lock)) {
        plait_fabric_flush();
        plait_tcp_flush();
        plait_unlock(&fabric.lock);
    }
}

static bool poll_afresh(plait_packet_handler *const *handlers)
{
    return plait_fabric_is_up() ? plait_fabric_poll(handlers) : plait_tcp_poll(handlers);
}

bool plait_network_poll(plait_packet_handler *const *handlers)
{
    if (plait_likely(!plait_network_has_put_off()))
        return poll_afresh(handlers);
    plait_network_catch_up(handlers);
    poll_afresh(handlers);
    return true;
}

unsigned plait_network_spin(int process)
{
    unsigned looks = plait_transport_has_neighbours() ? LOOKS_BESIDE_NEIGHBOURS : LOOKS;
    bool may_look = !plait_concurrent && process >= 0;
    if (may_look && !plait_fabric_is_up())
        plait_tcp_linger(process, looks);
    else if (may_look && plait_fabric_allows_looks(process, looks))
        return looks;
    else
        plait_cpu_relax();
    return 0;
}

struct plait_lock *plait_transport_common_lock(int process)
{
    return plait_fabric_is_up() && !plait_segment_holds(process) ? &fabric.lock : NULL;
}

struct plait_effort plait_transport_poll_concurrently(plait_packet_taker *taker)
{
    struct plait_effort effort = plait_shm_poll_concurrently(taker);
    if (!plait_transport_is_networked)
        return effort;
    if (!plait_fabric_is_up()) {
        plait_tcp_poll_concurrently(&effort);
    } else if (plait_try_lock(&fabric.lock)) {
        effort.moved |= plait_fabric_poll(NULL);
        plait_unlock(&fabric.lock);
    }
    effort.refused |= plait_network_has_put_off();
    return effort;
}

static bool arm_fabric(void)
{
    plait_lock_if_concurrent(&fabric.lock);
    bool is_armed = plait_fabric_arm();
    plait_unlock(&fabric.lock);
    return is_armed;
}

uint32_t plait_transport_arm(void)
{
    uint32_t token = plait_doorbell_arm();
    if (plait_fabric_is_up() && !arm_fabric())
        plait_transport_ring(plait_segment.self);
    else if (plait_transport_is_networked)
        plait_tcp_before_sleep();
    return token;
}

int plait_transport_card(char *card, size_t capacity)
{
    plait_traffic.is_open = true;
    int error = start_network(false);
    if (!error)
        plait_tcp_card(card, capacity);
    return error;
}

int plait_transport_add(const char *card, int *process)
{
    plait_traffic.is_open = true;
    int error = start_network(false);
    if (!error)
        error = plait_tcp_add(card, process);
    if (!error)
        plait_fabric_meet_afresh(*process);
    return error;
}

void plait_transport_rely_on(int process, bool relied_on)
{
    if (!plait_directory_is_rank(process))
        plait_tcp_rely_on(process, relied_on);
}

const char *plait_transport_loss(int process)
{
    return plait_directory_is_rank(process) ? NULL : plait_tcp_loss(process);
}

bool plait_transport_forget(int process)
{
    if (!plait_directory_is_outsider(process) || plait_network_has_put_off() ||
        !plait_tcp_may_forget(process) || !plait_fabric_forget(process))
        return false;
    plait_tcp_forget(process);
    plait_directory_forget(process);
    return true;
}
