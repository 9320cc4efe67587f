#include "mpi/process/runtime.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/variables.h"
#include "engine/guard.h"
#include "engine/progress.h"
#include "mpi/active/active.h"
#include "mpi/attribute/attribute.h"
#include "mpi/coll/audit.h"
#include "mpi/coll/coll.h"
#include "mpi/comm/lifetime.h"
#include "mpi/comm/settle.h"
#include "mpi/comm/ties.h"
#include "mpi/datatype/datatype.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/error/codes.h"
#include "mpi/error/errhandler.h"
#include "mpi/info/info.h"
#include "mpi/io/file.h"
#include "mpi/process/dialect.h"
#include "mpi/process/session.h"
#include "mpi/profile/profile.h"
#include "mpi/pt2pt/buffered.h"
#include "mpi/pt2pt/pt2pt.h"
#include "mpi/request/request.h"
#include "mpi/rma/rma.h"
#include "mpi/watch/keeper.h"
#include "mpi/watch/witness.h"

bool plait_running, plait_takes_any_call;
struct plait_job plait_this_job;

struct plait_dialect plait_dialect = {
    .any_source = PLAIT_ANY_SOURCE,
    .proc_null = PLAIT_PROC_NULL,
    .last_code = PLAIT_ERR_LASTCODE,
    .max_info_key = 256,
    .max_info_val = 1024,
    .win_flavors = {311, 312, 313, 314},
    .win_unified = 321,
};

static int users;
static pid_t up_in; /* the process that started the runtime, or 0; a fork has only a copy */

static void end_job(const char *cause)
{
    plait_boot_abort(1, "MPI cannot go on", cause, NULL);
}

/* glibc hands the top of its heap back to the kernel once 128 KB are free there, until the process
 * has freed a larger block. A program that allocates for each message, as Python and Fortran do,
 * would so fault in every page of each. */
static void calm_heap(void)
{
    void *volatile block = malloc(1024 * 1024);
    free(block);
}

static int start(void)
{
    int error = plait_settings_check();
    if (!error)
        error = plait_boot_join(&plait_this_job);
    if (error)
        return error;
    if (plait_this_job.rank == 0)
        plait_strays_mention();
    plait_on_death(end_job);
    plait_witness_prepare(&plait_this_job);
    error = plait_engine_start(&plait_this_job);
    if (error)
        return error;
    plait_datatypes_start();
    plait_comms_start();
    plait_audit_start();
    plait_witness_start();
    calm_heap();
    up_in = getpid();
    error = plait_dynamic_start();
    if (!error)
        plait_profile_open();
    return error;
}

/* After the barrier no rank starts a message, and after the reduction none needs another.
 * MPI_COMM_WORLD will not do: some ranks may have left a collective on it that others skipped. */
static int quiesce(int *most_users)
{
    struct plait_comm *job = plait_comm_assemble_job();
    int error = plait_profile_barrier(job);
    if (!error) {
        plait_keeper_expect_all(false);
        plait_audit_all_leftovers();
        plait_pt2pt_finish();
        *most_users = users;
        error = plait_comm_agree_on_most(job, most_users);
    }
    plait_comm_release(job);
    return error;
}

static void stop(void)
{
    plait_am_stop();
    plait_profile_close();
    plait_dynamic_stop();
    plait_ties_settle();
    plait_wins_stop();
    plait_requests_stop();
    plait_files_stop();
    plait_coll_stop();
    plait_comms_stop();
    plait_ties_stop();
    plait_groups_stop();
    plait_datatypes_stop();
    plait_keyvals_stop();
    plait_pool_clear(&plait_session_pool);
    up_in = 0;
    plait_engine_stop();
    plait_witness_stop();
    plait_gpu_stop();
    plait_boot_leave();
}

bool plait_runtime_is_up(void)
{
    return up_in != 0;
}

static void count_users(int change)
{
    users += change;
    plait_running = plait_takes_any_call = users > 0;
    plait_guard_set_detour(PLAIT_NOT_RUNNING, !plait_running);
}

int plait_runtime_acquire(void)
{
    int error = up_in ? PLAIT_SUCCESS : start();
    if (!error)
        count_users(1);
    return error;
}

void plait_runtime_release(void)
{
    if (users == 1)
        plait_buffer_flush(NULL, NULL);
    count_users(-1);
}

int plait_runtime_release_together(void)
{
    int most_users, error = quiesce(&most_users);
    if (error)
        return error;
    count_users(-1);
    if (most_users == 1 && !plait_running)
        stop();
    return PLAIT_SUCCESS;
}

/* These objects may be used without the runtime, and so last until the library is unloaded. */
__attribute__((destructor)) static void free_lasting_objects(void)
{
    if (plait_running || (up_in && up_in != getpid()))
        return;
    if (up_in) {
        plait_enter();
        stop();
        plait_leave();
    }
    plait_launches_finish();
    plait_settings_clear();
    plait_infos_clear();
    plait_error_codes_clear();
    plait_pool_clear(&plait_errhandler_pool);
}
