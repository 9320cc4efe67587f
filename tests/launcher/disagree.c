/* Ranks that disagree on a collective. Each argument is what one rank does, and the last serves for
 * the ranks that remain: calls such as "bcast:ROOT:COUNT" or "alltoallv:SENT:EXPECTED", joined by
 * commas. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_INTS = 1 << 21 };

static int in[MOST_INTS], out[MOST_INTS];
static MPI_Comm comm;

static void poll_until_done(MPI_Request *request)
{
    for (int done = 0; !done;)
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

/* The call has `sent` ints in each block that leaves this rank, and `expected` in each that comes.
 * A rank's block for itself is empty. False if `name` is no such call. */
static bool call_with_blocks(const char *name, int sent, int expected)
{
    enum { MOST_RANKS = 32 };
    int rank, size, sends[MOST_RANKS], receives[MOST_RANKS], places[MOST_RANKS];
    MPI_Request request;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int i = 0; i < size && i < MOST_RANKS; i++) {
        sends[i] = i == rank ? 0 : sent;
        receives[i] = i == rank ? 0 : expected;
        places[i] = i * expected;
    }
    if (strcmp(name, "gatherv") == 0) {
        MPI_Gatherv(out, sent, MPI_INT, in, receives, places, MPI_INT, 0, comm);
    } else if (strcmp(name, "scatterv") == 0) {
        MPI_Scatterv(out, sends, places, MPI_INT, in, expected, MPI_INT, 0, comm);
    } else if (strcmp(name, "allgatherv") == 0) {
        receives[rank] = sent;
        MPI_Allgatherv(out, sent, MPI_INT, in, receives, places, MPI_INT, comm);
    } else if (strcmp(name, "neighbor") == 0) {
        MPI_Neighbor_alltoall(out, sent, MPI_INT, in, expected, MPI_INT, comm);
    } else if (strcmp(name, "alltoallv") == 0) {
        MPI_Alltoallv(out, sends, places, MPI_INT, in, receives, places, MPI_INT, comm);
    } else if (strcmp(name, "in-place") == 0) {
        MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, in, receives, places, MPI_INT, comm);
    } else if (strcmp(name, "ialltoallv") == 0) {
        MPI_Ialltoallv(out, sends, places, MPI_INT, in, receives, places, MPI_INT, comm, &request);
        poll_until_done(&request);
    } else if (strcmp(name, "persistent") == 0 || strcmp(name, "start-late") == 0) {
        MPI_Alltoallv_init(out, sends, places, MPI_INT, in, receives, places, MPI_INT, comm,
                           MPI_INFO_NULL, &request);
        MPI_Barrier(comm);
        for (double start = MPI_Wtime(); *name == 's' && MPI_Wtime() < start + 0.7;)
            MPI_Iprobe(0, 0, comm, &(int){0}, MPI_STATUS_IGNORE);
        MPI_Start(&request);
        poll_until_done(&request);
        MPI_Barrier(comm);
        MPI_Request_free(&request);
    } else {
        return false;
    }
    return true;
}

static void call(const char *name, int root, int count)
{
    MPI_Request request;
    if (strcmp(name, "barrier") == 0) {
        MPI_Barrier(comm);
    } else if (strcmp(name, "bcast") == 0) {
        MPI_Bcast(in, count, MPI_INT, root, comm);
    } else if (strcmp(name, "gather") == 0) {
        MPI_Gather(out, count, MPI_INT, in, count, MPI_INT, root, comm);
    } else if (strcmp(name, "reduce") == 0) {
        MPI_Reduce(out, in, count, MPI_INT, MPI_SUM, root, comm);
    } else if (strcmp(name, "allreduce") == 0) {
        MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm);
    } else if (strcmp(name, "ibcast") == 0) {
        MPI_Ibcast(in, count, MPI_INT, root, comm, &request);
        poll_until_done(&request);
    } else if (strcmp(name, "dup") == 0) {
        MPI_Comm_dup(comm, &comm);
    } else if (strcmp(name, "free") == 0) {
        MPI_Comm_free(&comm);
        comm = MPI_COMM_WORLD;
    } else if (strcmp(name, "sleep") == 0) {
        usleep(700 * 1000);
    } else if (strcmp(name, "ring") == 0) {
        MPI_Cart_create(comm, 1, &count, &(int){true}, false, &comm);
    } else if (!call_with_blocks(name, root, count)) {
        abort();
    }
}

static int take_number(char **fields)
{
    return *fields ? (int)strtol(strsep(fields, ":"), NULL, 10) : 0;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    for (char *calls = argv[rank + 1 < argc ? rank + 1 : argc - 1]; calls;) {
        char *fields = strsep(&calls, ",");
        const char *name = strsep(&fields, ":");
        int root = take_number(&fields);
        call(name, root, take_number(&fields));
    }
    return MPI_Finalize();
}
