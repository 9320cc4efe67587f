/* Blocking messages between two ranks that take turns, send at once, or run ahead. Most receives
 * then find nothing queued, and take their messages straight from a ring.
 * Ranks: 2 */
#include <string.h>

#include "check.h"

enum { STEPS = 1000, MOST_REPEATS = 40, MOST_BYTES = 3000 };

static int rank;
static unsigned sent, received;

static void fill(unsigned char *bytes, int size, unsigned number)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (unsigned char)(number * 7 + i);
}

static void send_next(int size)
{
    unsigned char bytes[MOST_BYTES];
    fill(bytes, size, sent);
    MPI_Send(bytes, size, MPI_BYTE, !rank, (int)(sent++ % 5), MPI_COMM_WORLD);
}

static void probe_next(int size)
{
    MPI_Status status;
    int tag = (int)(received % 5), count;
    MPI_Probe(!rank, received % 3 ? tag : MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK(count == size && status.MPI_TAG == tag && status.MPI_SOURCE == !rank);
}

static void receive_next(int size, bool probes)
{
    unsigned char bytes[MOST_BYTES + 1], expected[MOST_BYTES];
    int tag = (int)(received % 5), count;
    MPI_Status status;
    bytes[size] = 0xee;
    if (probes)
        probe_next(size);
    int source = received % 100 < 40 ? MPI_ANY_SOURCE : !rank;
    MPI_Recv(bytes, size + 1, MPI_BYTE, source, received % 2 ? tag : MPI_ANY_TAG, MPI_COMM_WORLD,
             &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    fill(expected, size, received++);
    CHECK(count == size && status.MPI_TAG == tag && status.MPI_SOURCE == !rank);
    CHECK(memcmp(bytes, expected, size) == 0 && bytes[size] == 0xee);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(MPI_COMM_WORLD);
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    struct random shared = random_start(0);
    for (int step = 0; step < STEPS; step++) {
        int pattern = random_between(&shared, 0, 4), first = random_between(&shared, 0, 1);
        int size = random_between(&shared, 0, random_between(&shared, 0, 2) ? 9 : MOST_BYTES);
        bool overtakes = random_between(&shared, 0, 9) == 0;
        if (overtakes)
            MPI_Send(&step, 1, MPI_INT, !rank, (int)(sent % 5), other);
        for (int repeats = random_between(&shared, 1, MOST_REPEATS); repeats > 0; repeats--) {
            bool is_first = rank == first || pattern == 0, is_stream = pattern == 1;
            bool answers_probe = pattern == 3 && !is_first;
            if (answers_probe)
                probe_next(size);
            if (is_first || answers_probe)
                send_next(size);
            if (!is_first || !is_stream)
                receive_next(size, pattern == 2 && repeats % 3 == 0);
            if (!is_first && !is_stream && !answers_probe)
                send_next(size);
        }
        int late = step;
        if (overtakes)
            MPI_Recv(&late, 1, MPI_INT, !rank, MPI_ANY_TAG, other, MPI_STATUS_IGNORE);
        CHECK(late == step);
    }
    MPI_Comm_free(&other);
    return MPI_Finalize();
}
