/* Layouts take their simplest form, and every inner loop copies exactly its blocks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "base/cpu.h"
#include "layout/layout.h"
#include "layout/move.h"
#include "random.h"

static void append_run(struct plait_sequence *sequence, ptrdiff_t offset, size_t size)
{
    plait_sequence_append(sequence, &(struct plait_piece){.size = size}, offset);
}

static void assert_loop(struct plait_piece piece, size_t turns, ptrdiff_t stride)
{
    assert_true(piece.layout && piece.layout->is_loop &&
                piece.layout->loop.body.size * turns == piece.size &&
                piece.layout->loop.stride == stride);
}

static void test_adjacent_runs_merge(void **state)
{
    (void)state;
    struct plait_sequence sequence;
    plait_sequence_begin(&sequence, 0);
    append_run(&sequence, 8, 3);
    append_run(&sequence, 500, 0);
    struct plait_piece runs = {.offset = 1, .size = 5};
    plait_piece_repeat(&runs, 7, 5);
    plait_sequence_append(&sequence, &runs, 10);
    struct plait_piece whole = plait_sequence_end(&sequence);
    assert_null(whole.layout);
    assert_int_equal(whole.offset, 8);
    assert_int_equal(whole.size, 38);
}

static void test_a_loop_absorbs_one_that_continues_it(void **state)
{
    (void)state;
    struct plait_piece piece = {.size = 4};
    plait_piece_repeat(&piece, 1000, -12);
    plait_piece_repeat(&piece, 1 << 30, -12000);
    assert_loop(piece, (size_t)1000 << 30, -12);
    plait_layout_release(piece.layout);
}

static void test_a_listed_box_becomes_nested_loops(void **state)
{
    (void)state;
    struct plait_sequence sequence;
    plait_sequence_begin(&sequence, 0);
    for (ptrdiff_t i = 0; i < 5 * 6 * 7; i++)
        append_run(&sequence, i / 42 * 10000 + i / 7 % 6 * 400 + i % 7 * 24, 8);
    struct plait_piece box = plait_sequence_end(&sequence);
    assert_loop(box, 5, 10000);
    struct plait_piece plane = box.layout->loop.body;
    assert_loop(plane, 6, 400);
    assert_loop(plane.layout->loop.body, 7, 24);
    plait_layout_release(box.layout);
}

static void test_listed_structs_become_a_loop_over_one(void **state)
{
    (void)state;
    struct plait_sequence sequence;
    plait_sequence_begin(&sequence, 0);
    for (ptrdiff_t i = 0; i < 100; i++) {
        append_run(&sequence, 64 * i, 24);
        append_run(&sequence, 64 * i + 40, 4);
    }
    struct plait_piece array = plait_sequence_end(&sequence);
    assert_loop(array, 100, 64);
    assert_int_equal(plait_piece_runs(array), 200);
    plait_layout_release(array.layout);
}

static void test_blocks_of_every_size_move(void **state)
{
    (void)state;
    enum { LARGEST = 300, COUNT = 7, GAP = 3, ROOM = (LARGEST + GAP) * COUNT };
    char from[ROOM], to[ROOM];
    for (size_t i = 0; i < ROOM; i++)
        from[i] = (char)(1 + i % 127);
    for (size_t size = 1; size <= LARGEST; size++) {
        size_t stride = size + GAP;
        memset(to, 0, sizeof to);
        plait_scatter_strided(to, (ptrdiff_t)stride, from, (ptrdiff_t)size, COUNT, size);
        for (size_t i = 0; i < ROOM; i++) {
            bool in_block = i / stride < COUNT && i % stride < size;
            assert_int_equal(to[i], in_block ? from[i / stride * size + i % stride] : 0);
        }
    }
}

enum { MOST_PACKED = 200 * 1000 };

static size_t below(struct random *random, size_t limit)
{
    return (size_t)random_between(random, 0, (int)limit - 1);
}

/* Of `span`, only the bytes from `position` on. `places` has the offset of each packed byte. */
static void check_copies(struct plait_span span, const ptrdiff_t *places, size_t position,
                         char *area, size_t area_size)
{
    static char packed[MOST_PACKED + 2 * PLAIT_CACHE_LINE], expected[sizeof packed];
    size_t size = span.size - position - position / 2, start = position % 24;
    for (size_t i = 0; i < area_size; i++)
        area[i] = (char)(1 + i % 251);
    memset(expected, 0, sizeof expected);
    for (size_t i = 0; i < size; i++)
        expected[start + i] = span.base[places[position + i]];
    for (int past_cache = 0; past_cache < 2; past_cache++) {
        memset(packed, 0, sizeof packed);
        if (past_cache)
            plait_span_pack_past_cache(&span, position, packed + start, size);
        else
            plait_span_pack(&span, position, packed + start, size);
        assert_true(memcmp(packed, expected, sizeof packed) == 0);
    }
    memset(area, 0, area_size);
    plait_span_unpack(&span, position, packed + start, size);
    for (size_t i = 0; i < size; i++) {
        assert_true(span.base[places[position + i]] == packed[start + i]);
        span.base[places[position + i]] = 0;
    }
    assert_true(area[0] == 0 && memcmp(area, area + 1, area_size - 1) == 0);
}

/* A random struct, some of whose fields are out of order. Returns the distance that it reaches. */
static ptrdiff_t draw_struct(struct random *random, struct plait_piece *piece)
{
    size_t unit = below(random, 2) ? 8 : 1, fields = 1 + below(random, 11);
    struct plait_piece runs[PLAIT_FEW_RUNS];
    ptrdiff_t reach = 0;
    for (size_t i = 0; i < fields; i++) {
        size_t size = unit * (1 + below(random, below(random, 8) ? 3 : 12));
        runs[i] = (struct plait_piece){reach, size, NULL};
        reach += (ptrdiff_t)(size + (i + 1 < fields ? 1 + below(random, 12) : 0));
    }
    size_t first = below(random, 4) ? 0 : below(random, PLAIT_FEW_RUNS);
    struct plait_sequence sequence;
    plait_sequence_begin(&sequence, 0);
    for (size_t i = 0; i < fields; i++)
        plait_sequence_append(&sequence, &runs[(first + i) % fields], 0);
    *piece = plait_sequence_end(&sequence);
    return reach;
}

/* Each array ends at a page that may not be touched. */
static void test_arrays_of_structs_move_with_every_set_of_instructions(void **state)
{
    (void)state;
    enum { AREA = 1 << 20 };
    static ptrdiff_t places[MOST_PACKED];
    char *area = mmap(NULL, 2 * (size_t)AREA, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(area, AREA, PROT_READ | PROT_WRITE), 0);
    struct random random = random_start(1);
    enum plait_instructions best = plait_best_instructions();
    for (int round = 0; round < 1500; round++) {
        plait_known_instructions = round % 4 ? best : PLAIT_BASELINE;
        struct plait_piece piece;
        ptrdiff_t reach = draw_struct(&random, &piece);
        size_t stride = (size_t)reach + 1 + below(&random, round % 3 ? 8 : 80);
        size_t most = plait_min(MOST_PACKED / 5 / piece.size, AREA / stride);
        size_t count = 2 + below(&random, plait_min(most - 2, round % 5 ? 400 : most));
        size_t used = (count - 1) * stride + (size_t)reach;
        bool falls = round % 7 == 0;
        plait_piece_repeat(&piece, count, falls ? -(ptrdiff_t)stride : (ptrdiff_t)stride);
        for (size_t i = 0; i < piece.size; i++)
            places[i] = plait_piece_run_at(piece, i).offset - piece.offset;
        char *first = area + AREA - (falls ? (size_t)reach : used) + piece.offset;
        struct plait_span span = {first, piece.size, piece.layout};
        check_copies(span, places, 0, area + AREA - used, used);
        check_copies(span, places, below(&random, 1 + piece.size / 2), area + AREA - used, used);
        plait_layout_release(piece.layout);
    }
    plait_known_instructions = best;
    munmap(area, 2 * (size_t)AREA);
}

static void test_a_long_list_of_unequal_runs_moves(void **state)
{
    (void)state;
    enum { RUNS = 22000 };
    static ptrdiff_t places[MOST_PACKED];
    static char area[2 * MOST_PACKED];
    struct random random = random_start(2);
    struct plait_sequence sequence;
    plait_sequence_begin(&sequence, RUNS);
    ptrdiff_t *place = places, offset = 0;
    for (int i = 0; i < RUNS; i++, offset++) {
        size_t size = 1 + below(&random, i % 20 ? 8 : 100);
        append_run(&sequence, offset, size);
        while (size-- > 0)
            *place++ = offset++;
    }
    struct plait_piece list = plait_sequence_end(&sequence);
    struct plait_span span = {area, list.size, list.layout};
    check_copies(span, places, 0, area, sizeof area);
    check_copies(span, places, 1001, area, sizeof area);
    plait_layout_release(list.layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_adjacent_runs_merge),
        cmocka_unit_test(test_a_loop_absorbs_one_that_continues_it),
        cmocka_unit_test(test_a_listed_box_becomes_nested_loops),
        cmocka_unit_test(test_listed_structs_become_a_loop_over_one),
        cmocka_unit_test(test_blocks_of_every_size_move),
        cmocka_unit_test(test_arrays_of_structs_move_with_every_set_of_instructions),
        cmocka_unit_test(test_a_long_list_of_unequal_runs_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
