#include "transport/fabric/memcheck.h"

#include "base/compiler.h"
#include "base/memcheck.h"
#include "layout/gpu/gpu.h"

static const struct plait_adapter *real;

static int resumed(int outcome)
{
    plait_memcheck_resume();
    return outcome;
}

static int inject(struct plait_endpoint *endpoint, struct plait_remote *remote, const void *bytes,
                  size_t size)
{
    plait_memcheck_pause();
    return resumed(real->inject(endpoint, remote, bytes, size));
}

static int start_send(struct plait_endpoint *endpoint, struct plait_remote *remote,
                      struct plait_work *work)
{
    plait_memcheck_pause();
    return resumed(real->send(endpoint, remote, work));
}

static int start_move(struct plait_endpoint *endpoint, struct plait_remote *remote,
                      struct plait_work *work)
{
    if (!plait_gpu_driver_is_loaded())
        plait_memcheck_vet(work->bytes, work->size);
    plait_memcheck_pause();
    return resumed(real->move(endpoint, remote, work));
}

/* A library may send during a poll. */
static int poll_endpoint(struct plait_endpoint *endpoint, struct plait_list *done)
{
    plait_memcheck_pause();
    int failure = resumed(real->poll(endpoint, done));
    plait_list_for_each(link, done) {
        const struct plait_work *work = PLAIT_CONTAINER_OF(link, struct plait_work, link);
        if (!work->failure && !work->writes)
            plait_memcheck_define(work->bytes, work->size);
    }
    return failure;
}

static void look(struct plait_endpoint *endpoint)
{
    plait_memcheck_pause();
    real->look(endpoint);
    plait_memcheck_resume();
}

static bool arm(struct plait_endpoint *endpoint)
{
    plait_memcheck_pause();
    return resumed(real->arm(endpoint));
}

const struct plait_adapter *plait_adapter_for_memcheck(const struct plait_adapter *adapter)
{
    static struct plait_adapter wrapped;
    if (!adapter || !plait_memcheck_ask(PLAIT_MEMCHECK_IS_THERE, 0, 0))
        return adapter;
    real = adapter;
    wrapped = *adapter;
    wrapped.inject = inject;
    wrapped.send = start_send;
    wrapped.move = start_move;
    wrapped.poll = poll_endpoint;
    wrapped.look = look;
    wrapped.arm = arm;
    return &wrapped;
}
