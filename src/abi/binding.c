#include "abi/binding.h"

#include <pthread.h>

#include "mpi/request/completion.h"

static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

bool abi_enter_start(void)
{
    pthread_mutex_lock(&turn);
    bool keeps_turn = !plait_threaded;
    if (!keeps_turn)
        pthread_mutex_unlock(&turn);
    plait_enter();
    return keeps_turn;
}

void abi_leave_start(bool took_turn)
{
    plait_leave();
    if (took_turn)
        pthread_mutex_unlock(&turn);
}

int abi_raise(struct plait_comm *comm, int error, const char *call)
{
    plait_guard_exclude();
    return abi_error_out(plait_raise(comm, error, call));
}

int abi_raise_for_request(int error, const char *call)
{
    struct plait_comm *comm = plait_request_take_failed_comm();
    int code = abi_raise(comm, error, call);
    if (comm)
        plait_comm_release(comm);
    return code;
}

int abi_unsupported(MPI_Comm comm, const char *call)
{
    plait_enter();
    int error = plait_fail(PLAIT_ERR_UNSUPPORTED_OPERATION,
                           "Plait " PLAIT_VERSION " does not implement this call");
    int code = abi_raise(plait_running ? abi_find(&abi_comms, (uintptr_t)comm) : NULL, error, call);
    plait_leave();
    return code;
}

int abi_leave_by_detour(uint32_t call, int error)
{
    plait_trail_note(call | PLAIT_CALL_LEFT);
    plait_leave();
    return error;
}
