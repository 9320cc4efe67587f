/* blocks.c - lists of blocks, and the direct exchange of blocks between all ranks. */
#include "mpi/coll/blocks.h"

#include <inttypes.h>

#include "mpi/coll/audit.h"
#include "mpi/coll/team.h"

/* At each distance round a ring every rank has one peer to send to and one to receive from. The
 * ring has a place for each rank of the larger group. */
static void copy_own_block(struct plait_plan *plan, const struct plait_blocks *out,
                           const struct plait_blocks *in)
{
    plait_plan_copy(plan, plait_block(in, plan->comm->rank), plait_block(out, plan->comm->rank));
}

void plait_plan_exchange(struct plait_plan *plan, const struct plait_blocks *out,
                         const struct plait_blocks *in)
{
    const struct plait_comm *comm = plan->comm;
    bool inter = plait_comm_is_inter(comm);
    int first_peer = inter ? plait_plan_remote(plan, 0) : 0;
    int ring = comm->size > comm->peer_count ? comm->size : comm->peer_count;
    plan->allows_short = in->list != NULL;
    /* While short messages travel. A long copy would keep long ones from their receives. */
    bool copies_early =
        !inter && ring > 1 && plait_block(in, comm->rank).size <= PLAIT_INTERCEPTED_BYTES;

    for (int start = inter ? 0 : 1; start < ring; start += PLAIT_WINDOW) {
        int end = ring - start > PLAIT_WINDOW ? start + PLAIT_WINDOW : ring;
        for (int distance = start; distance < end; distance++) {
            int to = plait_ahead(comm->rank, distance, ring);
            if (to >= comm->peer_count)
                continue;
            struct plait_span block = plait_block(out, to);
            if (block.size > 0 || !in->list)
                plait_plan_send(plan, first_peer + to, block);
        }
        if (in->list && end == ring)
            plait_audit_note_last_send(&plan->comm->ledger);
        if (copies_early && start == 1)
            copy_own_block(plan, out, in);
        for (int distance = start; distance < end; distance++) {
            int from = plait_behind(comm->rank, distance, ring);
            if (from >= comm->peer_count)
                continue;
            struct plait_span block = plait_block(in, from);
            if (block.size > 0 || !in->list)
                plait_plan_receive(plan, first_peer + from, block);
        }
        if (end < ring)
            plait_plan_wait(plan);
    }
    if (!inter && !copies_early)
        copy_own_block(plan, out, in);
    plait_plan_wait(plan);
}

int plait_check_counts(struct plait_integers counts, int length, const char *side)
{
    int bad = (int)plait_first_negative(counts, length);
    if (bad < length)
        return plait_fail(PLAIT_ERR_COUNT, "%scounts[%d] is %" PRId64 ", which is negative", side,
                          bad, plait_integer_at(counts, bad));
    return PLAIT_SUCCESS;
}

int plait_check_address(struct plait_span span, const char *side)
{
    if (!span.base && span.size > 0)
        return plait_fail(PLAIT_ERR_BUFFER, "%sbuf is NULL, but is to hold %zu bytes", side,
                          span.size);
    return PLAIT_SUCCESS;
}

int plait_check_block_list(const struct plait_block_list *list, int length, const char *side)
{
    int error = plait_check_counts(list->counts, length, side);
    for (int i = 0; !error && !list->buffer && i < length; i++)
        error = plait_check_address(plait_listed_block(list, i), side);
    return error;
}
