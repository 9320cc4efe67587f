/* Programs that will never end. Those that test_deadlocks.py runs have two ranks, unless it says
 * otherwise. */
#include <signal.h>

#include "cases.h"

static char large[1 << 20];

static void receive_from(int from, int tag)
{
    MPI_Recv(&word, 1, MPI_INT, from, tag, WORLD, MPI_STATUS_IGNORE); /* the receive */
}

static void ring(void)
{
    printf("rank %d got here\n", rank);
    receive_from((rank + 1) % size, 7); /* the ring */
}

static void large_sends(void)
{
    MPI_Send(large, sizeof large, MPI_CHAR, 1 - rank, 3, WORLD);
}

static void synchronous_send(void)
{
    if (rank == 0)
        MPI_Ssend(&word, 1, MPI_INT, 1, 3, WORLD);
}

static void wrong_tag(void)
{
    for (int other = 0; rank == 0 && other < 20; other++)
        send_to(0, other);
    if (rank == 0)
        receive_from(1, 107);
    else
        send_to(0, 108);
}

static void wrong_source(void)
{
    if (rank == 0)
        receive_from(1, 7);
    if (rank == 2)
        send_to(0, 7);
}

static void wrong_destination(void)
{
    if (rank == 0)
        receive_from(1, 7);
    if (rank == 1)
        send_to(2, 7);
}

static void wrong_comm(void)
{
    MPI_Comm twin;
    MPI_Comm_dup(WORLD, &twin);
    MPI_Comm_set_name(twin, "twin\033[2J");
    if (rank == 0)
        receive_from(1, 7);
    else
        MPI_Send(&word, 1, MPI_INT, 0, 7, twin);
}

static void any_source(void)
{
    receive_from(MPI_ANY_SOURCE, MPI_ANY_TAG);
}

static void probe(void)
{
    MPI_Probe(1 - rank, 5, WORLD, MPI_STATUS_IGNORE);
}

static void wait_for_all(void)
{
    MPI_Request requests[2];
    MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 1, WORLD, &requests[0]);
    MPI_Irecv(large, 1, MPI_INT, 1 - rank, 2, WORLD, &requests[1]);
    send_to(1 - rank, 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void wait_for_any(void)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 1, WORLD, &requests[1]);
    MPI_Issend(&rank, 1, MPI_INT, 1 - rank, 2, WORLD, &requests[2]);
    MPI_Waitany(3, requests, &(int){0}, MPI_STATUS_IGNORE);
}

static void skipped_barrier(void)
{
    if (rank == 2)
        receive_from(0, 1);
    MPI_Barrier(WORLD);
}

/* The others have done their part. */
static void skipped_gather(void)
{
    if (rank == 2)
        receive_from(0, 1);
    MPI_Gather(&rank, 1, MPI_INT, large, 1, MPI_INT, 0, WORLD);
}

static void crossed_collectives(void)
{
    MPI_Comm twin;
    MPI_Comm_dup(WORLD, &twin);
    MPI_Allreduce(&rank, &word, 1, MPI_INT, MPI_SUM, rank ? twin : WORLD);
}

/* Its ranks are in no arithmetic order. */
static void shuffled_comm(void)
{
    MPI_Comm shuffled;
    MPI_Comm_split(WORLD, 0, (rank + 1) % 3, &shuffled);
    if (rank == 1)
        MPI_Recv(&word, 1, MPI_INT, 0, 1, shuffled, MPI_STATUS_IGNORE);
    MPI_Barrier(shuffled);
}

static void nonblocking_collective(void)
{
    MPI_Request request;
    if (rank == 1)
        return;
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void skipped_fence(void)
{
    MPI_Win win = new_window();
    if (rank == 1)
        receive_from(0, 1);
    MPI_Win_fence(0, win);
}

static void held_lock(void)
{
    lock_in_turn();
    receive_from(0, 1);
}

static void *sleep_for_good(void *unused)
{
    pause();
    return unused;
}

static void idle_pool(void)
{
    in_thread(sleep_for_good);
    receive_from(1 - rank, 1);
}

static void *receive_in_thread(void *unused)
{
    receive_from(1 - rank, 2);
    return unused;
}

static void all_threads(void)
{
    in_thread(receive_in_thread);
    MPI_Probe(1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
}

static void finished_peer(void)
{
    if (rank == 0)
        MPI_Recv(&word, 1, MPI_INT, 1, 1, session_comm, MPI_STATUS_IGNORE);
}

static int clean_up(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    return MPI_Barrier(MPI_COMM_SELF);
}

static void after_callback(void)
{
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    if (rank == 0)
        receive_from(1, 1);
}

/* Not deadlocked, and yet it never ends: for test_why.py. */
static void medley(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0)
        printf("ready\n");
    fflush(stdout);
    for (; rank == 1; usleep(5000))
        MPI_Iprobe(0, 1, WORLD, &word, MPI_STATUS_IGNORE);
    if (rank == 2)
        raise(SIGSTOP);
    if (rank == 3)
        pause();
    if (rank == 0)
        receive_from(3, 9);
    MPI_Allreduce(&rank, &word, 1, MPI_INT, MPI_SUM, WORLD);
}

static void ignore(const MPIX_Am_message *message, MPI_Comm comm, void *context)
{
    (void)message, (void)comm, (void)context;
}

static void idle_handlers(void)
{
    MPIX_Am_register(1, &(MPIX_Am_entry){.handler = ignore}, WORLD);
    MPIX_Am_set_background(1, WORLD);
    MPIX_Am_wait(&(MPI_Count){0}, WORLD);
}

static void crash_inside(void)
{
    if (rank == 1)
        MPI_Send((void *)64, 100, MPI_INT, 0, 1, WORLD);
}

static void crash_outside(void)
{
    MPI_Barrier(WORLD);
    if (rank == 1)
        raise(SIGFPE);
}

static void *exchange_for_good(void *unused)
{
    for (;;)
        MPI_Sendrecv(NULL, 0, MPI_INT, 0, 2, NULL, 0, MPI_INT, 0, 2, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
    return unused;
}

static void abort_soon(int number)
{
    usleep(50 * 1000);
    MPI_Abort(WORLD, number);
}

/* The send faults while it holds a lock that the other thread waits for. */
static void crash_and_abort(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = abort_soon}, NULL);
    in_thread(exchange_for_good);
    usleep(50 * 1000);
    MPI_Send((void *)64, 100, MPI_INT, 0, 3, MPI_COMM_SELF);
}

static void *send_from_nowhere(void *unused)
{
    crash_inside();
    return unused;
}

static void crash_in_thread(void)
{
    MPI_Barrier(WORLD);
    pthread_join(in_thread(send_from_nowhere), NULL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(ring, MPI_THREAD_SINGLE),
        CASE(large_sends, MPI_THREAD_SINGLE),
        CASE(synchronous_send, MPI_THREAD_SINGLE),
        CASE(wrong_tag, MPI_THREAD_SINGLE),
        CASE(wrong_source, MPI_THREAD_SINGLE),
        CASE(wrong_destination, MPI_THREAD_SINGLE),
        CASE(wrong_comm, MPI_THREAD_SINGLE),
        CASE(any_source, MPI_THREAD_SINGLE),
        CASE(probe, MPI_THREAD_SINGLE),
        CASE(wait_for_all, MPI_THREAD_SINGLE),
        CASE(wait_for_any, MPI_THREAD_SINGLE),
        CASE(skipped_barrier, MPI_THREAD_SINGLE),
        CASE(skipped_gather, MPI_THREAD_SINGLE),
        CASE(crossed_collectives, MPI_THREAD_SINGLE),
        CASE(shuffled_comm, MPI_THREAD_SINGLE),
        CASE(nonblocking_collective, MPI_THREAD_SINGLE),
        CASE(skipped_fence, MPI_THREAD_SINGLE),
        CASE(held_lock, MPI_THREAD_SINGLE),
        CASE(idle_pool, MPI_THREAD_FUNNELED),
        CASE(all_threads, MPI_THREAD_MULTIPLE),
        CASE(finished_peer, SESSION),
        CASE(after_callback, MPI_THREAD_SINGLE),
        CASE(idle_handlers, MPI_THREAD_SINGLE),
        CASE(medley, MPI_THREAD_SINGLE),
        CASE(crash_inside, MPI_THREAD_SINGLE),
        CASE(crash_outside, MPI_THREAD_SINGLE),
        CASE(crash_and_abort, MPI_THREAD_MULTIPLE),
        CASE(crash_in_thread, MPI_THREAD_MULTIPLE),
        {0},
    };
    return argc == 2 ? run_case(cases, argv[1]) : 2;
}
