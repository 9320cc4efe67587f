/* Two ranks send each other payloads of all sizes in uneven bursts, so that shuttles pile up at
 * either end, run out and lie scattered. None may be filled while its payload is still needed. */
#include "check.h"

enum { TURNS = 3000, MOST_MESSAGES = 80, ROOM = 400 * 1000 };

static int sent[2 * ROOM], received[2 * ROOM];

struct burst {
    int messages, counts[MOST_MESSAGES];
    MPI_Datatype type; /* an int, alone or with a gap */
    int stride;
};

static struct burst random_burst(struct random *random, MPI_Datatype spaced)
{
    struct burst burst = {.messages = random_between(random, 0, 3),
                          .stride = random_between(random, 0, 4) == 0 ? 2 : 1};
    burst.type = burst.stride == 2 ? spaced : MPI_INT;
    if (random_between(random, 0, 9) == 0)
        burst.messages = random_between(random, 1, MOST_MESSAGES);
    for (int m = 0; m < burst.messages; m++)
        burst.counts[m] =
            random_between(random, 1, ROOM / burst.messages) >> random_between(random, 0, 9);
    return burst;
}

static int start(const struct burst *burst, bool sends, int peer, MPI_Request *requests)
{
    int total = 0;
    for (int m = 0; m < burst->messages; total += burst->counts[m++]) {
        size_t at = (size_t)total * burst->stride;
        if (sends)
            MPI_Isend(sent + at, burst->counts[m], burst->type, peer, m, MPI_COMM_WORLD,
                      &requests[m]);
        else
            MPI_Irecv(received + at, burst->counts[m], burst->type, peer, m, MPI_COMM_WORLD,
                      &requests[m]);
    }
    return total;
}

static int value(int turn, int rank, int index)
{
    return (turn * 2 + rank) * 7919 + index;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), peer = 1 - rank;
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    struct random random = random_start(0);
    for (int turn = 0; turn < TURNS; turn++) {
        struct burst bursts[2];
        bursts[0] = random_burst(&random, spaced);
        bursts[1] = random_burst(&random, spaced);
        const struct burst *out = &bursts[rank], *in = &bursts[peer];
        for (int m = 0, i = 0; m < out->messages; m++)
            for (int end = i + out->counts[m]; i < end; i++)
                sent[(size_t)i * out->stride] = value(turn, rank, i);

        MPI_Request requests[2 * MOST_MESSAGES];
        start(out, true, peer, requests);
        int total = start(in, false, peer, requests + out->messages);
        MPI_Waitall(out->messages + in->messages, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < total; i++)
            CHECK(received[(size_t)i * in->stride] == value(turn, peer, i));
    }
    MPI_Type_free(&spaced);
    return MPI_Finalize();
}
