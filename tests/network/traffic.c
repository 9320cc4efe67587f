/* Checked traffic, for tests that disturb the network.
 *
 *     traffic rounds N     every pair swaps messages of random sizes and kinds, N times
 *     traffic resets N     the same, while each rank resets its own connections at random
 *     traffic until FILE   the same without resets until the file exists; prints "rank pid" first
 *     traffic rally FILE   as "until", with only small messages, every few milliseconds
 *     traffic bulk N       rank 0 sends the last rank N messages of 4 MB
 *     traffic nagged N     as "bulk", while the last rank keeps sending short ones back
 *     traffic prompt 0     sends must arrive while their sender stays out of MPI
 *     traffic absent 0     a message must arrive while a receiver that was polling stays out of MPI
 *     traffic advances 0   large messages meet receives that are early or late, and long or short
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "mpi/check.h"
#include "reset.h"

#define WORLD MPI_COMM_WORLD

enum { MB = 1024 * 1024, MESSAGES = 12 };

struct message {
    unsigned char *bytes;
    int size, stride;
    unsigned char mark;
};

static int me, size, resets;
static MPI_Datatype every_other_byte;

static unsigned char byte_at(const struct message *message, int at)
{
    return (unsigned char)(message->mark + at * 7 + (at >> 8) + (at >> 16));
}

/* Both ends draw the same sizes. All share a tag, so one that is out of turn has wrong bytes. */
static void start(int round, int from, int to, struct message *messages, MPI_Request *requests)
{
    struct random shared = random_start(((uint64_t)round * size + from) * size + to);
    for (int i = 0; i < MESSAGES; i++) {
        struct message *message = &messages[i];
        message->size = random_between(&shared, 0, 1 << random_between(&shared, 3, 21));
        message->mark = (unsigned char)random_next(&shared);
        int kind = random_between(&shared, 0, 7);
        message->stride = kind == (me == from) ? 2 : 1;
        message->bytes = checked_alloc((size_t)message->size * message->stride);
        MPI_Datatype type = message->stride == 2 ? every_other_byte : MPI_BYTE;
        for (int at = 0; me == from && at < message->size; at++)
            message->bytes[(size_t)at * message->stride] = byte_at(message, at);
        if (me == to)
            MPI_Irecv(message->bytes, message->size, type, from, 0, WORLD, &requests[i]);
        else if (kind == 2)
            MPI_Issend(message->bytes, message->size, type, to, 0, WORLD, &requests[i]);
        else
            MPI_Isend(message->bytes, message->size, type, to, 0, WORLD, &requests[i]);
    }
}

static void swap(int round, bool with_resets)
{
    struct random own = random_start((uint64_t)round << 32 | (uint64_t)me);
    for (int distance = 1; distance < size; distance++) {
        struct message messages[2 * MESSAGES];
        MPI_Request requests[2 * MESSAGES];
        start(round, me, (me + distance) % size, messages, requests);
        start(round, (me + size - distance) % size, me, messages + MESSAGES, requests + MESSAGES);
        int done = 0;
        for (int polls = random_between(&own, 0, 6); with_resets && polls > 0; polls--)
            MPI_Testall(2 * MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
        if (with_resets)
            resets += reset_a_connection(&own);
        MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
        for (struct message *message = messages; message < messages + 2 * MESSAGES; message++) {
            for (int at = 0; at < message->size; at++)
                CHECK(message->bytes[(size_t)at * message->stride] == byte_at(message, at));
            free(message->bytes);
        }
    }
}

static void swap_until(const char *file, bool is_rally)
{
    for (int round = 0, stop = 0; !stop; round++) {
        stop = access(file, F_OK) == 0;
        MPI_Bcast(&stop, 1, MPI_INT, 0, WORLD);
        if (is_rally) {
            usleep(5000);
            MPI_Barrier(WORLD);
        } else {
            swap(round, false);
        }
        if (round == 0)
            printf("%d %d\n", me, getpid());
        fflush(stdout);
    }
}

static void nag_until_done(MPI_Request request)
{
    enum { PAUSE_MICROSECONDS = 100 * 1000 };
    for (int done = 0; !done; usleep(PAUSE_MICROSECONDS)) {
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        MPI_Send(&done, 1, MPI_INT, 0, 0, WORLD);
    }
}

static void send_bulk(int count, bool is_nagged)
{
    enum { SIZE = 4 * MB };
    char *bytes = checked_alloc(SIZE);
    for (int i = 0; i < count && me == 0; i++) {
        MPI_Send(memset(bytes, i, SIZE), SIZE, MPI_BYTE, size - 1, 0, WORLD);
        for (int done = !is_nagged; !done;)
            MPI_Recv(&done, 1, MPI_INT, size - 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < count && me == size - 1; i++) {
        MPI_Request request;
        MPI_Irecv(bytes, SIZE, MPI_BYTE, 0, 0, WORLD, &request);
        if (is_nagged)
            nag_until_done(request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(bytes[0] == i && memcmp(bytes, bytes + 1, SIZE - 1) == 0);
    }
    free(bytes);
}

/* The first run has no connection yet, and the second is merged. */
static void send_and_leave(void)
{
    enum { RUN = 50, ABSENCE_MICROSECONDS = 400 * 1000 };
    for (int run = 0; run < 2; run++) {
        uint64_t sent_at = plait_nanoseconds();
        for (int i = 0; i < RUN && me == 0; i++)
            MPI_Send(&sent_at, 1, MPI_UINT64_T, 1, 0, WORLD);
        for (int i = 0; i < RUN && me == 1; i++)
            MPI_Recv(&sent_at, 1, MPI_UINT64_T, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(plait_nanoseconds() - sent_at < ABSENCE_MICROSECONDS * 1000ULL);
        if (me == 0)
            usleep(ABSENCE_MICROSECONDS);
    }
}

/* Rank 1 gets the last, and by then holds back the reply that lets rank 0's send end. */
static void pass_long_messages(int count)
{
    static char bytes[300001];
    for (int i = 0; i <= count / 2 * 2; i++) {
        if (me == i % 2)
            MPI_Send(bytes, sizeof bytes, MPI_BYTE, !me, 0, WORLD);
        else
            MPI_Recv(bytes, sizeof bytes, MPI_BYTE, !me, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

/* Steady polling takes a socket out of the set that the network's thread waits on. */
static void poll_and_leave(void)
{
    enum { RALLY = 200, TURNS = 6 };
    for (int turn = 1; turn <= TURNS; turn++) {
        int received = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        for (int i = 0; i < RALLY; i++)
            MPI_Barrier(WORLD);
        if (turn % 2 == 0)
            pass_long_messages(RALLY);
        if (me == 1)
            MPI_Irecv(&received, 1, MPI_INT, 0, 0, WORLD, &request);
        if (me == 0) {
            usleep(10 * 1000);
            MPI_Ssend(&turn, 1, MPI_INT, 1, 0, WORLD);
        }
        while (me == 1 && *(volatile int *)&received != turn)
            usleep(1000);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* The buffer is unmapped as soon as the send is done, so a later read of it ends the job. */
static void send_and_unmap(struct message message)
{
    message.bytes = mmap(NULL, (size_t)message.size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(message.bytes != MAP_FAILED);
    for (int at = 0; at < message.size; at++)
        message.bytes[at] = byte_at(&message, at);
    MPI_Barrier(WORLD);
    MPI_Send(message.bytes, message.size, MPI_BYTE, 1, 0, WORLD);
    munmap(message.bytes, (size_t)message.size);
}

static void receive_into(int room, struct message message, bool is_late)
{
    MPI_Request request;
    message.bytes = memset(checked_alloc((size_t)room + 1), 0, (size_t)room + 1);
    if (is_late) {
        MPI_Barrier(WORLD);
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Irecv(message.bytes, room, MPI_BYTE, 0, 0, WORLD, &request);
    if (!is_late)
        MPI_Barrier(WORLD);
    CHECK((MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS) == (room >= message.size));
    for (int at = 0; at <= room; at++)
        CHECK(message.bytes[at] == (at < room && at < message.size ? byte_at(&message, at) : 0));
    free(message.bytes);
}

static void meet(int length, int room, bool is_late)
{
    struct message message = {.size = length, .mark = (unsigned char)(length + room)};
    if (me == 0)
        send_and_unmap(message);
    else
        receive_into(room, message, is_late);
}

/* A late receive makes the sender skip some advances, which the short messages after it use up. */
static void meet_in_every_way(void)
{
    static const int lengths[] = {30001, 300001, MB, MB + 70001};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        const int rooms[] = {0, lengths[i] / 2, lengths[i] - 1, lengths[i], lengths[i] + 9};
        for (size_t r = 0; r < sizeof rooms / sizeof *rooms; r++)
            meet(lengths[i], rooms[r], false);
    }
    meet(MB + 70001, MB + 70001, true);
    for (int i = 0; i < 40; i++)
        meet(300001, 300001, false);
    meet(300001, 0, true);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    CHECK(argc == 3);
    me = rank_in(WORLD);
    size = size_of(WORLD);
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &every_other_byte);
    MPI_Type_commit(&every_other_byte);

    int count = (int)strtol(argv[2], NULL, 10);
    bool with_resets = strcmp(argv[1], "resets") == 0;
    bool is_rally = strcmp(argv[1], "rally") == 0, is_nagged = strcmp(argv[1], "nagged") == 0;
    if (strcmp(argv[1], "until") == 0 || is_rally)
        swap_until(argv[2], is_rally);
    else if (strcmp(argv[1], "bulk") == 0 || is_nagged)
        send_bulk(count, is_nagged);
    else if (strcmp(argv[1], "prompt") == 0)
        send_and_leave();
    else if (strcmp(argv[1], "absent") == 0)
        poll_and_leave();
    else if (strcmp(argv[1], "advances") == 0)
        meet_in_every_way();
    else
        for (int round = 0; round < count; round++)
            swap(round, with_resets);
    CHECK(!with_resets || resets > 0);
    MPI_Type_free(&every_other_byte);
    return MPI_Finalize();
}
