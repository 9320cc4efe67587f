/* tcp.h - the TCP transport, as transport.c sees it. */
#pragma once

#include "transport/transport.h"

/* Large enough that a system call costs little beside the copy, and small enough to stripe. */
enum { PLAIT_TCP_PAYLOAD = 256 * 1024 };
/* Over one path, a payload that is not copied may be larger. Each read also costs an ACK. */
enum { PLAIT_TCP_LENT_PAYLOAD = 8 * PLAIT_TCP_PAYLOAD };

/* Listen, and start the thread that watches the sockets. Processes of one host pass different
 * `turn`s. */
int plait_tcp_start(int turn);

/* Tell the job's other ranks where this one listens, and wait until all have done so. */
int plait_tcp_publish(void);

/* End the thread; and then, wait until all that was sent has been received, and close. */
void plait_watcher_stop(void);
void plait_tcp_stop(void);

/* Take the thread off the descriptors: when there is work that none of them will announce, and
 * when a poll has found something, which shows that the program serves them itself. */
void plait_watcher_alert(void);
void plait_watcher_note_arrival(void);

/* The networks are being polled, so the thread need not look in. */
void plait_watcher_note_poll(uint64_t now);

/* Whether this poll may be the last before someone waits on the descriptor. */
bool plait_watcher_is_needed(void);

/* Readable when a poll is due. */
int plait_tcp_descriptor(void);

/* The program is about to sleep on its doorbell, which must be rung when a packet comes. */
void plait_tcp_before_sleep(void);

/* As the calls of transport.h with these names. */
bool plait_tcp_send(int process, const struct plait_packet *packet);
size_t plait_tcp_lending_limit(int process);
void plait_tcp_flush(void);
bool plait_tcp_poll(plait_packet_handler *const *handlers);
void plait_tcp_poll_concurrently(struct plait_effort *effort); /* unless a fabric is up */
void plait_tcp_card(char *text, size_t capacity);
int plait_tcp_add(const char *text, int *process);
void plait_tcp_rely_on(int process, bool relied_on);
const char *plait_tcp_loss(int process);

/* Watch for the process's next packet for up to so many looks, and leave it to the next poll. */
void plait_tcp_linger(int process, unsigned looks);

/* The two halves of plait_transport_forget(). */
bool plait_tcp_may_forget(int process);
void plait_tcp_forget(int process);
