/* fabric.h - the RDMA transport, as transport.c and TCP see it. It runs on top of TCP, which
 * carries its notes, and the packets of every pair that cannot use it. */
#pragma once

#include <stdatomic.h>

#include "net/rdma.h"
#include "transport/transport.h"

enum { PLAIT_FABRIC_PAYLOAD = 64 * 1024, PLAIT_FABRIC_NOTE = 255 /* a packet's handler */ };

/* What the network's thread minds beside the sockets. */
struct plait_fabric_watch {
    int rail_count; /* 0 without a fabric */
    int fds[PLAIT_RDMA_RAILS];
    _Atomic bool has_work;       /* that no descriptor will announce */
    _Atomic bool is_standing_in; /* so a poll that finds nothing must arm the descriptors */
};

extern struct plait_fabric_watch plait_fabric_watch;

static inline bool plait_fabric_is_up(void)
{
    return plait_fabric_watch.rail_count > 0;
}

/* Whether PLAIT_TRANSPORTS allows a fabric. */
bool plait_fabric_is_allowed(void);

/* Open the devices, if there are any, before TCP starts; and once it has, tell the user if they
 * failed. Ends the job if they did, and TCP may not take their place. `turn` is as for TCP. */
void plait_fabric_start(int turn);
void plait_fabric_report(void);

/* Wait until all that was sent has been received, and close. After the network's thread has ended,
 * and before TCP stops. */
void plait_fabric_stop(void);

/* As the calls of transport.h, while it is up. Sending and polling use TCP where needed. */
bool plait_fabric_send(int process, const struct plait_packet *packet);
void plait_fabric_flush(void);
bool plait_fabric_poll(plait_packet_handler *const *handlers);

/* Whether the process's next packet can be awaited by so many looks, with no poll between. */
bool plait_fabric_allows_looks(int process, unsigned looks);

/* The module's name, or NULL if packets for the process go over TCP for good. */
const char *plait_fabric_way(int process);

/* A process that was never reached is getting another try. */
void plait_fabric_meet_afresh(int process);

/* For a process that has gone, even if the fabric is not up. False while it has work under way. */
bool plait_fabric_forget(int process);

/* Have the descriptors announce the next arrival. False if a poll is due now. */
bool plait_fabric_arm(void);

/* Take a note, even if the fabric is not up. Without `handlers` the packets in it are dropped. */
void plait_fabric_on_note(const struct plait_delivery *note, plait_packet_handler *const *handlers);
