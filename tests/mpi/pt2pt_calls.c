/* What each point-to-point call promises, on a ring of ranks.
 * Ranks: 1 2 3 */
#include <limits.h>
#include <string.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

enum { LARGE = 200 * 1000 };

static const int counts[] = {1, 1000, 10 * 1000, LARGE};
static int rank, left, right, *out, *in;

static void prepare(int count)
{
    for (int i = 0; i < count; i++)
        out[i] = rank + i;
    memset(in, 0xff, (LARGE + 1) * sizeof *in);
}

static void check_from_left(int count)
{
    for (int i = 0; i < count; i++)
        CHECK(in[i] == left + i);
    CHECK(in[count] == -1);
}

static int count_in(const MPI_Status *status)
{
    int count;
    MPI_Get_count(status, MPI_INT, &count);
    return count;
}

static bool was_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void test_blocking_modes(int count)
{
    int (*const sends[])(const void *, int, MPI_Datatype, int, int,
                         MPI_Comm) = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    for (int mode = 0; mode < 4; mode++) {
        MPI_Request request;
        MPI_Status status;
        prepare(count);
        MPI_Irecv(in, LARGE, MPI_INT, left, INT_MAX, WORLD, &request);
        MPI_Barrier(WORLD);
        sends[mode](out, count, MPI_INT, right, INT_MAX, WORLD);
        memset(out, 0, count * sizeof *out);
        MPI_Wait(&request, &status);
        CHECK(status.MPI_SOURCE == left && status.MPI_TAG == INT_MAX && count_in(&status) == count);
        check_from_left(count);
    }
}

static void test_persistent_modes(int count)
{
    int (*const inits[])(const void *, int, MPI_Datatype, int, int, MPI_Comm,
                         MPI_Request *) = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
    for (int mode = 0; mode < 3; mode++) {
        MPI_Request requests[2];
        MPI_Recv_init(in, LARGE, MPI_INT, left, 1, WORLD, &requests[0]);
        inits[mode](out, count, MPI_INT, right, 1, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* inactive, so at once */
        for (int turn = 0; turn < 2; turn++) {
            prepare(count);
            MPI_Startall(2, requests);
            CHECK_ERROR(MPI_Start(&requests[0]), MPI_ERR_REQUEST);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            check_from_left(count);
            MPI_Buffer_flush();
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

static void test_sendrecv(int count)
{
    MPI_Request request;
    prepare(count);
    MPI_Sendrecv(out, count, MPI_INT, right, 2, in, LARGE, MPI_INT, left, 2, WORLD,
                 MPI_STATUS_IGNORE);
    check_from_left(count);

    memcpy(in, out, count * sizeof *in);
    MPI_Sendrecv_replace(in, count, MPI_INT, right, 2, left, 2, WORLD, MPI_STATUS_IGNORE);
    check_from_left(count);

    memcpy(in, out, count * sizeof *in);
    MPI_Isendrecv_replace(in, count, MPI_INT, right, 2, left, 2, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_from_left(count);
}

static void test_truncation_spares_what_lies_beyond(int count)
{
    for (int probe_first = 0; probe_first < 2; probe_first++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        prepare(count);
        MPI_Isend(out, count, MPI_INT, right, 3, WORLD, &requests[0]);
        if (probe_first)
            MPI_Probe(left, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(in, count / 2, MPI_INT, left, 3, WORLD, &requests[1]);
        CHECK_ERROR(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
        CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS);
        CHECK_ERROR(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
        check_from_left(count / 2);
    }
}

static void test_synchronous_send_waits_and_can_be_cancelled(int count)
{
    MPI_Request request;
    MPI_Status status;
    int flag;
    MPI_Issend(out, count, MPI_INT, right, 4, WORLD, &request);
    MPI_Probe(left, 4, WORLD, &status);
    CHECK(count_in(&status) == count);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag && was_cancelled(&request));
    MPI_Barrier(WORLD);
    MPI_Iprobe(left, 4, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    MPI_Barrier(WORLD);

    MPI_Irecv(in, count, MPI_INT, left, 4, WORLD, &request);
    CHECK(was_cancelled(&request));
    MPI_Barrier(WORLD);
}

static void test_freed_send_still_arrives(int count)
{
    MPI_Request request;
    MPI_Comm comm;
    prepare(count);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Isend(out, count, MPI_INT, right, 5, comm, &request);
    MPI_Request_free(&request);
    MPI_Irecv(in, count, MPI_INT, left, 5, comm, &request);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_from_left(count);
    MPI_Barrier(WORLD);
}

static void test_any_and_some(void)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int index, flag, found, indices[3];
    MPI_Irecv(&in[1], 1, MPI_INT, left, 11, WORLD, &requests[1]);
    MPI_Irecv(&in[2], 1, MPI_INT, left, 12, WORLD, &requests[2]);
    MPI_Testany(3, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Testsome(3, requests, &found, indices, statuses);
    CHECK(found == 0);
    MPI_Barrier(WORLD);

    MPI_Send(out, 1, MPI_INT, right, 12, WORLD);
    for (flag = 0; !flag;)
        MPI_Request_get_status(requests[2], &flag, statuses);
    MPI_Testall(3, requests, &flag, statuses);
    CHECK(!flag && requests[2] != MPI_REQUEST_NULL);
    MPI_Waitany(3, requests, &index, statuses);
    CHECK(index == 2 && statuses[0].MPI_TAG == 12 && requests[2] == MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);

    MPI_Send(out, 1, MPI_INT, right, 11, WORLD);
    MPI_Waitsome(3, requests, &found, indices, statuses);
    CHECK(found == 1 && indices[0] == 1 && statuses[0].MPI_TAG == 11);
    MPI_Waitsome(3, requests, &found, indices, statuses);
    CHECK(found == MPI_UNDEFINED);
    MPI_Waitany(3, requests, &index, statuses);
    CHECK(index == MPI_UNDEFINED && statuses[0].MPI_SOURCE == MPI_ANY_SOURCE);
}

/* A call looks no further than the first that is complete, and must leave the others alone. */
static void test_any_of_many(void)
{
    enum { MANY = 1500 };
    static MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++) {
        if (i % 3 == 0)
            MPI_Recv_init(in, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[i]);
        else
            MPI_Irecv(in, 0, MPI_INT, i % 3 == 1 ? left : MPI_PROC_NULL, i, WORLD, &requests[i]);
    }
    int index;
    for (int i = 2; i < MANY; i += 3) {
        MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
        CHECK(index == i && requests[i] == MPI_REQUEST_NULL);
    }
    MPI_Barrier(WORLD);
    for (int i = 1; i < MANY; i += 3) {
        MPI_Send(out, 0, MPI_INT, right, i, WORLD);
        MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
        CHECK(index == i && requests[i] == MPI_REQUEST_NULL);
    }
    MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
    CHECK(index == MPI_UNDEFINED);
    for (int i = 0; i < MANY; i += 3)
        CHECK(MPI_Request_free(&requests[i]) == MPI_SUCCESS);
}

static void test_request_twice_in_an_array(void)
{
    MPI_Request requests[2];
    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    requests[1] = requests[0];
    CHECK_ERROR(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 2; i++)
        MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[i]);
    CHECK(requests[0] != requests[1]);
    CHECK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
}

static int echo(int value, int tag)
{
    MPI_Status status;
    int received[2] = {-1, -1};
    MPI_Sendrecv(&value, 1, MPI_INT, rank, 7, received, 2, MPI_INT, rank, tag, WORLD, &status);
    CHECK(status.MPI_SOURCE == rank && status.MPI_TAG == 7 && count_in(&status) == 1);
    CHECK(received[1] == -1);
    return received[0];
}

static void test_sendrecv_with_oneself_keeps_the_order(void)
{
    MPI_Request request;
    int value;
    CHECK(echo(1, 7) == 1 && echo(2, MPI_ANY_TAG) == 2);
    for (int has_arrived = 0; has_arrived < 2; has_arrived++) {
        MPI_Send(&(int){3}, 1, MPI_INT, rank, 7, WORLD);
        for (int found = !has_arrived; !found;)
            MPI_Iprobe(rank, 7, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(echo(4, 7) == 3);
        MPI_Recv(&value, 1, MPI_INT, rank, 7, WORLD, MPI_STATUS_IGNORE);
        CHECK(value == 4);
    }
    MPI_Irecv(&value, 1, MPI_INT, rank, 7, WORLD, &request);
    MPI_Send(&(int){5}, 1, MPI_INT, rank, 7, WORLD);
    CHECK(echo(6, 7) == 6);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value == 5);
    CHECK_ERROR(
        MPI_Sendrecv(out, 2, MPI_INT, rank, 7, in, 1, MPI_INT, rank, 7, WORLD, MPI_STATUS_IGNORE),
        MPI_ERR_TRUNCATE);
}

static void test_a_claimed_message_fails_on_its_communicator(void)
{
    MPI_Message message;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Send(out, 2, MPI_INT, right, 8, WORLD);
    MPI_Mprobe(left, 8, WORLD, &message, MPI_STATUS_IGNORE);
    CHECK_ERROR(MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(message == MPI_MESSAGE_NULL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static void test_proc_null(void)
{
    MPI_Status status;
    MPI_Message message;
    CHECK(MPI_Ssend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD) == MPI_SUCCESS);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(in, 1, MPI_INT, &message, &status);
    CHECK(message == MPI_MESSAGE_NULL && status.MPI_SOURCE == MPI_PROC_NULL);
    CHECK(status.MPI_TAG == MPI_ANY_TAG && count_in(&status) == 0);
}

static void test_buffer_is_a_limit(void)
{
    static char buffer[100];
    void *address;
    int size;
    CHECK_ERROR(MPI_Bsend(out, 1, MPI_INT, right, 0, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_attach(buffer, sizeof buffer);
    CHECK_ERROR(MPI_Buffer_attach(buffer, sizeof buffer), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Bsend(out, 26, MPI_INT, right, 0, WORLD), MPI_ERR_BUFFER);
    MPI_Buffer_detach(&address, &size);
    CHECK(address == buffer && size == sizeof buffer);
}

static int query(void *calls, MPI_Status *status)
{
    *(int *)calls += 1;
    status->MPI_TAG = 7;
    return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int release(void *calls)
{
    *(int *)calls += 10;
    return MPI_SUCCESS;
}

static int cancel(void *calls, int complete)
{
    *(int *)calls += complete ? 1000 : 100;
    return MPI_SUCCESS;
}

static void test_generalized_request(void)
{
    MPI_Request request;
    MPI_Status status;
    int calls = 0, flag;
    MPI_Grequest_start(query, release, cancel, &calls, &request);
    MPI_Test(&request, &flag, &status);
    MPI_Cancel(&request);
    CHECK(!flag && calls == 100);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    CHECK(calls == 111 && status.MPI_TAG == 7 && count_in(&status) == 3);
}

/* Rank 1 answers rank 0 until that has heard from rank 2, who speaks once, and late. */
static void test_a_busy_sender_hides_no_other_from_wildcards(void)
{
    enum { TAG = 77, ROUNDS_ALONE = 100 };
    if (size_of(WORLD) < 3)
        return;
    int goes_on = 1;
    if (rank == 0) {
        for (int round = 0; goes_on; round++) {
            if (round == ROUNDS_ALONE)
                MPI_Send(&goes_on, 1, MPI_INT, 2, TAG, WORLD);
            MPI_Send(&goes_on, 1, MPI_INT, 1, TAG, WORLD);
            int sender;
            do {
                MPI_Status status;
                MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, TAG, WORLD, &status);
                CHECK(sender == status.MPI_SOURCE);
                goes_on &= sender == 1;
            } while (sender != 1);
        }
        MPI_Send(&goes_on, 1, MPI_INT, 1, TAG, WORLD);
    } else if (rank <= 2) {
        do {
            MPI_Recv(&goes_on, 1, MPI_INT, MPI_ANY_SOURCE, TAG, WORLD, MPI_STATUS_IGNORE);
            if (goes_on)
                MPI_Send(&rank, 1, MPI_INT, 0, TAG, WORLD);
        } while (goes_on && rank == 1);
    }
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    rank = rank_in(WORLD);
    left = (rank + size_of(WORLD) - 1) % size_of(WORLD);
    right = (rank + 1) % size_of(WORLD);
    out = checked_alloc(LARGE * sizeof *out);
    in = checked_alloc((LARGE + 1) * sizeof *in);

    test_buffer_is_a_limit();
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        test_blocking_modes(counts[i]);
        test_persistent_modes(counts[i]);
        test_sendrecv(counts[i]);
        test_truncation_spares_what_lies_beyond(counts[i]);
        test_synchronous_send_waits_and_can_be_cancelled(counts[i]);
        test_freed_send_still_arrives(counts[i]);
    }
    test_any_and_some();
    test_any_of_many();
    test_request_twice_in_an_array();
    test_sendrecv_with_oneself_keeps_the_order();
    test_a_claimed_message_fails_on_its_communicator();
    test_a_busy_sender_hides_no_other_from_wildcards();
    test_proc_null();
    test_generalized_request();
    free(out);
    free(in);
    return MPI_Finalize();
}
