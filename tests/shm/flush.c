/* A flush orders a put before a later get, also where an atomic update has just fenced the window.
 * So of two ranks that each raise a flag and then look at the other's, one sees it raised. */
#include "check.h"

enum { TURNS = 100 * 1000, APART = 32 /* numbers, so that each has a cache line */ };
enum { FLAG = 0, COUNTER = APART, NUMBERS = 2 * APART };

static int saw[TURNS];

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), *numbers;
    MPI_Win window;
    MPI_Win_allocate(NUMBERS * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &numbers,
                     &window);
    numbers[FLAG] = -1;
    numbers[COUNTER] = 0;
    MPI_Win_lock_all(0, window);
    MPI_Win_sync(window);
    for (int turn = 0; turn < TURNS; turn++) {
        int one = 1, before, flag;
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Fetch_and_op(&one, &before, MPI_INT, rank, COUNTER, MPI_SUM, window);
        /* Unlike types take the general way. */
        MPI_Put(&turn, 1, MPI_INT, rank, FLAG, 1, turn % 2 ? MPI_INT : MPI_INT32_T, window);
        MPI_Win_flush(rank, window);
        MPI_Get(&flag, 1, MPI_INT, 1 - rank, FLAG, 1, MPI_INT, window);
        MPI_Win_flush(1 - rank, window);
        CHECK(before == turn);
        saw[turn] = flag == turn;
    }
    MPI_Win_unlock_all(window);
    MPI_Allreduce(MPI_IN_PLACE, saw, TURNS, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    for (int turn = 0; turn < TURNS; turn++)
        CHECK(saw[turn]);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
