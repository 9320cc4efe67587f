/* Short collectives in quick turn. Each rank decides alone whether it needs a plan, so here some
 * do and some do not, and some have to change over halfway.
 *
 * Ranks: 1 2 3 8 */
#include <string.h>
#include <unistd.h>

#include "check.h"

enum { MOST_RANKS = 8, MOST_COUNT = 40, STEPS = 3000, FLOOD = 300, FLOOD_TAG = 5 };
enum kind { BARRIER, BCAST, ALLGATHER, ALLTOALL, ALLREDUCE, IALLREDUCE, KINDS };

static int rank, ranks;
static MPI_Datatype shifted; /* a double that lies one place after its buffer's address */

/* Of such different sizes that a sum in another order has other bits. */
static double operand(int step, int owner, int index)
{
    unsigned mixed = (unsigned)(step * 977 + owner * 131 + index) * 2654435761U;
    return (double)(mixed % 1000003) / (double)(1U << (mixed >> 27)) / 3;
}

static void fill(double *values, int step, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = operand(step, rank, i);
}

static void check_from(const double *values, int step, int owner, int first, int count)
{
    for (int i = 0; i < count; i++)
        CHECK(values[i] == operand(step, owner, first + i));
}

static void move(enum kind kind, int step, int count, bool is_plain)
{
    double sent[1 + MOST_RANKS * MOST_COUNT] = {0}, received[1 + MOST_RANKS * MOST_COUNT] = {0};
    double *out = sent + is_plain, *in = received + is_plain;
    MPI_Datatype type = is_plain ? MPI_DOUBLE : shifted;
    fill(sent + 1, step, ranks * count);
    if (kind == BCAST) {
        int root = step % ranks;
        MPI_Bcast(rank == root ? out : in, count, type, root, MPI_COMM_WORLD);
        check_from(1 + (rank == root ? sent : received), step, root, 0, count);
        return;
    }
    (kind == ALLGATHER ? MPI_Allgather : MPI_Alltoall)(out, count, type, in, count, type,
                                                       MPI_COMM_WORLD);
    const double *block = received + 1;
    for (int owner = 0; owner < ranks; owner++, block += count)
        check_from(block, step, owner, kind == ALLGATHER ? 0 : rank * count, count);
}

/* A persistent collective always has a plan. */
static void sum_by_plan(double *sum, int step, int count)
{
    MPI_Request request;
    fill(sum, step, count);
    MPI_Allreduce_init(MPI_IN_PLACE, sum, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void complete(MPI_Request requests[2], unsigned way)
{
    int index, done = 0;
    if (way == 0)
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    else if (way == 1)
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    while (way == 2 && !done)
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, way == 3 ? statuses : MPI_STATUSES_IGNORE);
}

static void sum(enum kind kind, int step, int count, unsigned shared, unsigned own)
{
    double values[MOST_COUNT], result[MOST_COUNT], expected[MOST_COUNT];
    bool in_place = shared % 2;
    fill(in_place ? result : values, step, count);
    const void *out = in_place ? MPI_IN_PLACE : values;
    if (kind == ALLREDUCE) {
        MPI_Allreduce(out, result, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    } else {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        int highest = ranks - 1;
        MPI_Iallreduce(out, result, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
        if (shared / 2 % 4 == 0)
            MPI_Iallreduce(&rank, &highest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &requests[1]);
        else if (shared / 2 % 4 == 1)
            MPI_Barrier(MPI_COMM_WORLD);
        complete(requests, own % 6);
        CHECK(highest == ranks - 1);
    }
    sum_by_plan(expected, step, count);
    CHECK(memcmp(result, expected, (size_t)count * sizeof *result) == 0);
}

static void take_step(int step, unsigned shared, unsigned own)
{
    enum kind kind = shared % KINDS;
    shared /= KINDS;
    int count = shared % 2 ? 1 : (int)(shared / 2 % (MOST_COUNT + 1));
    if (kind == BARRIER)
        MPI_Barrier(MPI_COMM_WORLD);
    else if (kind < ALLREDUCE)
        move(kind, step, count, own % 4 != 0);
    else
        sum(kind, step, count, shared >> 10, own);
}

/* More messages than a ring holds, for a rank that dozes: the collective's own cannot leave. */
static void take_step_behind_flood(int step, unsigned shared, unsigned own)
{
    static MPI_Request requests[FLOOD];
    int receiver = step % ranks, value;
    for (int i = 0; i < FLOOD; i++)
        MPI_Isend(&rank, 1, MPI_INT, receiver, FLOOD_TAG, MPI_COMM_WORLD, &requests[i]);
    if (rank == receiver)
        usleep(500);
    take_step(step, shared, own);
    for (int i = 0; rank == receiver && i < FLOOD * ranks; i++) {
        MPI_Recv(&value, 1, MPI_INT, i % ranks, FLOOD_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(value == i % ranks);
    }
    MPI_Waitall(FLOOD, requests, MPI_STATUSES_IGNORE);
}

static void check_cancel_is_refused(void)
{
    double value = 1, total;
    MPI_Request request;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int turn = 0; turn < 3; turn++) {
        MPI_Iallreduce(&value, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        CHECK_ERROR(MPI_Cancel(&request), MPI_ERR_REQUEST);
        CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && total == ranks);
    }
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    CHECK(ranks <= MOST_RANKS);
    MPI_Type_create_indexed_block(1, 1, (int[]){1}, MPI_DOUBLE, &shifted);
    MPI_Type_commit(&shifted);
    struct random shared = random_start(0), own = random_start(1 + (uint64_t)rank);
    for (int step = 0; step < STEPS; step++)
        (step % 50 == 49 ? take_step_behind_flood : take_step)(step, (unsigned)random_next(&shared),
                                                               (unsigned)random_next(&own));
    check_cancel_is_refused();
    MPI_Type_free(&shifted);
    MPI_Finalize();
}
