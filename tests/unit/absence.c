/* When a long get spares its target. The target's comings and goings are made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../random.h"
#include "mpi/rma/absence.h"

enum { GETS = 100 * 1000 };

/* How many of the gets ask a target that is outside MPI for so many in a thousand. */
static int count_asked(struct plait_absence *absence, int outside)
{
    struct random random = random_start(0);
    int asked = 0;
    for (int get = 0; get < GETS; get++) {
        bool asks = !plait_seems_absent(absence);
        absence->is_confirmed = asks && random_between(&random, 0, 999) < outside;
        asked += asks;
    }
    return asked;
}

static void test_a_target_that_mostly_computes_is_seldom_asked(void **state)
{
    (void)state;
    assert_in_range(count_asked(&(struct plait_absence){0}, 1000), 1, GETS / 500);
    assert_in_range(count_asked(&(struct plait_absence){0}, 700), 1, GETS / 200);
}

static void test_a_target_that_is_seldom_away_is_mostly_asked(void **state)
{
    (void)state;
    assert_int_equal(count_asked(&(struct plait_absence){0}, 0), GETS);
    assert_in_range(count_asked(&(struct plait_absence){0}, 5), GETS * 9 / 10, GETS);
}

static void test_a_target_that_is_back_is_asked_again(void **state)
{
    (void)state;
    struct plait_absence absence = {0};
    count_asked(&absence, 1000);
    assert_in_range(count_asked(&absence, 0), GETS - PLAIT_LONGEST_ABSENCE, GETS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_target_that_mostly_computes_is_seldom_asked),
        cmocka_unit_test(test_a_target_that_is_seldom_away_is_mostly_asked),
        cmocka_unit_test(test_a_target_that_is_back_is_asked_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
