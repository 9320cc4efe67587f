/* Blocking reductions within a host are made in shared memory, and nonblocking ones by messages.
 * Both give the same bits, also while only some ranks have such memory to spare.
 * Ranks: 3 11 7 */
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { TURNS = 24, MOST = 700 * 1000, OUTBOX_BYTES = 4 << 20 };

static double operand[MOST], expected[MOST], result[MOST];

static void compare_forms(struct random *common, struct random *own)
{
    int rank = rank_in(MPI_COMM_WORLD), size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int count = random_between(common, 1, MOST) >> random_between(common, 0, 5);
    int root = random_between(common, -size, size - 1); /* negative for all */
    bool gets_result = root < 0 || root == rank;
    bool in_place = random_between(common, 0, 1) && gets_result;
    for (int i = 0; i < count; i++)
        result[i] = operand[i] = 1.0 / random_between(own, 1, 1000);

    MPI_Request request;
    const void *in = in_place ? MPI_IN_PLACE : operand;
    if (root < 0) {
        MPI_Iallreduce(operand, expected, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Allreduce(in, result, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    } else {
        MPI_Ireduce(operand, expected, count, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD, &request);
        MPI_Reduce(in, result, count, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(memcmp(result, gets_result ? expected : operand, count * sizeof *result) == 0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD);
    struct random common = random_start(0), own = random_start(1 + rank);
    for (int turn = 0; turn < TURNS; turn++)
        compare_forms(&common, &own);

    /* A persistent allgather keeps the outboxes of the first three. */
    MPI_Comm three;
    MPI_Request hoarder;
    char *blocks = malloc(3 * (size_t)OUTBOX_BYTES);
    MPI_Comm_split(MPI_COMM_WORLD, rank < 3 ? 0 : MPI_UNDEFINED, rank, &three);
    if (rank < 3)
        MPI_Allgather_init(MPI_IN_PLACE, 0, MPI_BYTE, blocks, OUTBOX_BYTES, MPI_BYTE, three,
                           MPI_INFO_NULL, &hoarder);
    for (int turn = 0; turn < TURNS / 2; turn++)
        compare_forms(&common, &own);
    if (rank < 3) {
        MPI_Request_free(&hoarder);
        MPI_Comm_free(&three);
    }
    free(blocks);
    return MPI_Finalize();
}
