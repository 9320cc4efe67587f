#include "mpi/rma/origin.h"

#include <stdlib.h>

#include "base/memory.h"
#include "engine/concurrent.h"
#include "engine/guard.h"
#include "layout/wire.h"
#include "mpi/request/request.h"
#include "mpi/rma/gpu.h"

enum {
    /* Bounds the memory that an origin's requests take, here and at the target. */
    MOST_UNFINISHED = 256,
    LARGEST_REQUEST = PLAIT_UPDATE_UNIT << 21,
    /* From here on a read that needs no help from the target is worth its fixed cost. */
    SMALLEST_READ = 16 * 1024,
    /* From here on a round trip takes less than the copy that a network keeps for sending again. */
    SMALLEST_LASTING = 128 * 1024,
    /* Over a fabric, a lone small access needs no help from the target. A run of them is quicker as
     * requests, which are merged. */
    MOST_SMALL_MOVES = 2,
};

/* A request that still needs a buffer of the user's: until its result is here, if it is among the
 * fetches, and else until its operand has left. Or a move. */
struct loan {
    struct plait_list in_fetches; /* or among the moves */
    bool has_moved;
    struct plait_tie *tie;
    struct plait_span result;
    size_t position;
    struct plait_request *request; /* to complete, or NULL */
};

/* A request's state is NULL, unless it was refused. */
static int outcome(struct plait_request *request, struct plait_status *status)
{
    (void)status;
    return request->state ? plait_fail(PLAIT_ERR_RMA_RANGE,
                                       "target_disp names memory that the target has not attached")
                          : PLAIT_SUCCESS;
}

static const struct plait_request_kind access_kind = {.outcome = outcome, .concurrent = true};

static void hold(const struct plait_tie *tie)
{
    if (plait_unlikely(plait_concurrent))
        plait_lock(plait_concurrent_lock_of(tie->process));
}

static void let_go(const struct plait_tie *tie)
{
    if (plait_unlikely(plait_concurrent))
        plait_concurrent_end_sending(tie->process);
}

/* A concurrent thread has made the request in advance. */
static void attach_request(struct loan *loan, struct plait_request **request)
{
    if (!request)
        return;
    if (plait_object_is_predefined(&(*request)->object))
        *request = plait_request_create(&access_kind, loan->tie->win->comm, NULL);
    else
        (*request)->complete = false;
    loan->request = *request;
}

static struct loan *begin_loan(struct plait_tie *tie, struct plait_request **request)
{
    struct loan *loan = tie->spare_loan ? tie->spare_loan : plait_alloc(sizeof *loan);
    tie->spare_loan = NULL;
    *loan = (struct loan){.tie = tie};
    attach_request(loan, request);
    return loan;
}

static void end_loan(struct loan *loan)
{
    if (plait_unlikely(loan->result.layout))
        plait_layout_release(loan->result.layout);
    if (loan->request)
        plait_request_complete_concurrently(loan->request);
    if (loan->tie->spare_loan)
        free(loan);
    else
        loan->tie->spare_loan = loan;
}

static void operand_has_left(void *argument)
{
    struct loan *loan = argument;
    loan->tie->operands.ended++;
    end_loan(loan);
}

static bool is_busy(const struct plait_tie *tie)
{
    return tie->acknowledged != tie->sent || tie->moves.ended != tie->moves.begun;
}

/* Call before counting a request or a move. */
static void become_busy(struct plait_tie *tie)
{
    if (is_busy(tie))
        return;
    struct plait_win *win = tie->win;
    plait_lock_if_concurrent(&win->lock);
    plait_list_append(&win->busy_ties, &tie->busy);
    plait_unlock(&win->lock);
}

static PLAIT_NOINLINE void rest_concurrently(struct plait_tie *tie)
{
    plait_lock(&tie->win->lock);
    plait_list_remove(&tie->busy);
    plait_unlock(&tie->win->lock);
}

PLAIT_ALWAYS_INLINE void rest_unless_busy(struct plait_tie *tie)
{
    if (is_busy(tie))
        return;
    if (plait_unlikely(plait_concurrent))
        rest_concurrently(tie);
    else
        plait_list_remove(&tie->busy);
}

PLAIT_ALWAYS_INLINE void acknowledge(struct plait_tie *tie, uint64_t served)
{
    tie->acknowledged = served;
    if (tie->acknowledged == tie->asked)
        plait_expect_no_more(&tie->expectation);
    rest_unless_busy(tie);
}

PLAIT_ALWAYS_INLINE void take_receipt(const struct plait_active_piece *piece, uint64_t served)
{
    struct plait_tie *tie = plait_tie_from(piece);
    plait_expect_afresh(&tie->expectation);
    acknowledge(tie, served);
}

PLAIT_ALWAYS_INLINE void take_result(const struct plait_active_piece *piece, size_t position,
                                     uint64_t served)
{
    struct plait_tie *tie = plait_tie_from(piece);
    struct loan *loan = PLAIT_CONTAINER_OF(tie->fetches.next, struct loan, in_fetches);
    plait_expect_afresh(&tie->expectation);
    plait_span_unpack(&loan->result, loan->position + position, piece->payload, piece->size);
    if (!piece->is_last)
        return;
    if (piece->size == 0 && loan->result.size > 0 && loan->request)
        loan->request->state = loan->request;
    plait_list_remove(&loan->in_fetches);
    tie->results.ended++;
    end_loan(loan);
    acknowledge(tie, served);
}

void plait_on_receipt(const struct plait_active_piece *piece)
{
    take_receipt(piece, ((const struct plait_rma_note *)piece->header)->value);
}

void plait_on_brief_receipt(const struct plait_active_piece *piece)
{
    take_receipt(piece, piece->position);
}

void plait_on_result(const struct plait_active_piece *piece)
{
    take_result(piece, piece->position, ((const struct plait_rma_note *)piece->header)->value);
}

void plait_on_standby_result(const struct plait_active_piece *piece)
{
    plait_tie_from(piece)->absence.is_confirmed = true;
    plait_on_result(piece);
}

void plait_on_brief_result(const struct plait_active_piece *piece)
{
    take_result(piece, 0, piece->position);
}

void plait_on_refusal(const struct plait_active_piece *piece)
{
    const struct plait_rma_note *refusal = piece->header;
    struct plait_win *win = plait_tie_from(piece)->win;
    if (win->refused)
        return;
    win->refused = true;
    win->refused_by = refusal->address.rank;
    win->refused_address = refusal->value;
}

int plait_origin_report_refusal(struct plait_win *win)
{
    plait_guard_exclude();
    if (!win->refused) /* another thread has reported it meanwhile */
        return PLAIT_SUCCESS;
    win->refused = false;
    return plait_fail_unattached(win->refused_by, win->refused_address);
}

void plait_origin_abandon(struct plait_tie *tie)
{
    plait_expect_no_more(&tie->expectation);
    plait_list_for_each(entry, &tie->fetches)
        end_loan(PLAIT_CONTAINER_OF(entry, struct loan, in_fetches));
    plait_list_for_each(entry, &tie->moving)
        end_loan(PLAIT_CONTAINER_OF(entry, struct loan, in_fetches));
    free(tie->spare_loan);
}

/* Account for a request that has just been sent. No answer can have been handled since. */
PLAIT_ALWAYS_INLINE void count_request(struct plait_tie *tie, unsigned flags)
{
    become_busy(tie);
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
    struct loan *loan = begin_loan(tie, request);
    loan->result = *result;
    loan->position = position;
    if (result->layout)
        loan->result.layout = plait_layout_hold(result);
    plait_list_append(&tie->fetches, &loan->in_fetches);
    tie->results.begun++;
}

static PLAIT_NOINLINE void wait_step_unheld(const struct plait_tie *tie,
                                            struct plait_waiter *waiter)
{
    plait_unlock(plait_concurrent_lock_of(tie->process));
    plait_wait_step(waiter);
    hold(tie);
}

/* The tie is held before and after, but not meanwhile. */
PLAIT_ALWAYS_INLINE void wait_until(const struct plait_tie *tie, const uint64_t *count,
                                    uint64_t goal)
{
    struct plait_waiter waiter = plait_waiter_for(tie->process);
    while (*count < goal) {
        if (plait_unlikely(plait_concurrent))
            wait_step_unheld(tie, &waiter);
        else
            plait_wait_step(&waiter);
    }
}

static void make_room(const struct plait_tie *tie, const struct plait_tally *tally)
{
    while (plait_unlikely(tally->begun - tally->ended >= MOST_UNFINISHED))
        wait_until(tie, &tally->ended, tally->begun - MOST_UNFINISHED / 2);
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
    plait_active_lend(tie->process, message, operand_has_left, begin_loan(tie, request));
}

/* Send the request for `size` bytes of an access, from `position` on. */
static void request_part(struct plait_tie *tie, const struct plait_access *access,
                         const struct plait_place *place, size_t position, size_t size,
                         struct plait_request **request)
{
    bool fetches = access->result.size > 0;
    bool is_lasting =
        !fetches && size >= SMALLEST_LASTING && !plait_transport_is_near(tie->process);
    make_room(tie, fetches || is_lasting ? &tie->results : &tie->operands);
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
        access->operand.layout || tie->results.begun - tie->results.ended >= MOST_UNFINISHED ||
        tie->win->tickets)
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
    return access->kind == PLAIT_RMA_GET && place->size >= SMALLEST_READ && !place->layout &&
           !access->result.layout && win->flavor == PLAIT_FLAVOR_CREATE &&
           !win->targets[tie->rank].may_be_on_gpu && tie->sent == tie->acknowledged &&
           (plait_peers.crowded || plait_seems_absent(&tie->absence)) &&
           plait_transport_read(tie->process, access->result.base,
                                (uintptr_t)win->targets[tie->rank].base + place->offset,
                                place->size);
}

/* Moves end in any order, and are counted in the order in which they began. */
static void on_moved(void *argument)
{
    struct loan *loan = argument;
    struct plait_tie *tie = loan->tie;
    loan->has_moved = true;
    plait_list_for_each(entry, &tie->moving) {
        loan = PLAIT_CONTAINER_OF(entry, struct loan, in_fetches);
        if (!loan->has_moved)
            return;
        plait_list_remove(entry);
        tie->moves.ended++;
        end_loan(loan);
    }
    rest_unless_busy(tie);
}

/* The target registers its memory when the first origin asks. */
static bool is_exposed(struct plait_tie *tie)
{
    if (!tie->exposure) {
        tie->exposure = plait_alloc_zeroed(1, sizeof *tie->exposure);
        struct plait_span result = plait_span_of_bytes(tie->exposure, sizeof *tie->exposure);
        ask(tie, PLAIT_RMA_EXPOSE, PLAIT_RMA_WANTS_RESULT, 0);
        await_result(tie, &result, 0, NULL);
        wait_until(tie, &tie->acknowledged, tie->sent);
    }
    return tie->exposure->base != 0;
}

static bool is_best_moved(const struct plait_tie *tie, const struct plait_access *access,
                          const struct plait_place *place)
{
    const struct plait_span *own = plait_access_buffer(access);
    if (access->kind == PLAIT_RMA_UPDATE || place->layout ||
        tie->win->flavor == PLAIT_FLAVOR_DYNAMIC)
        return false;
    if (place->size >= SMALLEST_READ)
        return plait_span_is_one_run(own);
    return !own->layout && !tie->win->targets[tie->rank].may_be_on_gpu &&
           tie->sent == tie->acknowledged && tie->moves.begun - tie->moves.ended < MOST_SMALL_MOVES;
}

/* Over a fabric, a put or a get of one run of bytes is a remote write or read. */
static PLAIT_NOINLINE bool move_remotely(struct plait_tie *tie, const struct plait_access *access,
                                         const struct plait_place *place,
                                         struct plait_request **request)
{
    if (!is_best_moved(tie, access, place) || plait_transport_is_near(tie->process) ||
        !plait_remote_is_in_reach(tie->process) || !is_exposed(tie))
        return false;
    make_room(tie, &tie->moves);
    const struct plait_span *own = plait_access_buffer(access);
    struct loan *loan = begin_loan(tie, NULL);
    struct plait_move move = {.process = tie->process,
                              .writes = access->kind == PLAIT_RMA_PUT,
                              .is_on_gpu = plait_span_is_on_gpu(own),
                              .local = own->base,
                              .address = tie->exposure->base + (uint64_t)place->offset,
                              .size = place->size,
                              .pass = &tie->exposure->pass,
                              .on_done = on_moved,
                              .argument = loan};
    if (!plait_remote_move(&move)) {
        end_loan(loan);
        return false;
    }
    attach_request(loan, request);
    plait_list_append(&tie->moving, &loan->in_fetches);
    become_busy(tie);
    tie->moves.begun++;
    return true;
}

static PLAIT_NOINLINE void start_access(struct plait_tie *tie, const struct plait_access *access,
                                        const struct plait_place *place,
                                        struct plait_request **request)
{
    if (read_directly(tie, access, place) ||
        (plait_unlikely(plait_transport_is_networked) &&
         move_remotely(tie, access, place, request)) ||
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
    if (request) { /* which cannot be made under a lock */
        *request = plait_request_create_concurrently(&access_kind, tie->win->comm, NULL);
        (*request)->complete = true;
    }
    hold(tie);
    start_access(tie, access, place, request);
    let_go(tie);
}

void plait_origin_access(struct plait_tie *tie, const struct plait_access *access,
                         const struct plait_place *place, struct plait_request **request)
{
    if (plait_unlikely(plait_concurrent))
        start_concurrently(tie, access, place, request);
    else if (!request_briefly(tie, access, place, request))
        start_access(tie, access, place, request);
}

bool plait_origin_try_lock(struct plait_tie *tie, enum plait_claim claim)
{
    bool granted = false;
    struct plait_span result = plait_span_of_bytes(&granted, sizeof granted);
    hold(tie);
    ask(tie, PLAIT_RMA_LOCK, PLAIT_RMA_WANTS_RESULT, claim);
    await_result(tie, &result, 0, NULL);
    let_go(tie);
    plait_origin_flush(tie);
    return granted;
}

void plait_origin_unlock(struct plait_tie *tie, enum plait_claim claim)
{
    hold(tie);
    wait_until(tie, &tie->moves.ended, tie->moves.begun);
    wait_until(tie, &tie->results.ended, tie->last_uncopied);
    ask(tie, PLAIT_RMA_UNLOCK, PLAIT_RMA_WANTS_RECEIPT, claim);
    let_go(tie);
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
    hold(tie);
    ask_for_receipt(tie);
    wait_until(tie, &tie->acknowledged, tie->sent);
    wait_until(tie, &tie->moves.ended, tie->moves.begun);
    let_go(tie);
}

void plait_origin_flush_local(struct plait_tie *tie)
{
    if (!tie)
        return;
    hold(tie);
    wait_until(tie, &tie->operands.ended, tie->operands.begun);
    wait_until(tie, &tie->results.ended, tie->results.begun);
    wait_until(tie, &tie->moves.ended, tie->moves.begun);
    let_go(tie);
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
        hold(ties[i]);
        ask_for_receipt(ties[i]);
        let_go(ties[i]);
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
