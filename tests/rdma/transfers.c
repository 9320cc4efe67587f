/* What is particular to a fabric: memory that changes under its registration, runs of messages of
 * every way, and a library that must leave the process as it was. Run on two ranks or more. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mpi/check.h"

enum { SIZE = 512 * 1024, RUN = 48 };

static int rank;

static void fill(unsigned char *bytes, size_t size, unsigned stamp)
{
    for (size_t i = 0; i < size; i += 61)
        bytes[i] = (unsigned char)(stamp + i / 61);
}

static bool holds(const unsigned char *bytes, size_t size, unsigned stamp)
{
    for (size_t i = 0; i < size; i += 61)
        if (bytes[i] != (unsigned char)(stamp + i / 61))
            return false;
    return true;
}

static unsigned char *map_at(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    unsigned char *bytes = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(bytes != MAP_FAILED);
    return bytes;
}

static void pass_on(unsigned char *bytes, unsigned stamp)
{
    if (rank == 0) {
        fill(bytes, SIZE, stamp);
        MPI_Send(bytes, SIZE, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(bytes, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(holds(bytes, SIZE, stamp));
    }
}

/* A device that kept its old registration would use the pages that were there before. */
static void new_pages_at_an_old_address_are_the_ones_sent(void)
{
    unsigned char *bytes = map_at(NULL, SIZE);
    for (unsigned round = 0; round < 10; round++) {
        pass_on(bytes, round);
        pass_on(bytes, round + 100);
        if (round % 4 == 0)
            map_at(bytes, SIZE);
        else if (round % 4 == 1)
            map_at(bytes + SIZE / 2, SIZE / 4);
        else if (round % 4 == 2)
            CHECK(madvise(bytes, SIZE, MADV_DONTNEED) == 0);
        else
            CHECK(mremap(map_at(NULL, SIZE), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, bytes) ==
                  bytes);
    }
    munmap(bytes, SIZE);
    for (unsigned round = 0; round < 6; round++) {
        bytes = checked_alloc(SIZE);
        pass_on(bytes, round);
        free(bytes);
    }
}

static void constant_memory_can_be_sent(void)
{
    unsigned char *bytes = map_at(NULL, SIZE);
    if (rank == 0) {
        fill(bytes, SIZE, 7);
        CHECK(mprotect(bytes, SIZE, PROT_READ) == 0);
        MPI_Send(bytes, SIZE, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        CHECK(mprotect(bytes, SIZE, PROT_READ | PROT_WRITE) == 0);
    } else {
        pass_on(bytes, 7);
    }
    pass_on(bytes, 8);
    munmap(bytes, SIZE);
}

/* The first run overlaps the pair's change from TCP to the fabric. */
static void runs_of_all_sizes_keep_their_order(struct random *random)
{
    unsigned char *buffers[RUN];
    int sizes[RUN];
    MPI_Request requests[RUN];
    for (int i = 0; i < RUN; i++) {
        sizes[i] = random_between(random, 0, SIZE >> random_between(random, 0, 15));
        buffers[i] = checked_alloc((size_t)sizes[i]);
        if (rank == 0) {
            fill(buffers[i], (size_t)sizes[i], (unsigned)i);
            MPI_Isend(buffers[i], sizes[i], MPI_BYTE, 1, i, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffers[i], sizes[i], MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[i]);
        }
    }
    for (int i = 0; i < RUN; i++) {
        MPI_Status status;
        MPI_Wait(&requests[i], &status);
        CHECK(rank == 0 ||
              (status.MPI_TAG == i && holds(buffers[i], (size_t)sizes[i], (unsigned)i)));
        free(buffers[i]);
    }
}

static void puts_and_gets_of_all_sizes_arrive(struct random *random)
{
    unsigned char *memory, *bytes = checked_alloc(SIZE);
    MPI_Win window;
    MPI_Win_allocate(SIZE, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);
    for (unsigned round = 0; round < RUN / 2; round++) {
        int size = random_between(random, 1, SIZE >> round % 16);
        MPI_Aint at = random_between(random, 0, SIZE - size);
        if (rank == 0) {
            fill(bytes, (size_t)size, round);
            MPI_Put(bytes, size, MPI_BYTE, 1, at, size, MPI_BYTE, window);
            MPI_Win_flush(1, window);
            memset(bytes, 0, (size_t)size);
            MPI_Request request;
            MPI_Rget(bytes, size, MPI_BYTE, 1, at, size, MPI_BYTE, window, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK(holds(bytes, (size_t)size, round));
        }
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(rank != 1 || holds(memory + at, (size_t)size, round));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    free(bytes);
}

/* The libraries hook a call by rewriting its first instructions. */
struct process_state {
    void (*handlers[NSIG])(int);
    unsigned char code[3][16];
    size_t variables;
};

static void observe(struct process_state *state)
{
    memset(state, 0, sizeof *state);
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        CHECK(sigaction(number, NULL, &action) == 0);
        state->handlers[number] = action.sa_handler;
    }
    const void *calls[] = {(const void *)mmap, (const void *)munmap, (const void *)madvise};
    for (int i = 0; i < 3; i++)
        memcpy(state->code[i], calls[i], sizeof state->code[i]);
    for (char **variable = environ; *variable; variable++)
        state->variables += strncmp(*variable, "FI_", 3) == 0 || strncmp(*variable, "UCX_", 4) == 0;
}

int main(int argc, char **argv)
{
    struct process_state before, after;
    observe(&before);
    MPI_Init(&argc, &argv);
    rank = rank_in(MPI_COMM_WORLD);
    struct random random = random_start(0);
    for (long runs = argc > 1 ? strtol(argv[1], NULL, 10) : 3; runs > 0 && rank < 2; runs--)
        runs_of_all_sizes_keep_their_order(&random);
    if (rank < 2) {
        new_pages_at_an_old_address_are_the_ones_sent();
        constant_memory_can_be_sent();
    }
    puts_and_gets_of_all_sizes_arrive(&random);
    observe(&after);
    CHECK(memcmp(&before, &after, sizeof before) == 0);
    MPI_Finalize();
    return 0;
}
