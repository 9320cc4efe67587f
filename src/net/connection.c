#include "net/connection.h"

#include <errno.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 /* from Linux 6.15 on */
#endif

enum {
    IDLE_SECONDS = 10,
    PROBE_SECONDS = 2,
    PROBES = 4,
    /* A lost packet or two is congestion. This many tries in a row take over a second. */
    UNANSWERED_TRIES = 3,
    SILENT_MILLISECONDS = 3000,
    SHORT_SEGMENT = 1220, /* fills the least MTU that IPv6 allows */
};

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* BBR spaces packets out at the rate that it has last seen. Messages come in bursts, which that
 * holds up. Any other choice is the site's own, and Reno is the one that every user may have. */
static void avoid_pacing(int fd)
{
    static const char paced[] = "bbr", plain[] = "reno";
    char name[16] = "";
    getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &(socklen_t){sizeof name - 1});
    if (strncmp(name, paced, strlen(paced)) == 0)
        setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, plain, strlen(plain));
}

/* Not TCP_USER_TIMEOUT: it would end the connection to a stopped process whose window is full. */
void plait_connection_prepare(int fd)
{
    avoid_pacing(fd);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, IDLE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    /* Else the probes of a full window grow two minutes apart. */
    set_option(fd, IPPROTO_TCP, TCP_RTO_MAX_MS, 2 * PROBE_SECONDS * 1000);
}

void plait_connection_shorten_packets(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_MAXSEG, SHORT_SEGMENT);
}

void plait_connection_cork(int fd, bool is_corked)
{
    set_option(fd, IPPROTO_TCP, TCP_CORK, is_corked);
}

static struct tcp_info inspect(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info;
}

enum plait_health plait_connection_health(int fd)
{
    struct tcp_info info = inspect(fd);
    if (info.tcpi_unacked == 0 && info.tcpi_notsent_bytes == 0)
        return PLAIT_DELIVERED;
    bool unanswered =
        info.tcpi_retransmits >= UNANSWERED_TRIES || info.tcpi_probes >= UNANSWERED_TRIES;
    /* An interface that has lost its carrier refuses packets, which then count as no try. */
    bool refused = info.tcpi_unacked == 0 && info.tcpi_snd_wnd >= info.tcpi_snd_mss &&
                   info.tcpi_probes > 0 && info.tcpi_last_data_sent >= SILENT_MILLISECONDS;
    return (unanswered || refused) && info.tcpi_last_ack_recv >= SILENT_MILLISECONDS
               ? PLAIT_SILENT
               : PLAIT_IN_FLIGHT;
}

struct plait_flow plait_connection_flow(int fd)
{
    struct tcp_info info = inspect(fd);
    return (struct plait_flow){
        .queued = info.tcpi_notsent_bytes + (uint64_t)info.tcpi_unacked * info.tcpi_snd_mss,
        .delivered = info.tcpi_bytes_acked,
        .rate = info.tcpi_delivery_rate,
        .busy = info.tcpi_busy_time - info.tcpi_rwnd_limited,
    };
}

int plait_connection_receive(int fd, void *message, size_t size, size_t *done)
{
    ssize_t count = recv(fd, (char *)message + *done, size - *done, 0);
    if (count <= 0)
        return count < 0 ? errno : ECONNRESET;
    *done += (size_t)count;
    return *done == size ? 0 : EAGAIN;
}

int plait_connection_greet(int fd, const void *message, size_t size)
{
    ssize_t count = send(fd, message, size, MSG_NOSIGNAL);
    if (count < 0)
        return errno;
    return (size_t)count == size ? 0 : ENOBUFS;
}

void plait_connection_close(int fd)
{
    shutdown(fd, SHUT_RDWR);
    close(fd);
}
