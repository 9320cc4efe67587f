/* relay.c - a long reduction within a host, made in the ranks' outboxes.
 *
 * Each rank copies its own slice there. The others, one after another round the ring, reduce theirs
 * into it where it lies, and all slices go round at once. So an operand is read once and never
 * copied. The order is that of plait_combine_alone(), and so are the bits. */
#include "mpi/coll/reduction.h"
#include "transport/outbox.h"

/* What a rank tells the others. */
struct card {
    uint64_t address; /* of its slice; 0 if it cannot take part */
    int64_t count;    /* of the vector */
    int64_t element_size;
};

/* Give every other member `size` bytes, and receive theirs into `all`. */
static void tell_all(struct plait_plan *plan, const struct plait_team *team, char *all, size_t size)
{
    for (int distance = 1; distance < team->size; distance++)
        plait_plan_send(plan, plait_team_rank(team, plait_ahead(team->me, distance, team->size)),
                        plait_span_of_bytes(all + (size_t)team->me * size, size));
    for (int member = 0; member < team->size; member++)
        if (member != team->me)
            plait_plan_receive(plan, plait_team_rank(team, member),
                               plait_span_of_bytes(all + (size_t)member * size, size));
    plait_plan_wait(plan);
}

static void meet(struct plait_plan *plan, const struct plait_team *team)
{
    tell_all(plan, team, &(char){0}, 0);
}

static struct card lay_out_own_slice(const struct plait_reduction *reduction,
                                     const struct plait_team *team,
                                     const struct plait_vector *vector)
{
    struct card card = {0, vector->count, reduction->reducer->datatype->size};
    struct plait_vector own = plait_slice_of(reduction, vector, team->me, team->size);
    struct plait_span operand = plait_elements(reduction, own.in, own.count);
    if (!reduction->reducer->kernel || operand.layout || reduction->plan->error)
        return card;
    struct plait_span copy = plait_plan_copy_to_outbox(reduction->plan, operand);
    if (plait_outbox_holds(copy.base))
        card.address = plait_outbox_address(copy.base);
    return card;
}

static bool all_take_part(const struct card *cards, int count)
{
    for (int member = 0; member < count; member++)
        if (!cards[member].address || cards[member].count != cards->count ||
            cards[member].element_size != cards->element_size)
            return false;
    return true;
}

static void reduce_into_others(const struct plait_reduction *reduction,
                               const struct plait_team *team, const struct plait_vector *vector,
                               const struct card *cards)
{
    struct plait_plan *plan = reduction->plan;
    const struct plait_span baton = {0};
    for (int distance = 1; distance < team->size; distance++) {
        if (distance > 1) {
            plait_plan_send(plan, plait_team_rank(team, plait_behind(team->me, 1, team->size)),
                            baton);
            plait_plan_receive(plan, plait_team_rank(team, plait_ahead(team->me, 1, team->size)),
                               baton);
            plait_plan_wait(plan);
        }
        int owner = plait_ahead(team->me, distance, team->size);
        struct plait_vector slice = plait_slice_of(reduction, vector, owner, team->size);
        void *partial = plait_outbox_bytes(cards[owner].address);
        bool is_left = team->me < owner;
        plait_plan_reduce(plan, reduction->reducer, is_left ? slice.in : partial,
                          is_left ? partial : slice.in, partial, slice.count);
    }
}

bool plait_reduce_by_relay(const struct plait_reduction *reduction, const struct plait_team *team,
                           const struct plait_vector *vector, int root)
{
    struct plait_plan *plan = reduction->plan;
    /* Only a blocking plan can look at the cards before it adds more steps. */
    if (!plan->blocking || !team->on_one_host || team->size <= 2 || team->size >= 2 * PLAIT_RADIX ||
        plait_bytes_in(reduction, vector->count / team->size) <= PLAIT_UNRELAYED_BYTES)
        return false;
    struct card cards[2 * PLAIT_RADIX] = {0};
    cards[team->me] = lay_out_own_slice(reduction, team, vector);
    tell_all(plan, team, (char *)cards, sizeof *cards);
    if (plan->error || !all_take_part(cards, team->size))
        return false;

    reduce_into_others(reduction, team, vector, cards);
    meet(plan, team);
    /* The slice that this rank has finished comes first, while it is in the cache. */
    for (int distance = 1; (root == PLAIT_EVERY_RANK || root == team->me) && distance <= team->size;
         distance++) {
        int owner = plait_behind(team->me, distance, team->size);
        struct plait_vector slice = plait_slice_of(reduction, vector, owner, team->size);
        plait_copy_elements(reduction, slice.out, plait_outbox_bytes(cards[owner].address),
                            slice.count);
    }
    meet(plan, team); /* before any outbox is used again */
    return true;
}
