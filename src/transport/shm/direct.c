/* Reading and writing another process's memory through the kernel, where that is allowed. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memcheck.h"
#include "base/memory.h"
#include "transport/shm/shm.h"

enum access { UNTRIED, ALLOWED, FORBIDDEN };

static uint64_t cookie;
static unsigned char *access_to;

void plait_direct_start(int launcher_pid)
{
    /* Yama lets only ancestors read a process, unless it names one whose descendants may. */
    if (launcher_pid > 0)
        prctl(PR_SET_PTRACER, launcher_pid, 0, 0, 0);

    cookie = plait_nanoseconds() << 16 | (uint64_t)plait_segment.self;
    struct plait_mailbox *mailbox = plait_mailbox_of(plait_segment.self);
    mailbox->pid = getpid();
    mailbox->cookie = cookie;
    mailbox->cookie_address = (uintptr_t)&cookie;
    access_to = plait_alloc_zeroed((size_t)plait_segment.job_size, sizeof *access_to);
}

void plait_direct_stop(void)
{
    free(access_to);
    access_to = NULL;
}

static bool read_from(int pid, void *to, uint64_t address, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool has_access(int process)
{
    if (!plait_segment_holds(process))
        return false;
    const struct plait_mailbox *mailbox = plait_mailbox_of(process);
    if (access_to[process] == UNTRIED) {
        uint64_t found;
        bool is_peer = read_from(mailbox->pid, &found, mailbox->cookie_address, sizeof found) &&
                       found == mailbox->cookie;
        access_to[process] = is_peer ? ALLOWED : FORBIDDEN;
    }
    return access_to[process] == ALLOWED;
}

bool plait_transport_read(int process, void *to, uint64_t address, size_t size)
{
    return has_access(process) && read_from(plait_mailbox_of(process)->pid, to, address, size);
}

bool plait_transport_write(int process, uint64_t address, const void *from, size_t size)
{
    if (!has_access(process))
        return false;
    struct iovec local = {(void *)from, size}, remote = {(void *)(uintptr_t)address, size};
    plait_memcheck_vet(from, size);
    plait_memcheck_pause();
    ssize_t written = process_vm_writev(plait_mailbox_of(process)->pid, &local, 1, &remote, 1, 0);
    plait_memcheck_resume();
    return written == (ssize_t)size;
}

/* The kernel pins each page that it reads. What that costs beside a copy varies widely. */
static PLAIT_COLD bool time_reads(void)
{
    enum { SIZE = 64 * 1024, TRIES = 4, MOST_COPIES = 5 };
    char *from = plait_alloc_zeroed(2, SIZE), *to = from + SIZE;
    uint64_t read_time = UINT64_MAX, copy_time = UINT64_MAX;
    bool is_allowed = true;
    plait_copy_vectors(from, to, SIZE);
    for (int i = 0; i < TRIES && is_allowed; i++) {
        uint64_t start = plait_nanoseconds();
        is_allowed =
            read_from(plait_mailbox_of(plait_segment.self)->pid, to, (uintptr_t)from, SIZE);
        uint64_t middle = plait_nanoseconds();
        plait_copy_vectors(to, from, SIZE);
        copy_time = plait_min(copy_time, plait_nanoseconds() - middle);
        read_time = plait_min(read_time, middle - start);
    }
    free(from);
    return !is_allowed || read_time > MOST_COPIES * copy_time;
}

bool plait_transport_reads_slowly(void)
{
    static _Atomic enum { UNTIMED, QUICK, SLOW } pace;
    if (plait_unlikely(pace == UNTIMED))
        pace = time_reads() ? SLOW : QUICK;
    return pace == SLOW;
}

uint64_t plait_transport_open_claim(void)
{
    static _Atomic uint64_t opened;
    uint64_t none = 0, claim = ++opened;
    _Atomic uint64_t *open = &plait_mailbox_of(plait_segment.self)->claim;
    return atomic_compare_exchange_strong(open, &none, claim) ? claim : 0;
}

bool plait_transport_take_claim(int process, uint64_t claim)
{
    return atomic_compare_exchange_strong(&plait_mailbox_of(process)->claim, &claim, 0);
}
