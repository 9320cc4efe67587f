/* Puts packets into a circuit's log, and writes the log to its links. */
#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/memcheck.h"
#include "transport/tcp/alarm.h"
#include "transport/tcp/circuit.h"

enum {
    MERGED_BYTES = 180 * 1024,  /* nearly three of the kernel's segments */
    LONGEST_MERGED = 48 * 1024, /* payload; more is better written before it is copied */
    /* A payload this large is written from where it lies. Any copy is made while it travels. */
    LENT_BYTES = 8 * 1024,
    /* Beyond this, packets wait in the engine, where a small one can overtake bulk data. */
    UNWRITTEN_BYTES = PLAIT_TCP_LENT_PAYLOAD,
    /* A receipt rides along once it frees this much. */
    RIDING_RECEIPT_BYTES = 16 * 1024,
    /* Unhurried packets wait while this much bulk data comes in. */
    PATIENT_BYTES = 4 * PLAIT_TCP_PAYLOAD,
    /* The kernel is spared copying one this large, for which it takes a few more calls. */
    PIPED_BYTES = 32 * 1024,
    /* So is Plait's own copy of a message this large, although that must then be made first. */
    PIPED_COPY_BYTES = 96 * 1024,
    /* From Zen 5 on the kernel copies so fast that only a message this large gains, which outgrows
     * a core's cache. There a piped copy takes up to twice as long. */
    UNCACHED_BYTES = 768 * 1024,
    CORKED_BYTES = 128 * 1024,
    VECTORS = 64,
};

static void set_preface(struct plait_circuit *circuit, enum plait_control_kind kind,
                        uint64_t number)
{
    circuit->preface = plait_control_of(kind, circuit->received, number);
    circuit->preface_left = sizeof circuit->preface;
    circuit->receipted = circuit->received;
    circuit->kept = 0;
    circuit->receipt_is_due = false;
}

/* False if there is nothing to write. */
static bool begin_turn(struct plait_circuit *circuit)
{
    struct plait_log *log = &circuit->log;
    bool has_records = log->written < log->end;
    bool can_wait = log->written >= circuit->hurried_end && plait_input_expects_bulk(circuit) &&
                    circuit->received < circuit->due_at;
    if ((!has_records || can_wait) && !circuit->receipt_is_due)
        return false;
    uint64_t end =
        has_records && plait_rails_are_open(circuit) ? plait_log_block_end(log) : log->end;

    if (circuit->next_writing) {
        circuit->writing = circuit->next_writing;
        circuit->next_writing = NULL;
    } else {
        struct plait_link *link = circuit->writing;
        unsigned number = plait_rails_choose(circuit, end - log->written, &link);
        if (link != circuit->writing) {
            circuit->next_writing = link;
            set_preface(circuit, PLAIT_CONTROL_SWITCH, number);
            return true;
        }
    }
    circuit->turn_end = end;
    if (circuit->receipt_is_due || circuit->kept >= RIDING_RECEIPT_BYTES)
        set_preface(circuit, PLAIT_CONTROL_RECEIPT, 0);
    return true;
}

PLAIT_ALWAYS_INLINE ssize_t write_vectors(int fd, struct iovec *vectors, int count)
{
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = (size_t)count};
    plait_memcheck_pause();
    ssize_t size = count == 1 ? send(fd, vectors->iov_base, vectors->iov_len, MSG_NOSIGNAL)
                              : sendmsg(fd, &message, MSG_NOSIGNAL);
    plait_memcheck_resume();
    return size;
}

/* Returns as send() does. */
PLAIT_ALWAYS_INLINE ssize_t write_next_bytes(struct plait_circuit *circuit)
{
    struct plait_log *log = &circuit->log;
    struct iovec vectors[VECTORS], *preface = vectors, *records = vectors + 1;
    *preface = (struct iovec){(char *)(&circuit->preface + 1) - circuit->preface_left,
                              circuit->preface_left};
    uint64_t piped_end = plait_min(circuit->piped_end, circuit->turn_end);
    bool is_piped = log->written < piped_end;
    int count =
        plait_log_gather(log, is_piped ? piped_end : circuit->turn_end, records, VECTORS - 1);
    for (int i = 0; i < count; i++)
        plait_memcheck_vet(records[i].iov_base, records[i].iov_len);
    int fd = circuit->writing->fd;
    if (is_piped && plait_splice_load(circuit, *preface, records, count))
        return plait_splice_write(fd, preface->iov_len + (circuit->turn_end - log->written));
    return preface->iov_len > 0 ? write_vectors(fd, preface, 1 + count)
                                : write_vectors(fd, records, count);
}

static void write_some(struct plait_circuit *circuit)
{
    ssize_t size = write_next_bytes(circuit);
    circuit->has_written = true;
    if (size >= 0) {
        size_t of_preface = plait_min((size_t)size, circuit->preface_left);
        circuit->preface_left -= of_preface;
        circuit->log.written += (size_t)size - of_preface;
    } else if (errno == EAGAIN) {
        circuit->is_blocked = true;
        plait_count_up(&plait_tcp.blocked_count, 1);
    } else if (errno == EFAULT) {
        plait_die("a send's buffer is not readable memory");
    } else {
        circuit->is_broken = true;
        plait_circuit_wake(circuit);
    }
}

/* A pipe passes on 64 KB at a time, which is a little more than a segment. Each ACK that came in
 * between would send the few bytes that are over as a segment of their own. */
static bool wants_cork(const struct plait_circuit *circuit)
{
    return plait_min(circuit->piped_end, circuit->turn_end) >= circuit->log.written + CORKED_BYTES;
}

static bool can_write(const struct plait_circuit *circuit)
{
    return circuit->writing && !circuit->is_blocked && !circuit->is_broken;
}

static bool is_in_turn(const struct plait_circuit *circuit)
{
    return circuit->preface_left > 0 || circuit->log.written < circuit->turn_end;
}

void plait_output_flush(struct plait_circuit *circuit)
{
    while (can_write(circuit) && (is_in_turn(circuit) || begin_turn(circuit))) {
        bool is_corked = wants_cork(circuit);
        if (is_corked)
            plait_connection_cork(circuit->writing->fd, true);
        do
            write_some(circuit);
        while (can_write(circuit) && is_in_turn(circuit));
        if (is_corked)
            plait_connection_cork(circuit->writing->fd, false);
    }
}

void plait_output_unblock(struct plait_circuit *circuit)
{
    if (circuit->is_blocked)
        plait_count_down(&plait_tcp.blocked_count, 1);
    circuit->is_blocked = false;
}

/* A piece of a message does not wait for the next, so that the receiver can start on it. */
static bool is_merged(struct plait_circuit *circuit, const struct plait_packet *packet)
{
    struct plait_merging *merging = &plait_tcp.merging;
    bool may_wait = plait_tcp_is_shared()
                        ? plait_tcp_hold_concurrently(circuit)
                        : plait_merging_is_rapid(merging, &circuit->streak) ||
                              plait_merging_send(merging, &circuit->streak, plait_nanoseconds());
    return may_wait && circuit->log.end - circuit->log.written < MERGED_BYTES &&
           (packet->size < LENT_BYTES ||
            (packet->size == packet->span->size && packet->size <= LONGEST_MERGED));
}

/* Lent payloads come in numbers, and a flush follows them. One call for all saves the short
 * segment that would end each. */
PLAIT_ALWAYS_INLINE void dispatch(struct plait_circuit *circuit, const struct plait_packet *packet,
                                  bool is_lasting)
{
    struct plait_merging *merging =
        plait_tcp_is_shared() ? plait_tcp_own_merging() : &plait_tcp.merging;
    circuit->hurried_end = circuit->log.end;
    if (plait_unlikely(!circuit->main)) {
        plait_session_seek(circuit);
    } else if (!packet->urgent && is_lasting) {
        plait_circuit_wake(circuit);
    } else if (!packet->urgent && !plait_tcp_is_shared() && plait_merging_sends_at_once(merging)) {
        plait_output_flush(circuit);
        plait_merging_send(merging, &circuit->streak, plait_nanoseconds());
    } else if (!packet->urgent && is_merged(circuit, packet)) {
        plait_circuit_wake(circuit);
        if (!plait_merging_expects_pause(merging))
            plait_alarm_hasten();
    } else {
        plait_output_flush(circuit);
        plait_merging_wrote(merging, plait_nanoseconds());
    }
    if (circuit->is_busy)
        plait_watcher_note_work();
}

size_t plait_tcp_lending_limit(int process)
{
    const struct plait_circuit *circuit = plait_circuit_if_any(process);
    return circuit && plait_rails_are_open(circuit) ? PLAIT_TCP_PAYLOAD : PLAIT_TCP_LENT_PAYLOAD;
}

/* Written from the program's buffer, and not copied. */
static void log_lasting(struct plait_circuit *circuit, const struct plait_packet *packet,
                        struct plait_record record)
{
    struct plait_log *log = &circuit->log;
    record.is_lasting = true;
    plait_log_begin(log, &record, packet->header, 0);
    plait_log_lend(log, packet->span->base + packet->position, packet->size);
    /* In an exchange the same pages are written again at once. That is slow if another core has
     * read them, as over loopback or between containers. */
    if (packet->size >= PIPED_BYTES && !packet->in_exchange &&
        (packet->span->size >= UNCACHED_BYTES || !plait_cpu_is_late_amd()))
        circuit->piped_end = log->end;
    dispatch(circuit, packet, true);
}

static void log_copy(struct plait_circuit *circuit, const struct plait_packet *packet,
                     struct plait_record record, bool may_lend)
{
    struct plait_log *log = &circuit->log;
    char *payload = plait_log_begin(log, &record, packet->header, packet->size);
    bool is_piped = packet->size >= PIPED_BYTES && packet->span->size >= PIPED_COPY_BYTES &&
                    !plait_cpu_is_late_amd();
    bool is_sent_first = may_lend && !is_piped;
    if (is_sent_first) {
        plait_log_lend(log, packet->span->base + packet->position, packet->size);
        dispatch(circuit, packet, false);
    }
    if (is_piped) /* a device or another core will read it, but never this one */
        plait_span_pack_past_cache(packet->span, packet->position, payload, packet->size);
    else if (packet->size > 0)
        plait_span_pack(packet->span, packet->position, payload, packet->size);
    plait_log_commit(log, packet->size);
    if (is_piped)
        circuit->piped_end = log->end;
    if (is_sent_first || (packet->unhurried && circuit->main))
        return;
    if (plait_unlikely(plait_reply_is_expected(circuit, packet)))
        plait_reply_send(circuit);
    else
        dispatch(circuit, packet, false);
}

bool plait_tcp_send(int process, const struct plait_packet *packet)
{
    if (plait_tcp_is_shared() && !plait_tcp_can_send_concurrently(process))
        return false;
    struct plait_circuit *circuit = plait_circuit_of(process);
    struct plait_log *log = &circuit->log;
    if (plait_unlikely(plait_circuit_is_over(circuit)))
        return true;
    if (log->end - log->written >= UNWRITTEN_BYTES && !packet->insistent)
        return false;

    if (plait_unlikely(plait_reply_is_open()))
        plait_reply_close(circuit);
    if (log->written == log->end)
        circuit->due_at = circuit->received + PATIENT_BYTES;
    struct plait_record record = {.handler = (uint8_t)packet->handler,
                                  .header_size = (uint8_t)packet->header_size,
                                  .is_packed = packet->size >= LENT_BYTES && packet->span->layout,
                                  .size = (uint32_t)packet->size};
    bool may_lend = packet->size >= LENT_BYTES && !record.is_packed;
    if (may_lend && packet->lasting)
        log_lasting(circuit, packet, record);
    else
        log_copy(circuit, packet, record, may_lend);
    return true;
}

void plait_output_say_goodbye(struct plait_circuit *circuit)
{
    struct plait_control goodbye = plait_control_of(PLAIT_CONTROL_GOODBYE, circuit->received, 0);
    plait_log_begin(&circuit->log, &goodbye.record, &goodbye.received, 0);
    plait_log_commit(&circuit->log, 0);
    circuit->hurried_end = circuit->log.end;
    plait_circuit_wake(circuit);
}
