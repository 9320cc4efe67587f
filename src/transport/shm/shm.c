#include "transport/shm/shm.h"

int plait_shm_start(const struct plait_job *job)
{
    int error = plait_segment_attach(job);
    if (error)
        return error;
    plait_direct_start(job->launcher_pid);
    plait_reader_start();
    plait_writer_start();
    return 0;
}

void plait_shm_stop(void)
{
    plait_writer_stop();
    plait_direct_stop();
    plait_shared_stop();
    plait_segment_detach();
}

/* They go through its inbox. */
bool plait_transport_has_read_own_packets(void)
{
    struct plait_ring *inbox = plait_inbox_of(plait_mailbox_of(plait_segment.self));
    struct plait_ring_position reserved = inbox->reserved, read = inbox->read;
    return reserved.slots == read.slots;
}
