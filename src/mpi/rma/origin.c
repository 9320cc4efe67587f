#include "mpi/rma/origin.h"

#include "layout/wire.h"
#include "mpi/rma/gpu.h"
#include "mpi/rma/pending.h"

enum {
    LARGEST_REQUEST = PLAIT_UPDATE_UNIT << 21,
    /* From here on a round trip takes less than the copy that a network keeps for sending again. */
    SMALLEST_LASTING = 128 * 1024,
};

static void operand_has_left(void *argument)
{
    struct plait_loan *loan = argument;
    loan->tie->operands.ended++;
    plait_loan_end(loan);
}

/* Account for a request that has just been sent. No answer can have been handled since. */
PLAIT_ALWAYS_INLINE void count_request(struct plait_tie *tie, unsigned flags)
{
    plait_tie_become_busy(tie);
    tie->sent++;
    if (flags & ~PLAIT_RMA_DESCRIBED) {
        tie->asked = tie->sent;
        plait_expect(&tie->expectation, tie->process);
    }
}

static struct plait_active_message message_for(enum plait_rma_handler kind,
                                               const struct plait_rma_request *header)
{
    return (struct plait_active_message){
        .handler = kind, .header = header, .header_size = sizeof *header};
}

/* Send a request that has no payload. */
static void ask(struct plait_tie *tie, enum plait_rma_handler kind, uint8_t flags, uint8_t claim)
{
    struct plait_rma_request header = {.address = tie->address, .flags = flags, .claim = claim};
    struct plait_active_message message = message_for(kind, &header);
    plait_active_send(tie->process, &message);
    count_request(tie, header.flags);
}

PLAIT_ALWAYS_INLINE void await_result(struct plait_tie *tie, const struct plait_span *result,
                                      size_t position, struct plait_request **request)
{
    struct plait_loan *loan = plait_loan_begin(tie, request);
    loan->result = *result;
    loan->position = position;
    if (result->layout)
        loan->result.layout = plait_layout_hold(result);
    plait_list_append(&tie->fetches, &loan->in_fetches);
    tie->results.begun++;
}

static PLAIT_NOINLINE void describe(struct plait_tie *tie, struct plait_layout *layout)
{
    size_t size;
    int64_t *words = plait_layout_encode(layout, &size);
    plait_tie_note(tie, PLAIT_RMA_DESCRIBE, size, words, size);
    free(words);
    plait_layout_retain(layout);
    plait_layout_release(tie->described);
    tie->described = layout;
}

/* A flush often follows a lone request that has no result, and then has nothing to send. */
static uint8_t receipt_if_alone(const struct plait_tie *tie)
{
    return tie->asked == tie->acknowledged ? PLAIT_RMA_WANTS_RECEIPT : 0;
}

/* Send a request that has no result. `message` refers to `header`. */
PLAIT_ALWAYS_INLINE void send_operand(struct plait_tie *tie, struct plait_rma_request *header,
                                      const struct plait_active_message *message,
                                      struct plait_request **request)
{
    header->flags |= receipt_if_alone(tie);
    if (plait_active_try_send(tie->process, message))
        return;
    /* It may wait for room that only a summoned target would make. */
    header->flags |= PLAIT_RMA_WANTS_RECEIPT;
    tie->operands.begun++;
    plait_active_lend(tie->process, message, operand_has_left, plait_loan_begin(tie, request));
}

/* Send the request for `size` bytes of an access, from `position` on. */
static void request_part(struct plait_tie *tie, const struct plait_access *access,
                         const struct plait_place *place, size_t position, size_t size,
                         struct plait_request **request)
{
    bool fetches = access->result.size > 0;
    bool is_lasting =
        !fetches && size >= SMALLEST_LASTING && !plait_transport_is_near(tie->process);
    plait_tie_make_room(tie, fetches || is_lasting ? &tie->results : &tie->operands);
    if (place->layout && place->layout != tie->described)
        describe(tie, place->layout);

    struct plait_rma_request header = {.address = tie->address,
                                       .offset = place->offset,
                                       .position = position,
                                       .size = (uint32_t)size,
                                       .update = access->update,
                                       .flags = place->layout ? PLAIT_RMA_DESCRIBED : 0};
    struct plait_active_message message = message_for(access->kind, &header);
    message.span = &access->operand;
    message.position = position;
    /* The operand of a read is empty, and that of a compare-and-swap is twice the place's size. */
    message.size =
        place->size == size ? access->operand.size : plait_min(size, access->operand.size);
    message.unit = access->kind == PLAIT_RMA_UPDATE ? PLAIT_UPDATE_UNIT : 0;
    message.lasting = is_lasting;
    if (fetches) {
        header.flags |= PLAIT_RMA_WANTS_RESULT;
        plait_active_send(tie->process, &message);
        await_result(tie, &access->result, position, request);
        if (size > PLAIT_RMA_LARGEST_COPY)
            tie->last_uncopied = tie->results.begun;
    } else if (is_lasting) {
        header.flags |= PLAIT_RMA_WANTS_RELEASE;
        plait_active_lend(tie->process, &message, NULL, NULL);
        await_result(tie, &access->result, position, request);
    } else {
        send_operand(tie, &header, &message, request);
    }
    count_request(tie, header.flags);
}

/* False, with nothing done, unless it is of a few plain bytes and can leave at once. */
PLAIT_ALWAYS_INLINE bool request_briefly(struct plait_tie *tie, const struct plait_access *access,
                                         const struct plait_place *place,
                                         struct plait_request **request)
{
    if (place->size > sizeof(uint64_t) || place->layout || (uint64_t)place->offset > UINT32_MAX ||
        access->operand.layout ||
        tie->results.begun - tie->results.ended >= PLAIT_MOST_UNFINISHED || tie->win->tickets)
        return false;
    bool fetches = access->result.size > 0;
    union plait_rma_brief brief = {0};
    brief.offset = (uint32_t)place->offset;
    brief.basic = access->update.basic;
    brief.op = access->update.op;
    brief.size = place->size;
    brief.flags = fetches ? PLAIT_RMA_WANTS_RESULT : receipt_if_alone(tie);
    brief.kind = access->kind - PLAIT_RMA_PUT;
    if (!plait_active_try_send_brief(tie->process, PLAIT_RMA_BRIEF, &tie->address, brief.remark,
                                     access->operand.base, access->operand.size))
        return false;
    if (fetches)
        await_result(tie, &access->result, 0, request);
    count_request(tie, brief.flags);
    return true;
}

/* Where the transport can, a get needs no help from a target that is probably away. */
static bool read_directly(struct plait_tie *tie, const struct plait_access *access,
                          const struct plait_place *place)
{
    const struct plait_win *win = tie->win;
    return access->kind == PLAIT_RMA_GET && place->size >= PLAIT_SMALLEST_READ && !place->layout &&
           !access->result.layout && win->flavor == PLAIT_FLAVOR_CREATE &&
           !win->targets[tie->rank].may_be_on_gpu && tie->sent == tie->acknowledged &&
           (plait_peers.crowded || plait_seems_absent(&tie->absence)) &&
           plait_transport_read(tie->process, access->result.base,
                                (uintptr_t)win->targets[tie->rank].base + place->offset,
                                place->size);
}

static PLAIT_NOINLINE void start_access(struct plait_tie *tie, const struct plait_access *access,
                                        const struct plait_place *place,
                                        struct plait_request **request)
{
    if (read_directly(tie, access, place) ||
        (plait_unlikely(plait_transport_is_networked) &&
         plait_origin_move(tie, access, place, request)) ||
        (plait_unlikely(tie->win->tickets) && plait_win_copy_on_gpu(tie, access, place)))
        return;
    /* The target must copy the old values of an update, and hold them while there is no room. */
    bool is_copied = access->kind == PLAIT_RMA_UPDATE && access->result.size > 0;
    size_t most = is_copied ? PLAIT_RMA_LARGEST_COPY : LARGEST_REQUEST, total = place->size;
    for (size_t done = 0; done < total; done += most)
        request_part(tie, access, place, done, plait_min(total - done, most),
                     total - done <= most ? request : NULL);
}

static PLAIT_NOINLINE void start_concurrently(struct plait_tie *tie,
                                              const struct plait_access *access,
                                              const struct plait_place *place,
                                              struct plait_request **request)
{
    if (request)
        *request = plait_loan_request_in_advance(tie);
    plait_tie_lock(tie);
    start_access(tie, access, place, request);
    plait_tie_unlock(tie);
}

void plait_origin_access(struct plait_tie *tie, const struct plait_access *access,
                         const struct plait_place *place, struct plait_request **request)
{
    if (plait_unlikely(plait_concurrent))
        start_concurrently(tie, access, place, request);
    else if (!request_briefly(tie, access, place, request))
        start_access(tie, access, place, request);
}

void plait_origin_fetch(struct plait_tie *tie, enum plait_rma_handler kind, uint8_t claim,
                        struct plait_span result)
{
    ask(tie, kind, PLAIT_RMA_WANTS_RESULT, claim);
    await_result(tie, &result, 0, NULL);
}

bool plait_origin_try_lock(struct plait_tie *tie, enum plait_claim claim)
{
    bool granted = false;
    plait_tie_lock(tie);
    plait_origin_fetch(tie, PLAIT_RMA_LOCK, claim, plait_span_of_bytes(&granted, sizeof granted));
    plait_tie_unlock(tie);
    plait_origin_flush(tie);
    return granted;
}

void plait_origin_unlock(struct plait_tie *tie, enum plait_claim claim)
{
    plait_tie_lock(tie);
    plait_tie_wait_until(tie, &tie->moves.ended, tie->moves.begun);
    plait_tie_wait_until(tie, &tie->results.ended, tie->last_uncopied);
    ask(tie, PLAIT_RMA_UNLOCK, PLAIT_RMA_WANTS_RECEIPT, claim);
    plait_tie_unlock(tie);
}

static void ask_for_receipt(struct plait_tie *tie)
{
    if (tie->asked != tie->sent)
        ask(tie, PLAIT_RMA_FLUSH, PLAIT_RMA_WANTS_RECEIPT, 0);
}

void plait_origin_flush(struct plait_tie *tie)
{
    if (!tie)
        return;
    plait_tie_lock(tie);
    ask_for_receipt(tie);
    plait_tie_wait_until(tie, &tie->acknowledged, tie->sent);
    plait_tie_wait_until(tie, &tie->moves.ended, tie->moves.begun);
    plait_tie_unlock(tie);
}

void plait_origin_flush_local(struct plait_tie *tie)
{
    if (!tie)
        return;
    plait_tie_lock(tie);
    plait_tie_wait_until(tie, &tie->operands.ended, tie->operands.begun);
    plait_tie_wait_until(tie, &tie->results.ended, tie->results.begun);
    plait_tie_wait_until(tie, &tie->moves.ended, tie->moves.begun);
    plait_tie_unlock(tie);
}

/* Flush the ties that are busy now. Meanwhile the list changes, and other threads may keep it from
 * ever being empty. */
static PLAIT_NOINLINE void flush_busy_ties(struct plait_win *win, bool at_targets)
{
    size_t count = 0;
    plait_lock_if_concurrent(&win->lock);
    plait_list_for_each(entry, &win->busy_ties)
        count++;
    struct plait_tie **ties = count ? plait_resize(NULL, count, sizeof *ties) : NULL;
    struct plait_list *entry = win->busy_ties.next;
    for (size_t i = 0; i < count; i++, entry = entry->next)
        ties[i] = PLAIT_CONTAINER_OF(entry, struct plait_tie, busy);
    plait_unlock(&win->lock);

    for (size_t i = 0; at_targets && i < count; i++) {
        plait_tie_lock(ties[i]);
        ask_for_receipt(ties[i]);
        plait_tie_unlock(ties[i]);
    }
    for (size_t i = 0; i < count; i++)
        (at_targets ? plait_origin_flush : plait_origin_flush_local)(ties[i]);
    free(ties);
}

static bool may_have_busy_ties(const struct plait_win *win)
{
    return plait_concurrent || !plait_list_is_empty(&win->busy_ties);
}

void plait_origin_flush_all(struct plait_win *win)
{
    if (may_have_busy_ties(win))
        flush_busy_ties(win, true);
}

void plait_origin_flush_local_all(struct plait_win *win)
{
    if (may_have_busy_ties(win))
        flush_busy_ties(win, false);
}
