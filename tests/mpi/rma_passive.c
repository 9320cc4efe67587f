/* Passive target: it needs nothing of the target's program, locks exclude, and updates are atomic.
 *
 * Ranks: 2 3 */
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include "window.h"

enum { LONG_ARRAY = 600000, FLOOD = 20000, TURNS = 300 };

static int rank, ranks;

struct exposed {
    _Atomic int released;
    int counter;
    int array[LONG_ARRAY];
};

/* More than the rings hold, in one call and in many, each way. */
static void use_absent_target(const struct window *window)
{
    MPI_Win win = window->win;
    MPI_Aint counter = window->starts[1] + offsetof(struct exposed, counter);
    MPI_Aint array = window->starts[1] + offsetof(struct exposed, array);
    int *out = checked_alloc(sizeof(int[LONG_ARRAY])), *in = checked_alloc(sizeof(int[LONG_ARRAY]));
    for (int i = 0; i < LONG_ARRAY; i++)
        out[i] = i + 1;

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Put(out, LONG_ARRAY, MPI_INT, 1, array, LONG_ARRAY, MPI_INT, win);
    for (int i = 0; i < FLOOD; i++)
        MPI_Accumulate(out, 1, MPI_INT, 1, counter, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_unlock(1, win);

    MPI_Request request;
    int count;
    MPI_Win_lock_all(0, win);
    for (int skipped = 0; skipped < 2; skipped++) { /* the first shows that the target is absent */
        int length = LONG_ARRAY - skipped;
        MPI_Aint start = array + skipped * (MPI_Aint)sizeof(int);
        MPI_Rget(in, length, MPI_INT, 1, start, length, MPI_INT, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(memcmp(in, out + skipped, (size_t)length * sizeof(int)) == 0);
    }
    MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, &count, 1, MPI_INT, 1, counter, 1, MPI_INT,
                        MPI_NO_OP, win, &request);
    for (int done = false; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(count == FLOOD);
    MPI_Win_unlock_all(win);
    free(out);
    free(in);
}

/* Rank 1 makes no MPI call until rank 0 has finished and said so, through the window itself. */
static void test_target_outside_mpi(enum flavor flavor, bool sleeps)
{
    struct window window = open_window(flavor, sizeof(struct exposed));
    struct exposed *exposed = window.memory;
    if (rank == 1) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        while (!exposed->released)
            if (sleeps)
                usleep(2000);
        CHECK(exposed->counter == FLOOD && exposed->array[LONG_ARRAY - 1] == LONG_ARRAY);
    } else if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        use_absent_target(&window);
        int yes = true;
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
        MPI_Put(&yes, 1, MPI_INT, 1, window.starts[1], 1, MPI_INT, window.win);
        MPI_Win_unlock(1, window.win);
    }
    close_window(&window);
}

/* Writers step two counters with plain gets and puts, and readers never see them differ. */
static void test_locks_exclude(enum flavor flavor)
{
    struct window window = open_window(flavor, sizeof(int[2]));
    MPI_Win win = window.win;
    int seen[2];
    for (int turn = 0; turn < TURNS; turn++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        for (int i = 0; i < 2; i++) {
            MPI_Aint at = window.starts[0] + i * (MPI_Aint)sizeof(int);
            MPI_Get(&seen[i], 1, MPI_INT, 0, at, 1, MPI_INT, win);
            MPI_Win_flush(0, win);
            seen[i]++;
            MPI_Put(&seen[i], 1, MPI_INT, 0, at, 1, MPI_INT, win);
        }
        MPI_Win_unlock(0, win);

        MPI_Win_lock_all(0, win);
        MPI_Get(seen, 2, MPI_INT, 0, window.starts[0], 2, MPI_INT, win);
        MPI_Win_unlock_all(win);
        CHECK(seen[0] == seen[1]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(rank != 0 || *(int *)window.memory == TURNS * ranks);
    close_window(&window);
}

/* Single numbers and arrays meet on the same elements, and arrays begin in mid-stream. */
static void test_updates_are_atomic(enum flavor flavor)
{
    enum { LENGTH = 64 };
    struct window window = open_window(flavor, sizeof(double[LENGTH]));
    int turns = flavor == ALLOCATED ? 10 * TURNS : TURNS;
    double ones[LENGTH], before, latest = -1;
    for (int i = 0; i < LENGTH; i++)
        ones[i] = 1;
    MPI_Win_lock_all(0, window.win);
    for (int turn = 0; turn < turns; turn++) {
        MPI_Fetch_and_op(ones, &before, MPI_DOUBLE, 0, window.starts[0], MPI_SUM, window.win);
        if (rank == 1 && turn >= turns / 2)
            MPI_Accumulate(ones, LENGTH, MPI_DOUBLE, 0, window.starts[0], LENGTH, MPI_DOUBLE,
                           MPI_SUM, window.win);
        MPI_Win_flush_all(window.win);
        CHECK(before > latest);
        latest = before;
    }
    MPI_Win_unlock_all(window.win);
    MPI_Barrier(MPI_COMM_WORLD);
    const double *sums = window.memory;
    int arrays = turns / 2;
    CHECK(rank != 0 || (sums[0] == turns * ranks + arrays && sums[LENGTH - 1] == arrays));
    close_window(&window);
}

/* Packed pairs have 12 bytes, which the size of no packet is a multiple of. */
static void test_long_array_of_pairs(enum flavor flavor)
{
    enum { PAIRS = 5000 };
    static struct {
        double value;
        int index;
    } own[PAIRS], seen[PAIRS];
    struct window window = open_window(flavor, sizeof own);
    for (int i = 0; i < PAIRS; i++) {
        own[i].value = i % ranks == rank ? i + 2 : 1;
        own[i].index = rank;
    }
    MPI_Win_fence(0, window.win);
    MPI_Accumulate(own, PAIRS, MPI_DOUBLE_INT, 0, window.starts[0], PAIRS, MPI_DOUBLE_INT,
                   MPI_MAXLOC, window.win);
    MPI_Win_fence(0, window.win);
    MPI_Get_accumulate(own, PAIRS, MPI_DOUBLE_INT, seen, PAIRS, MPI_DOUBLE_INT, 0, window.starts[0],
                       PAIRS, MPI_DOUBLE_INT, MPI_MAXLOC, window.win);
    MPI_Win_fence(0, window.win);
    for (int i = 0; i < PAIRS; i++)
        CHECK(seen[i].value == i + 2 && seen[i].index == i % ranks);
    close_window(&window);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    for (enum flavor flavor = 0; flavor < FLAVORS; flavor++) {
        test_target_outside_mpi(flavor, false);
        test_target_outside_mpi(flavor, true);
        test_locks_exclude(flavor);
        test_updates_are_atomic(flavor);
        test_long_array_of_pairs(flavor);
    }
    MPI_Finalize();
}
