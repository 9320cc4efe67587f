#include "mpi/coll/audit.h"

#include <inttypes.h>
#include <stdio.h>

#include "boot/boot.h"
#include "engine/active.h"
#include "engine/guard.h"
#include "engine/progress.h"
#include "mpi/coll/step.h"
#include "mpi/process/runtime.h"
#include "mpi/request/request.h"

_Static_assert(PLAIT_COLL_KINDS <= 1 << PLAIT_KIND_BITS, "a signature holds any kind");

enum { SIDE_SIZE = 192 };

static const char *const names[PLAIT_COLL_KINDS] = {
    [PLAIT_BARRIER] = "MPI_Barrier",
    [PLAIT_BCAST] = "MPI_Bcast",
    [PLAIT_GATHER] = "MPI_Gather",
    [PLAIT_GATHERV] = "MPI_Gatherv",
    [PLAIT_SCATTER] = "MPI_Scatter",
    [PLAIT_SCATTERV] = "MPI_Scatterv",
    [PLAIT_ALLGATHER] = "MPI_Allgather",
    [PLAIT_ALLGATHERV] = "MPI_Allgatherv",
    [PLAIT_ALLTOALL] = "MPI_Alltoall",
    [PLAIT_ALLTOALLV] = "MPI_Alltoallv or MPI_Alltoallw",
    [PLAIT_REDUCE] = "MPI_Reduce",
    [PLAIT_ALLREDUCE] = "MPI_Allreduce",
    [PLAIT_REDUCE_SCATTER] = "MPI_Reduce_scatter",
    [PLAIT_SCAN] = "MPI_Scan",
    [PLAIT_EXSCAN] = "MPI_Exscan",
    [PLAIT_NEIGHBOR_EXCHANGE] = "a neighbourhood collective",
    [PLAIT_COMM_DUP] = "MPI_Comm_dup (or a call that makes a topology, window or file)",
    [PLAIT_COMM_CREATE] = "MPI_Comm_create",
    [PLAIT_COMM_SPLIT] = "MPI_Comm_split, MPI_Comm_split_type or MPI_Cart_sub",
    [PLAIT_OTHER_COLLECTIVE] = "a collective call on communicators or files",
};

/* Reports */

static const char *describe(char text[SIDE_SIZE], const struct plait_comm *comm, int peer,
                            struct plait_intent intent)
{
    bool remote = peer >= comm->size;
    int length = snprintf(text, SIDE_SIZE, "%srank %d called %s", remote ? "remote " : "",
                          remote ? peer - comm->size : peer, names[intent.kind]);
    if (intent.bytes != PLAIT_ANY_BYTES)
        length +=
            snprintf(text + length, SIDE_SIZE - length, " on %" PRId64 " bytes", intent.bytes);
    if (intent.root != PLAIT_NO_ROOT)
        snprintf(text + length, SIDE_SIZE - length, " with root %d", intent.root);
    return text;
}

static _Noreturn void report(const struct plait_comm *comm, uint32_t number, const char *one,
                             const char *other)
{
    char what[256], cause[2 * SIDE_SIZE + 16];
    const char *name = comm->name.text;
    if (name && *name)
        snprintf(what, sizeof what, "ranks disagree on collective number %" PRIu32 " of %.128s",
                 number + 1, name);
    else
        snprintf(what, sizeof what,
                 "ranks disagree on collective number %" PRIu32 " of a communicator of %d ranks",
                 number + 1, comm->size);
    snprintf(cause, sizeof cause, "%s, but %s", one, other);
    plait_boot_abort(1, what, cause,
                     "make every rank call the same collectives in the same order, with the same "
                     "root and amount of data");
}

static _Noreturn void report_intents(const struct plait_comm *comm, const struct plait_inquiry *one,
                                     const struct plait_inquiry *other)
{
    char first[SIDE_SIZE], second[SIDE_SIZE];
    report(comm, one->number, describe(first, comm, one->peer, one->intent),
           describe(second, comm, other->peer, other->intent));
}

static _Noreturn void report_objection(const struct plait_comm *comm,
                                       const struct plait_inquiry *own,
                                       const struct plait_inquiry *objection)
{
    if (!plait_skips_empty_blocks(own->intent.kind))
        report_intents(comm, own, objection);
    char ours[SIDE_SIZE], theirs[SIDE_SIZE];
    bool remote = objection->peer >= comm->size;
    snprintf(theirs, sizeof theirs, "%srank %d sent it nothing for a block that should have data",
             remote ? "remote " : "", remote ? objection->peer - comm->size : objection->peer);
    report(comm, own->number, describe(ours, comm, own->peer, own->intent), theirs);
}

static void compare_calls(const struct plait_comm *comm, const struct plait_inquiry *one,
                          const struct plait_inquiry *other)
{
    if (one->intent.kind != other->intent.kind || one->intent.root != other->intent.root)
        report_intents(comm, one, other);
}

/* The ledger */

/* How many collectives have started here from this one on; 0 if it has not. A tag that is no
 * collective's number counts as one that has not started. So does a persistent plan's once the
 * numbers have come round, since it may be of any lap. */
static uint32_t age_of(const struct plait_comm *comm, int tag)
{
    if (tag >= PLAIT_COLLECTIVE_NUMBERS && comm->ledger.started >= PLAIT_COLLECTIVE_NUMBERS)
        return 0;
    uint32_t age = ((uint32_t)comm->ledger.started - (uint32_t)tag) % PLAIT_COLLECTIVE_NUMBERS;
    return tag >= 0 && age < PLAIT_COLLECTIVE_NUMBERS / 2 ? age : 0;
}

/* False if that collective has not started, or is forgotten. */
static bool recall(const struct plait_comm *comm, uint32_t age, struct plait_inquiry *own)
{
    uint32_t number = (uint32_t)comm->ledger.started - age;
    *own = (struct plait_inquiry){comm->collective.id, number, comm->rank,
                                  comm->ledger.latest[number % PLAIT_LEDGER_DEPTH], false};
    return age > 0 && age <= PLAIT_LEDGER_DEPTH;
}

static bool has_no_plans(const struct plait_comm *comm)
{
    return comm->ledger.unfinished ==
           __atomic_load_n(&comm->ledger.finished_beside, __ATOMIC_ACQUIRE);
}

/* The nonblocking or persistent plan of a collective, if it has not been freed. Needs the library
 * alone. */
static const struct plait_plan *plan_numbered(const struct plait_comm *comm, uint32_t number)
{
    plait_pool_for_each(struct plait_request, request, &plait_request_pool) {
        const struct plait_plan *plan = plait_plan_of(request);
        if (plan && plan->comm == comm && plan->tag >= 0 &&
            ((uint32_t)plan->tag - number) % PLAIT_COLLECTIVE_NUMBERS == 0)
            return plan;
    }
    return NULL;
}

static bool has_step_that_sends(const struct plait_plan *plan, int peer)
{
    for (const struct plait_step *step = plan ? plan->first : NULL; step; step = step->next)
        if (step->kind == PLAIT_STEP_SEND && step->message.peer == peer)
            return true;
    return false;
}

/* Leftovers */

/* As much as a signature tells. */
static struct plait_intent intent_in(const struct plait_comm *comm, int source)
{
    int signature = source >> PLAIT_PEER_BITS;
    struct plait_intent intent = plait_intent_of(signature & ((1 << PLAIT_KIND_BITS) - 1));
    if (comm->size < PLAIT_ROOT_CODES)
        intent.root = (signature >> PLAIT_KIND_BITS) + PLAIT_NO_ROOT;
    return intent;
}

static _Noreturn void report_leftover(const struct plait_comm *comm, int source,
                                      const struct plait_inquiry *own, bool is_known,
                                      const char *remark)
{
    char ours[SIDE_SIZE], theirs[SIDE_SIZE], remarked[SIDE_SIZE];
    if (is_known)
        describe(ours, comm, comm->rank, own->intent);
    else
        snprintf(ours, sizeof ours, "rank %d has finished it", comm->rank);
    describe(theirs, comm, plait_signed_peer(source), intent_in(comm, source));
    snprintf(remarked, sizeof remarked, "%.128s%s", theirs, remark);
    report(comm, own->number, ours, remarked);
}

/* Only with `searches_requests` is an unexpected block found while later collectives run. */
static void examine(const struct plait_comm *comm, const struct plait_list *link,
                    bool searches_requests)
{
    const struct plait_unexpected *message =
        PLAIT_CONTAINER_OF(link, struct plait_unexpected, link);
    uint32_t age = age_of(comm, message->tag);
    if (age == 0)
        return;
    struct plait_inquiry own;
    bool is_known = recall(comm, age, &own);
    struct plait_intent theirs = intent_in(comm, message->source);
    if (is_known && (message->source ^ plait_signature_of(own.intent)) >> PLAIT_PEER_BITS)
        report_leftover(comm, message->source, &own, true,
                        theirs.kind == own.intent.kind && theirs.root == PLAIT_NO_ROOT
                            ? " with another root"
                            : "");
    bool is_over = has_no_plans(comm) ||
                   (searches_requests && age > 1 && plait_skips_empty_blocks(theirs.kind) &&
                    !plan_numbered(comm, own.number));
    if (is_over && !plait_peek(comm->ledger.has_failed))
        report_leftover(comm, message->source, &own, is_known,
                        ", and sent data that was not expected");
}

/* Inquiries */

static void tell(const struct plait_comm *comm, int peer, struct plait_inquiry own)
{
    own.peer = plait_self_seen_by(comm, peer);
    plait_active_send(plait_process_of_peer(comm, peer),
                      &(struct plait_active_message){.handler = PLAIT_ACTIVE_FOR_AUDITS,
                                                     .header = &own,
                                                     .header_size = sizeof own});
}

/* The objection follows whatever has been sent, so an asker that still waits then waits in vain.
 * False if the plan may get more sends. */
static bool object_if_all_is_sent(const struct plait_comm *comm,
                                  const struct plait_inquiry *inquiry, uint32_t age)
{
    if (age == 1 && comm->ledger.fully_planned != comm->ledger.started && !has_no_plans(comm))
        return false;
    struct plait_inquiry objection = *inquiry;
    objection.is_objection = true;
    if (!has_step_that_sends(plan_numbered(comm, inquiry->number), inquiry->peer))
        tell(comm, inquiry->peer, objection);
    return true;
}

/* False if it is too early to answer. Another size is only objected to: the asker may be about to
 * get its data, and to return an error that the program handles. */
static bool answer(const struct plait_comm *comm, const struct plait_inquiry *inquiry)
{
    uint32_t age = age_of(comm, (int)(inquiry->number % PLAIT_COLLECTIVE_NUMBERS));
    struct plait_inquiry own;
    bool is_known = recall(comm, age, &own);
    if (is_known)
        compare_calls(comm, &own, inquiry);
    if (age > 0 && plait_skips_empty_blocks(inquiry->intent.kind))
        return object_if_all_is_sent(comm, inquiry, age);
    own.is_objection = is_known && own.intent.bytes != inquiry->intent.bytes;
    if (own.is_objection)
        tell(comm, inquiry->peer, own);
    return age > 0;
}

static void answer_early(struct plait_comm *comm)
{
    if (comm->ledger.has_early)
        comm->ledger.has_early = !answer(comm, &comm->ledger.early);
}

void plait_audit_leftovers(struct plait_comm *comm)
{
    answer_early(comm);
    const struct plait_list *queue = &comm->collective.context->unexpected;
    plait_list_for_each(link, queue)
        examine(comm, link, link == queue->next);
}

void plait_audit_oldest(struct plait_comm *comm)
{
    struct plait_context *context = comm->collective.context;
    if (comm->ledger.has_early)
        plait_guard_exclude();
    answer_early(comm);
    plait_lock_if_concurrent(&context->lock);
    if (!plait_list_is_empty(&context->unexpected))
        examine(comm, context->unexpected.next, false);
    plait_unlock(&context->lock);
}

static void on_inquiry(const struct plait_active_piece *piece)
{
    const struct plait_inquiry *inquiry = piece->header;
    struct plait_comm *comm = plait_comm_next(NULL);
    while (comm && comm->collective.id != inquiry->context)
        comm = plait_comm_next(comm);
    if (comm && inquiry->is_objection)
        comm->ledger.objection = *inquiry;
    if (!comm || inquiry->is_objection || answer(comm, inquiry))
        return;
    struct plait_ledger *ledger = &comm->ledger;
    answer_early(comm);
    if (!ledger->has_early)
        ledger->early = *inquiry;
    else if (ledger->early.number == inquiry->number)
        compare_calls(comm, &ledger->early, inquiry);
    ledger->has_early = true;
}

/* Ask the sender that the oldest receive of a remembered collective waits for. */
static void inquire(struct plait_comm *comm)
{
    struct plait_ledger *ledger = &comm->ledger;
    plait_list_for_each(link, &comm->collective.context->posted) {
        const struct plait_posted *receive = PLAIT_CONTAINER_OF(link, struct plait_posted, link);
        struct plait_inquiry inquiry;
        if (!recall(comm, age_of(comm, receive->tag), &inquiry))
            continue;
        int peer = plait_signed_peer(receive->source);
        const struct plait_inquiry *objection = &ledger->objection;
        if (objection->is_objection && objection->number == inquiry.number &&
            objection->peer == peer)
            report_objection(comm, &inquiry, objection);
        if (ledger->has_asked && ledger->asked_tag == receive->tag && ledger->asked_peer == peer)
            return;
        ledger->has_asked = true;
        ledger->asked_tag = receive->tag;
        ledger->asked_peer = peer;
        tell(comm, peer, inquiry);
        return;
    }
}

void plait_audit_all_leftovers(void)
{
    for (struct plait_comm *comm = plait_comm_next(NULL); comm; comm = plait_comm_next(comm))
        plait_audit_leftovers(comm);
}

static void on_long_wait(void)
{
    plait_audit_all_leftovers();
    for (struct plait_comm *comm = plait_comm_next(NULL); comm; comm = plait_comm_next(comm))
        inquire(comm);
}

void plait_audit_start(void)
{
    plait_active_register(PLAIT_ACTIVE_FOR_AUDITS, on_inquiry, false);
    plait_on_long_wait(on_long_wait);
}
