/* Two processes pass packets by every way that a ring has. Which way a packet goes depends on
 * the processor and on where the cores are, so here both are made up, and keep changing. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../random.h"
#include "transport/small.h"

enum { HANDLER = 1, TURNS = 1500, LONGEST_RUN = 2 * PLAIT_RING_SLOTS, LARGEST = 2048 };

struct header {
    uint64_t number, size;
};

static int other;
static uint64_t sent, received;
static bool is_wrong;

static char byte_of(uint64_t number, size_t at)
{
    return (char)(number * 31 + at * 7 + at / 64);
}

static bool check(const struct plait_delivery *packet)
{
    const struct header *header = packet->header;
    const char *payload = packet->payload;
    is_wrong |=
        packet->process != other || header->number != received++ || header->size != packet->size;
    for (size_t at = 0; at < packet->size; at++)
        is_wrong |= payload[at] != byte_of(header->number, at);
    return header->number % 5 != 0;
}

static bool try_send(size_t size)
{
    static char payload[1024 * 1024];
    for (size_t at = 0; at < size; at++)
        payload[at] = byte_of(sent, at);
    struct header header = {sent, size};
    struct plait_span span = plait_span_of_bytes(payload, size);
    struct plait_packet packet = {HANDLER, &header, sizeof header, &span, .size = size};
    bool has_left = plait_transport_send_small(other, &packet) ||
                    plait_transport_send_short(other, &packet) ||
                    plait_transport_send(other, &packet);
    sent += has_left;
    return has_left;
}

static bool try_receive(bool by_peeking)
{
    static plait_packet_handler *const handlers[] = {[HANDLER] = check};
    if (!by_peeking || !plait_transport_peek(other, 4))
        return plait_transport_poll(handlers);
    struct plait_delivery packet = plait_transport_take(other);
    check(&packet);
    plait_transport_release(other);
    return true;
}

/* Mostly a packet or two each way, and now and then a run that overfills the ring. */
static int run_length(struct random *plan)
{
    return random_between(plan, 0, random_between(plan, 0, 9) == 0 ? LONGEST_RUN : 2);
}

static size_t random_size(struct random *random, int largest)
{
    if (random_between(random, 0, 499) > 0)
        return (size_t)random_between(random, 0, largest);
    int most_lines = (int)(plait_transport_lending_limit(other) / PLAIT_CACHE_LINE);
    return PLAIT_CACHE_LINE * (size_t)random_between(random, 1, most_lines);
}

static void converse(int rank)
{
    struct random plan = random_start(0), own = random_start(1 + (uint64_t)rank);
    uint64_t goals[2] = {0};
    for (int turn = 0; turn < TURNS; turn++) {
        goals[0] += (uint64_t)run_length(&plan);
        goals[1] += (uint64_t)run_length(&plan);
        int largest = LARGEST >> random_between(&plan, 0, 9);
        int distance = random_between(&own, PLAIT_UNKNOWN_DISTANCE, PLAIT_DISTANT);
        while (sent < goals[rank] || received < goals[other]) {
            plait_routes[other].distance = (uint8_t)distance;
            bool has_sent = sent < goals[rank] && try_send(random_size(&own, largest));
            if (!has_sent && !try_receive(turn % 2))
                sched_yield();
        }
    }
}

static bool takes_part(int rank, int segment_fd)
{
    struct plait_job job = {.rank = rank, .size = 2, .host_count = 1, .segment_fd = segment_fd};
    if (plait_transport_start(&job, &(struct plait_transport_client){0}))
        return false;
    other = 1 - rank;
    converse(rank);
    plait_transport_stop();
    return !is_wrong;
}

static void pass_packets_on(enum plait_maker maker)
{
    plait_known_maker = maker;
    int segment_fd = memfd_create("segment", 0);
    for (int rank = 0; rank < 2; rank++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            _exit(!takes_part(rank, segment_fd));
        }
    }
    close(segment_fd);
    for (int rank = 0, status; rank < 2; rank++) {
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
}

static void test_packets_arrive_whole_and_in_order_with_shuttles(void **state)
{
    (void)state;
    pass_packets_on(PLAIT_LATE_AMD);
}

static void test_packets_arrive_whole_and_in_order_without(void **state)
{
    (void)state;
    pass_packets_on(PLAIT_EARLY_AMD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_packets_arrive_whole_and_in_order_with_shuttles),
        cmocka_unit_test(test_packets_arrive_whole_and_in_order_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
