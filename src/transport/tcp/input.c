/* Reads a circuit's stream, and delivers its packets. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/memory.h"
#include "transport/tcp/circuit.h"

enum {
    LONGEST_HEAD = sizeof(struct plait_record) + PLAIT_PACKET_INLINE + PLAIT_GAP,
    /* What is read past the record at hand. A payload that is read so is copied twice. */
    READ_AHEAD = 128 * 1024,
    FIRST_READ_AHEAD = 10 * 1024,
    BULK_READ_AHEAD = 2 * LONGEST_HEAD,
    INTAKE_BYTES = LONGEST_HEAD + PLAIT_TCP_LENT_PAYLOAD + READ_AHEAD,
    PLACED_BYTES = 16 * 1024, /* the least that is worth reading into its place */
    LONE_BYTES = 48 * 1024,   /* and the least that is worth a call of its own for that */
    READS_PER_TURN = 4,
    /* A receipt goes on its own once it frees this much. */
    RECEIPT_BYTES = 512 * 1024,
};

/* A link holds a buffer only between the parts of a record, so most of the time one serves all.
 * Concurrent threads have a few, chosen by process. */
static char *spares[8];

/* Either may be NULL. */
static char *swap_spare(const struct plait_link *link, char *bytes)
{
    if (plait_unlikely(plait_concurrent))
        return __atomic_exchange_n(&spares[(size_t)link->circuit->process % PLAIT_COUNT_OF(spares)],
                                   bytes, __ATOMIC_ACQ_REL);
    char *spare = spares[0];
    spares[0] = bytes;
    return spare;
}

void plait_intake_clear(struct plait_link *link)
{
    char *surplus = link->intake.bytes ? swap_spare(link, link->intake.bytes) : NULL;
    if (plait_unlikely(surplus))
        free(surplus);
    link->intake = (struct plait_intake){0};
}

void plait_input_stop(void)
{
    for (size_t i = 0; i < PLAIT_COUNT_OF(spares); i++) {
        free(spares[i]);
        spares[i] = NULL;
    }
}

static bool is_sound(const struct plait_record *record)
{
    if (record->handler == 0)
        return plait_record_length(record) == sizeof(struct plait_control) && record->size == 0;
    return record->size <= PLAIT_TCP_LENT_PAYLOAD &&
           (plait_packet_is_sound(record->handler, record->header_size) ||
            plait_network_is_note(record->handler, record->header_size));
}

/* The record at the front, or NULL until all but its payload is there. */
static const struct plait_record *front(const struct plait_intake *intake)
{
    size_t held = intake->end - intake->begin;
    if (held < sizeof(struct plait_record))
        return NULL;
    const struct plait_record *record = (const void *)(intake->bytes + intake->begin);
    if (plait_unlikely(!is_sound(record)))
        plait_refuse_garbage();
    return held >= plait_record_head(record) ? record : NULL;
}

/* What a record takes of the buffer. A placed payload leaves just the word that it ends in. */
static size_t footprint(const struct plait_intake *intake, const struct plait_record *record)
{
    return plait_record_length(record) - (intake->is_placing ? record->size / 8 * 8 : 0);
}

static bool is_whole(const struct plait_intake *intake, const struct plait_record *record)
{
    return intake->end - intake->begin >= footprint(intake, record) &&
           (!intake->is_placing || intake->placed == record->size);
}

static struct plait_delivery delivery_of(const struct plait_link *link,
                                         const struct plait_record *record)
{
    const char *inside = (const char *)record + plait_record_head(record);
    return (struct plait_delivery){.process = link->circuit->process,
                                   .header = record + 1,
                                   .payload = link->intake.is_placing ? link->intake.place : inside,
                                   .size = record->size};
}

/* Have the rest of a large payload read straight to where the engine wants it. */
static void try_placing(struct plait_link *link, const struct plait_record *record)
{
    struct plait_intake *intake = &link->intake;
    size_t payload_at = intake->begin + plait_record_head(record), held = intake->end - payload_at;
    if (intake->is_placing || record->size < PLACED_BYTES || plait_tcp.is_stopping ||
        held >= record->size)
        return;
    struct plait_delivery packet = delivery_of(link, record);
    intake->place = plait_network_place(record->handler, &packet);
    if (!intake->place)
        return;
    memcpy(intake->place, intake->bytes + payload_at, held);
    intake->is_placing = true;
    intake->placed = held;
    intake->end = payload_at + record->size % 8;
}

bool plait_input_expects_bulk(const struct plait_circuit *circuit)
{
    return circuit->last_size >= PLACED_BYTES;
}

static bool is_best_read_alone(size_t size, bool is_packed)
{
    return size >= LONE_BYTES && !is_packed;
}

/* One record is likely to be as the one before. */
static size_t read_ahead(const struct plait_circuit *circuit, const struct plait_record *record)
{
    if (record)
        return is_best_read_alone(record->size, record->is_packed) ? BULK_READ_AHEAD : READ_AHEAD;
    if (is_best_read_alone(circuit->last_size, circuit->last_was_packed))
        return BULK_READ_AHEAD;
    return circuit->last_size > FIRST_READ_AHEAD / 2 ? READ_AHEAD : FIRST_READ_AHEAD;
}

/* Where the next bytes go. Returns how many vectors that takes. */
static int aim(struct plait_link *link, struct iovec vectors[2])
{
    struct plait_intake *intake = &link->intake;
    if (!intake->bytes) {
        char *spare = swap_spare(link, NULL);
        intake->bytes = spare ? spare : plait_alloc_aligned(PLAIT_ALIASING_PERIOD, INTAKE_BYTES);
    } else if (intake->begin > 0) {
        memmove(intake->bytes, intake->bytes + intake->begin, intake->end - intake->begin);
        intake->end -= intake->begin;
        intake->begin = 0;
    }
    const struct plait_record *record = front(intake);
    if (record)
        try_placing(link, record);

    int count = 0;
    size_t ahead = read_ahead(link->circuit, record);
    size_t end = record ? footprint(intake, record) : intake->end;
    if (record && intake->is_placing && intake->placed < record->size)
        vectors[count++] =
            (struct iovec){intake->place + intake->placed, record->size - intake->placed};
    vectors[count++] = (struct iovec){intake->bytes + intake->end, end + ahead - intake->end};
    return count;
}

/* False if nothing came. */
PLAIT_ALWAYS_INLINE bool read_some(struct plait_link *link)
{
    struct iovec vectors[2];
    int count = aim(link, vectors);
    size_t to_place = count == 2 ? vectors[0].iov_len : 0;
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = 2};
    ssize_t size = count == 1 ? recv(link->fd, vectors->iov_base, vectors->iov_len, 0)
                              : recvmsg(link->fd, &message, 0);
    if (size <= 0) {
        if (size < 0 && errno == EFAULT)
            plait_die("a receive's buffer is not writable memory");
        link->readable = false;
        link->circuit->is_broken |= size == 0 || errno != EAGAIN;
        return false;
    }
    link->readable = (size_t)size == to_place + vectors[count - 1].iov_len || link->hung_up;
    link->intake.placed += plait_min((size_t)size, to_place);
    link->intake.end += (size_t)size - plait_min((size_t)size, to_place);
    return true;
}

void plait_input_linger(struct plait_link *link, unsigned looks)
{
    struct plait_circuit *circuit = link->circuit;
    while (looks-- > 0 && !plait_tcp.has_lingered)
        plait_tcp.has_lingered = read_some(link) || circuit->is_broken;
    plait_circuit_wake(circuit);
}

static void obey(struct plait_circuit *circuit, const struct plait_control *control)
{
    plait_log_trim(&circuit->log, plait_min(control->received, circuit->log.written));
    if (control->record.control == PLAIT_CONTROL_SWITCH) {
        circuit->reading = control->number % PLAIT_MOST_LINKS;
    } else if (control->record.control == PLAIT_CONTROL_GOODBYE) {
        circuit->received += sizeof *control;
        circuit->has_left = circuit->receipt_is_due = true;
    }
}

/* False if later packets had better wait. */
static bool take(struct plait_link *link, const struct plait_record *record,
                 plait_packet_handler *const *handlers)
{
    struct plait_circuit *circuit = link->circuit;
    struct plait_intake *intake = &link->intake;
    struct plait_delivery packet = delivery_of(link, record);
    intake->begin += footprint(intake, record);
    if (record->handler == 0) {
        obey(circuit, (const struct plait_control *)record);
        return true;
    }
    circuit->last_size = record->size;
    circuit->last_was_packed = record->is_packed;
    intake->is_placing = false;
    circuit->received += plait_record_length(record);
    circuit->kept += record->is_lasting ? PLAIT_SMALL_BLOCK : plait_record_length(record);
    circuit->receipt_is_due |= circuit->kept >= RECEIPT_BYTES;
    circuit->is_taking_bulk = record->is_lasting || record->is_packed;
    bool wants_more =
        plait_network_deliver(handlers, record->handler, record->header_size, &packet);
    circuit->is_taking_bulk = false;
    return wants_more;
}

bool plait_input_serve(struct plait_circuit *circuit, plait_packet_handler *const *handlers)
{
    bool moved = false, has_taken = false, more_wanted = true;
    int reads = 0;
    for (struct plait_link *link; (link = circuit->inbound[circuit->reading]);) {
        struct plait_intake *intake = &link->intake;
        const struct plait_record *record = front(intake);
        bool has_record = record && is_whole(intake, record);
        /* What has just been delivered may lead the program to post the receive for this. */
        bool is_early = has_taken && record && record->is_lasting;
        bool goes_on = more_wanted &&
                       (has_record || (link->readable && !is_early && reads++ < READS_PER_TURN));
        has_taken |= goes_on && has_record && record->handler != 0;
        if (goes_on && has_record)
            more_wanted = take(link, record, handlers);
        else if (goes_on)
            moved |= read_some(link);
        else if (has_record || link->readable)
            plait_circuit_wake(circuit);
        moved |= goes_on && has_record;
        if (intake->begin == intake->end && intake->bytes)
            plait_intake_clear(link);
        if (!goes_on)
            break;
    }
    return moved;
}
