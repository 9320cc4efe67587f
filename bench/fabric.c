/* Between two ranks: the latency and the rate of 8-byte messages, and the bandwidth of 1 MB ones.
 * For each byte of input, makes a short trial and prints microseconds, millions a second and GB/s.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { WINDOW = 64, LARGE = 1 << 20, LARGE_WINDOW = 4, TURN_TAG = 2, NAP_MICROSECONDS = 10000 };

static int rank;
static char buffer[LARGE_WINDOW * LARGE];

static void bounce(int size, int count)
{
    for (int i = 0; i < count; i++) {
        if (rank == i % 2)
            MPI_Send(buffer, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(buffer, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void stream(int size, int count)
{
    MPI_Request requests[WINDOW];
    for (int i = 0; i < count; i++) {
        char *bytes = buffer + (size_t)i * (size_t)size;
        if (rank == 0)
            MPI_Isend(bytes, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(bytes, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

/* After as many rounds that are not timed: a rank that has slept takes a scheduler's tick to
 * settle. */
static double seconds_per_message(void (*pattern)(int size, int count), int size, int count,
                                  int rounds)
{
    for (int round = 0; round < rounds; round++)
        pattern(size, count);
    double start = MPI_Wtime();
    for (int round = 0; round < rounds; round++)
        pattern(size, count);
    return (MPI_Wtime() - start) / rounds / count;
}

/* Both ranks leave the cores to other jobs meanwhile. False at the end of the input. */
static bool await_turn(void)
{
    int goes_on = 0;
    if (rank == 0) {
        goes_on = getchar() != EOF;
        MPI_Ssend(&goes_on, 1, MPI_INT, 1, TURN_TAG, MPI_COMM_WORLD);
        return goes_on;
    }
    MPI_Request request;
    MPI_Irecv(&goes_on, 1, MPI_INT, 0, TURN_TAG, MPI_COMM_WORLD, &request);
    for (int has_come = 0; !has_come; MPI_Test(&request, &has_come, MPI_STATUS_IGNORE))
        usleep(NAP_MICROSECONDS);
    return goes_on;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bounce(8, 1000);
    while (await_turn()) {
        double latency = seconds_per_message(bounce, 8, 2, 600);
        double small = seconds_per_message(stream, 8, WINDOW, 30);
        double large = seconds_per_message(stream, LARGE, LARGE_WINDOW, 6);
        if (rank == 0)
            printf("%.3f %.3f %.3f\n", latency * 1e6, 1e-6 / small, LARGE * 1e-9 / large);
        fflush(stdout);
    }
    MPI_Finalize();
    return 0;
}
