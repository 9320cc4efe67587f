/* Which of a pair's shuttles each end may fill, whether or not this processor uses them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "transport/shm/shuttle.h"

/* Send payloads of one size until there is no room. Returns the bits of the shuttles used. */
static uint64_t send_all(struct plait_shuttles *from, struct plait_shuttles *to, size_t size)
{
    uint64_t used = 0;
    for (unsigned berth; (berth = plait_shuttle_find(from, size, 0)) != PLAIT_NO_BERTH;) {
        uint64_t bits = plait_shuttle_bits(berth, size);
        assert_int_equal(used & bits, 0);
        assert_int_equal(bits & ~plait_shuttles_here(from), 0);
        assert_true(plait_shuttle_bytes(from, berth % PLAIT_SHUTTLES) + size <=
                    plait_shuttle_bytes(to, 0) + plait_ring_capacity);
        used |= bits;
        plait_shuttles_dispatch(from, berth, size, 0);
        plait_shuttles_flip(&to->came, bits);
    }
    return used;
}

static void test_each_is_at_one_end_and_rows_stay_in_bounds(void **state)
{
    (void)state;
    for (plait_ring_capacity = 256 << 10; plait_ring_capacity <= 1 << 20;
         plait_ring_capacity *= 4) {
        struct plait_ring *ring = aligned_alloc(PLAIT_PAGE, 4 << 20);
        struct plait_shuttles ends[2] = {{.came = 0}};
        assert_int_equal(plait_shuttle_find(&ends[0], 1, 0), PLAIT_NO_BERTH);
        plait_shuttles_start(&ends[0], ring, 0);
        plait_shuttles_start(&ends[1], ring, 1);
        size_t count = plait_shuttle_count();
        uint64_t all = UINT64_MAX >> (PLAIT_SHUTTLES - count);

        assert_int_equal(send_all(&ends[0], &ends[1], PLAIT_SHUTTLE_BYTES), all >> count / 2);
        /* These go in threes, with their clearance. */
        assert_int_equal(send_all(&ends[1], &ends[0], PLAIT_PACKET_PAYLOAD), all >> 1);
        assert_int_equal(send_all(&ends[1], &ends[0], PLAIT_SHUTTLE_BYTES), all - (all >> 1));
        /* With every other one gone, no two lie in a row. */
        plait_shuttles_flip(&ends[0].went, all / 3);
        assert_int_equal(send_all(&ends[0], &ends[1], PLAIT_SHUTTLE_BYTES + 1), 0);
        assert_int_equal(send_all(&ends[0], &ends[1], 1), all - all / 3);
        free(ring);
    }
}

/* Returns the bits of the shuttles that went. */
static uint64_t send_in_pieces(struct plait_shuttles *from, size_t size)
{
    uint64_t used = 0;
    while (size > 0) {
        size_t piece = plait_min(size, PLAIT_PACKET_PAYLOAD);
        size -= piece;
        unsigned berth = plait_shuttle_find(from, piece, size);
        plait_shuttles_dispatch(from, berth, piece, size);
        used |= plait_shuttle_bits(berth, piece);
    }
    return used;
}

static void test_growing_exchanges_keep_their_messages_whole_and_apart(void **state)
{
    (void)state;
    struct plait_shuttles ends[2] = {{.came = UINT32_MAX}, {.came = ~(uint64_t)UINT32_MAX}};
    for (size_t size = 1024; size <= 128 << 10; size *= 2) {
        size_t count = (size + PLAIT_SHUTTLE_CLEARANCE - 1) / PLAIT_SHUTTLE_BYTES + 1;
        for (int round = 0; round < 5; round++) {
            uint64_t used[2] = {send_in_pieces(&ends[0], size), send_in_pieces(&ends[1], size)};
            for (int end = 0; end < 2; end++) {
                assert_int_equal(used[end] >> __builtin_ctzll(used[end]), (1U << count) - 1);
                plait_shuttles_flip(&ends[1 - end].came, used[end]);
            }
        }
    }
}

/* Else both could wait for them for ever. */
static void test_they_are_never_away_from_both_ends(void **state)
{
    (void)state;
    plait_ring_capacity = 1 << 20;
    struct plait_shuttles few = {.came = 0}, rest = {.came = UINT64_MAX};
    for (unsigned moved = 0; moved < PLAIT_SHUTTLES; moved++) {
        assert_int_equal(plait_shuttles_room(&few), moved * PLAIT_SHUTTLE_BYTES);
        assert_int_equal(plait_shuttles_are_away(&few), moved < PLAIT_SHUTTLES / 2);
        assert_false(plait_shuttles_are_away(&few) && plait_shuttles_are_away(&rest));
        uint64_t bit = plait_shuttle_bits(moved * 37 % PLAIT_SHUTTLES, 1);
        plait_shuttles_flip(&rest.went, bit);
        plait_shuttles_flip(&few.came, bit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_is_at_one_end_and_rows_stay_in_bounds),
        cmocka_unit_test(test_growing_exchanges_keep_their_messages_whole_and_apart),
        cmocka_unit_test(test_they_are_never_away_from_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
