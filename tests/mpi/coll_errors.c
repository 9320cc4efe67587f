/* Bad arguments to collectives get the right class, and the communicator works afterwards.
 *
 * Ranks: 2 4 */
#include <unistd.h>

#include "collective.h"

enum { MOST_RANKS = 64, LONG = 100000 };

static int rank, size;

static void check_still_works(void)
{
    int sum;
    CHECK(MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS);
    CHECK(sum == size);
}

static void check_message(int error, const char *part)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(error, text, &length);
    CHECK(strstr(text, part));
}

static int leader_of_host(void)
{
    MPI_Comm host;
    int leader = rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Bcast(&leader, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
    return leader;
}

static void test_truncation(enum form form, int sent, int room)
{
    int leader = leader_of_host();
    bool is_relayed = leader != 0 && leader != rank;
    int *values = checked_alloc((sent + 1) * sizeof *values);
    for (int i = 0; rank == 0 && i < sent; i++)
        values[i] = i + 1;
    struct trial trial = {.comm = MPI_COMM_WORLD, .form = form};
    int error = ISSUE(&trial, Bcast, bcast, values, rank == 0 ? sent : room, MPI_INT, 0);
    if (form == PERSISTENT)
        MPI_Start(&trial.request);
    if (form != BLOCKING)
        error = MPI_Wait(&trial.request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT)
        MPI_Request_free(&trial.request);

    /* On another host only the leader hears from the root. It passes on what it has room for. */
    if (rank == 0 || !is_relayed)
        CHECK_ERROR(error, rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    if (error)
        check_message(error, "rank 0 sent");
    for (int i = 0; rank != 0 && i <= sent; i++)
        CHECK(values[i] == (i < room ? i + 1 : 0));
    free(values);
    check_still_works();
}

/* A rank that waits long asks the root what it meant, which must not end the job. */
static void test_truncation_by_late_root(void)
{
    int values[2] = {0};
    if (rank == 0)
        usleep(400 * 1000);
    int error = MPI_Bcast(values, rank == 1 ? 1 : 2, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank <= 1)
        CHECK_ERROR(error, rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
    check_still_works();
}

/* The root would otherwise add up memory that nobody has written. */
static void test_short_operands_are_reported(void)
{
    int terms[2] = {1, 1}, sums[2];
    CHECK_ERROR(MPI_Reduce(terms, sums, rank == 0 ? 2 : 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD),
                rank == 0 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
}

static void test_listed_blocks_may_be_left_partly_empty(void)
{
    int twos[MOST_RANKS], places[MOST_RANKS], all[2 * MOST_RANKS] = {0};
    for (int i = 0; i < MOST_RANKS; i++) {
        twos[i] = 2;
        places[i] = 2 * i;
    }
    CHECK(MPI_Gatherv(&rank, 1, MPI_INT, all, twos, places, MPI_INT, 0, MPI_COMM_WORLD) ==
          MPI_SUCCESS);
    for (int i = 0; rank == 0 && i < size; i++)
        CHECK(all[2 * i] == i && all[2 * i + 1] == 0);
}

static void test_own_block_is_truncated_too(void)
{
    int two[2] = {1, 2}, one[2] = {0};
    CHECK_ERROR(MPI_Gather(two, 2, MPI_INT, one, 1, MPI_INT, 0, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK(one[0] == 1 && one[1] == 0);
}

/* One rank alone makes these calls: a rejected call must not count as a collective. */
static void test_rejected_arguments(void)
{
    MPI_Comm world = MPI_COMM_WORLD;
    int out[MOST_RANKS] = {0}, in[MOST_RANKS];
    int ones[MOST_RANKS], negative[MOST_RANKS] = {0, -7}, places[MOST_RANKS];
    for (int i = 0; i < MOST_RANKS; i++) {
        ones[i] = 1;
        places[i] = i;
    }
    int error = MPI_Alltoallv(out, ones, places, MPI_INT, in, negative, places, MPI_INT, world);
    CHECK_ERROR(error, MPI_ERR_COUNT);
    check_message(error, "recvcounts[1] is -7");
    CHECK_ERROR(MPI_Scatterv(out, negative, places, MPI_INT, in, 1, MPI_INT, 0, world),
                MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Reduce_scatter(out, in, negative, MPI_INT, MPI_SUM, world), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Reduce_scatter(NULL, in, ones, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allgatherv(out, 1, MPI_INT, NULL, ones, places, MPI_INT, world),
                MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allreduce(out, out, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Alltoall(out, 1, MPI_INT, out, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Gather(out, 1, MPI_INT, out, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Reduce(out, in, 1, MPI_FLOAT, MPI_BAND, 0, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, world), MPI_ERR_TOPOLOGY);
}

static void test_intercommunicators_have_no_scan(void)
{
    struct trial trial = trial_among(size, 1);
    CHECK_ERROR(MPI_Scan(&(int){1}, &(int){0}, 1, MPI_INT, MPI_SUM, trial.comm), MPI_ERR_COMM);
    MPI_Comm_free(&trial.comm);
}

static void test_a_collective_cannot_be_cancelled(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    CHECK_ERROR(MPI_Cancel(&request), MPI_ERR_REQUEST);
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    rank = rank_in(MPI_COMM_WORLD);
    size = size_of(MPI_COMM_WORLD);
    for (enum form form = 0; form < FORMS; form++) {
        test_truncation(form, 10, 5);
        if (size == 2) /* more ranks would disagree on the number of pieces, and be ended */
            test_truncation(form, LONG, 1);
        test_truncation(form, LONG, LONG - 1);
    }
    test_truncation_by_late_root();
    test_short_operands_are_reported();
    test_listed_blocks_may_be_left_partly_empty();
    test_own_block_is_truncated_too();
    if (rank == 0)
        test_rejected_arguments();
    check_still_works();
    test_intercommunicators_have_no_scan();
    test_a_collective_cannot_be_cancelled();
    return MPI_Finalize();
}
