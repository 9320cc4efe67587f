/* connection.h - one TCP connection: how it is set up, and what the kernel knows of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No delay for small writes, and ETIMEDOUT once an idle one's path has been dead for 20 seconds. */
void plait_connection_prepare(int fd);

/* For a socket that is not yet connected, or that listens. It holds in both directions. */
void plait_connection_shorten_packets(int fd);

/* While it is corked only full segments leave. Uncorking sends the rest. */
void plait_connection_cork(int fd, bool is_corked);

enum plait_health {
    PLAIT_DELIVERED, /* all that was written has reached the other host */
    PLAIT_IN_FLIGHT, /* which includes waiting for a process that does not read */
    PLAIT_SILENT,    /* the other host has not answered for seconds: close it and dial again */
};

/* Ask about once a second after writing: the kernel would take a quarter of an hour to give up. */
enum plait_health plait_connection_health(int fd);

struct plait_flow {
    uint64_t queued, delivered; /* bytes */
    uint64_t rate;              /* bytes a second, lately */
    uint64_t busy;              /* microseconds so far in which the path held data up */
};

struct plait_flow plait_connection_flow(int fd);

/* Receive more of a message of `size` bytes, of which `*done` are there. Returns 0 once it is
 * whole, EAGAIN before, or another errno value; ECONNRESET if the other end has closed. */
int plait_connection_receive(int fd, void *message, size_t size, size_t *done);

/* Send a message so short that a new connection has room for it. Returns 0 or an errno value. */
int plait_connection_greet(int fd, const void *message, size_t size);

/* Close a connection, even if a forked child holds it too. */
void plait_connection_close(int fd);
