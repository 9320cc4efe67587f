/* The line in which two processes answer each other. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "transport/shm/route.h"

enum { HANDLER = 7, PACKETS = 300000, MOST_AHEAD = 4 };

/* One of the two processes. Its ring is only a count and the tokens of its slots. */
static struct end {
    struct plait_reader reader;
    struct plait_ring_slot copy;
    _Atomic uint32_t written;
    uint8_t tokens[2 * MOST_AHEAD];
    unsigned found_in_line;
} ends[2];

static struct plait_express line[2];

static void open_line(uint32_t slots)
{
    memset(line, 0, sizeof line);
    for (int i = 0; i < 2; i++) {
        ends[i] = (struct end){.reader = {.copy = &ends[i].copy, .position.slots = slots, .lap = 3},
                               .written = slots};
        plait_express_open(&ends[i].reader, line, (uint8_t)(1 + i));
    }
}

/* Every word of the packet follows from its number and its writer. */
static void contents_of(const struct end *writer, uint32_t slots, uint64_t words[3])
{
    words[0] = slots;
    words[1] = ~(uint64_t)slots + writer->reader.side;
    words[2] = slots * 0x0101010101U + 0x8877665544332211U;
}

static size_t size_of(uint32_t slots)
{
    return slots % (sizeof(uint64_t) + 1);
}

static void send_packet(struct end *end)
{
    uint32_t slots = end->written;
    uint64_t words[3];
    contents_of(end, slots, words);
    struct plait_packet packet = {HANDLER, words, PLAIT_EXPRESS_HEADER, .size = size_of(slots)};
    assert_true(plait_express_fits(&packet));
    uint64_t payload = plait_word_of((const char *)&words[2], packet.size);
    end->tokens[slots % sizeof end->tokens] =
        end->reader.tokens ? plait_express_write(&end->reader, slots, &packet, payload) : 0;
    end->written = slots + 1;
}

static struct end *other(const struct end *end)
{
    return &ends[end == ends];
}

static bool takes_from_line(struct end *end)
{
    struct plait_reader *reader = &end->reader;
    if (!plait_express_look(reader))
        return false;
    assert_true(plait_express_look(reader)); /* as a receive does after a probe */
    uint64_t expected[3];
    contents_of(other(end), reader->position.slots, expected);
    const struct plait_ring_slot *slot = reader->next;
    assert_true(plait_reader_has_packet(reader));
    assert_int_equal(slot->handler, HANDLER);
    assert_int_equal(slot->size, size_of(reader->position.slots));
    assert_memory_equal(slot->body, expected, slot->payload_at + slot->size);
    reader->tokens |= slot->token;
    reader->position.slots++;
    end->found_in_line++;
    return true;
}

static bool takes_from_ring(struct end *end)
{
    struct plait_reader *reader = &end->reader;
    if ((int32_t)(other(end)->written - reader->position.slots) <= 0)
        return false;
    reader->tokens |= other(end)->tokens[reader->position.slots++ % sizeof end->tokens];
    return true;
}

static void test_exchanges_and_answers_all_go_by_the_line(void **state)
{
    (void)state;
    open_line(UINT32_MAX - 20);
    for (int round = 0; round < 20; round++) {
        assert_false(takes_from_line(&ends[0]) || takes_from_line(&ends[1]));
        send_packet(&ends[0]);
        send_packet(&ends[1]);
        assert_true(takes_from_line(&ends[0]));
        send_packet(&ends[0]); /* before its last packet has been read */
        assert_true(takes_from_line(&ends[1]) && takes_from_line(&ends[1]));
        send_packet(&ends[1]);
        assert_true(takes_from_line(&ends[0]));
    }
}

static void test_an_entry_that_was_taken_is_not_found_again(void **state)
{
    (void)state;
    open_line(0);
    send_packet(&ends[0]);
    assert_true(takes_from_ring(&ends[1]));
    ends[1].reader.position.slots = 0; /* as when the count has gone all the way round */
    assert_false(takes_from_line(&ends[1]));
    assert_false(takes_from_line(&ends[0]));
}

static void *converse(void *argument)
{
    struct end *end = argument;
    unsigned seed = end->reader.side;
    while (end->written < PACKETS || end->reader.position.slots < PACKETS) {
        int choice = rand_r(&seed) % 8;
        if (choice < 3 &&
            end->written < plait_min(PACKETS, end->reader.position.slots + MOST_AHEAD))
            send_packet(end);
        else if (!(choice == 3 ? takes_from_ring(end) : takes_from_line(end)) && choice == 3)
            sched_yield();
    }
    return NULL;
}

static void test_no_packet_is_torn_and_no_token_lost(void **state)
{
    (void)state;
    open_line(0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, converse, &ends[1]), 0);
    converse(&ends[0]);
    pthread_join(thread, NULL);
    assert_int_equal(ends[0].reader.tokens ^ ends[1].reader.tokens, PLAIT_BOTH_TOKENS);
    assert_true(ends[0].found_in_line > 0 && ends[1].found_in_line > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_exchanges_and_answers_all_go_by_the_line),
        cmocka_unit_test(test_an_entry_that_was_taken_is_not_found_again),
        cmocka_unit_test(test_no_packet_is_torn_and_no_token_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
