/* bcast.c - MPI_Bcast. */
#include "mpi/coll/coll.h"
#include "mpi/coll/hosts.h"
#include "mpi/coll/round.h"

/* Returns which member leads this rank's part. */
PLAIT_ALWAYS_INLINE int bcast_to_parts(struct plait_plan *plan, struct plait_split split,
                                       const struct plait_span *span, int root)
{
    int leader = plait_leader_within(&split, split.own, root);
    if (split.team->me == root) {
        for (int distance = 1; distance < split.parts; distance++) {
            int part = plait_ahead(split.own, distance, split.parts);
            plait_plan_send(plan, plait_leader_rank(&split, part, root), *span);
        }
    } else if (split.own_part.me == leader) {
        plait_plan_receive(plan, plait_team_rank(split.team, root), *span);
        plait_plan_wait(plan);
    }
    return leader;
}

static void bcast_down_tree(struct plait_plan *plan, const struct plait_team *team,
                            const struct plait_span *span, int root)
{
    if (plait_likely(team->size <= PLAIT_RADIX)) {
        bcast_to_parts(plan, plait_split_into_members(team), span, root);
        return;
    }
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    bcast_down_tree(plan, &split.own_part, span, bcast_to_parts(plan, split, span, root));
}

/* A rank's place in a tree in which node n has the children from `fanout` * n + 1 on. */
struct node {
    int number, fanout, first_child, children;
};

/* Between hosts no rank sends the data more than twice. Within one, it writes them only once. */
static struct node node_of(const struct plait_team *team, int root)
{
    struct node node = {plait_behind(team->me, root, team->size),
                        team->on_one_host ? PLAIT_RADIX : 2, 0, 0};
    int64_t first_child = (int64_t)node.number * node.fanout + 1;
    if (first_child < team->size) {
        node.first_child = (int)first_child;
        node.children = (int)plait_min(node.fanout, team->size - first_child);
    }
    return node;
}

static int rank_of_node(const struct plait_team *team, int root, int number)
{
    return plait_team_rank(team, plait_ahead(root, number, team->size));
}

/* Where a rank puts pieces that it cannot send from the user's buffer, or had better not. */
static char *stage_for(struct plait_plan *plan, const struct plait_team *team, struct node node,
                       const struct plait_span *span, size_t size)
{
    char *stage = NULL;
    if (team->on_one_host && node.children > 1 && !plait_span_is_on_gpu(span))
        stage = plait_plan_outbox(plan, size);
    return stage || plait_span_is_one_run(span) ? stage : plait_plan_scratch(plan, size);
}

/* Pieces flow down a tree. They are cut by bytes, since datatypes may differ. */
static void bcast_in_pieces(struct plait_plan *plan, const struct plait_team *team,
                            struct plait_span span, int root)
{
    size_t piece_size = PLAIT_BCAST_PIECE_BYTES;
    while (team->on_one_host &&
           piece_size < plait_min(span.size / PLAIT_WINDOW, PLAIT_SEGMENT_BYTES / 4))
        piece_size *= 2;
    struct node node = node_of(team, root);
    size_t stage_size = plait_min(span.size, 4 * piece_size);
    char *stage = stage_for(plan, team, node, &span, stage_size);

    for (size_t position = 0; position < span.size; position += piece_size) {
        size_t length = plait_min(span.size - position, piece_size), place = position % stage_size;
        if (place == 0)
            plait_plan_wait(plan);
        struct plait_span piece =
            stage ? plait_span_of_bytes(stage + place, length)
                  : (struct plait_span){span.base + position, length, span.layout};
        if (node.number > 0) {
            plait_plan_receive(plan, rank_of_node(team, root, (node.number - 1) / node.fanout),
                               piece);
            plait_plan_wait_for_receives(plan);
        } else if (stage) {
            plait_plan_pack(plan, span, position, piece);
        }
        for (int child = node.first_child; child < node.first_child + node.children; child++)
            plait_plan_send(plan, rank_of_node(team, root, child), piece);
        if (stage && node.number > 0)
            plait_plan_unpack(plan, span, position, piece);
    }
}

inline void plait_bcast_in_team(struct plait_plan *plan, const struct plait_team *team,
                                const struct plait_span *span, int root)
{
    if (team->on_one_host ? team->size > 2 && span->size > PLAIT_MULTICAST_BYTES
                          : team->size > PLAIT_RADIX && span->size > PLAIT_BCAST_PIECE_BYTES)
        bcast_in_pieces(plan, team, *span, root);
    else
        bcast_down_tree(plan, team, span, root);
    plait_plan_wait(plan);
}

/* A root that does not lead its host serves that host first, and so its leader too. */
static PLAIT_NOINLINE void bcast_by_hosts(struct plait_plan *plan, const struct plait_hosts *hosts,
                                          struct plait_span span, int root)
{
    int member = plait_member_of_host(hosts, root);
    if (member > 0)
        plait_bcast_in_team(plan, &hosts->own, &span, member);
    if (plait_leads_host(hosts))
        plait_bcast_in_team(plan, &hosts->leaders, &span, hosts->place[root]);
    if (member == 0)
        plait_bcast_in_team(plan, &hosts->own, &span, 0);
}

void plait_plan_bcast(struct plait_plan *plan, struct plait_span span, int root)
{
    const struct plait_hosts *hosts = plait_hosts_of(plan);
    struct plait_team team = plait_team_of(plan);
    if (hosts)
        bcast_by_hosts(plan, hosts, span, root);
    else
        plait_bcast_in_team(plan, &team, &span, root);
}

static void bcast_between_groups(struct plait_plan *plan, struct plait_span span, int root)
{
    if (root == PLAIT_ROOT) {
        plait_plan_send(plan, plait_plan_remote(plan, 0), span);
        return;
    }
    if (plan->comm->rank == 0) {
        plait_plan_receive(plan, plait_plan_remote(plan, root), span);
        plait_plan_wait(plan);
    }
    plait_plan_bcast(plan, span, 0);
}

static PLAIT_NOINLINE int bcast_by_plan(void *buffer, int64_t count,
                                        struct plait_datatype *datatype, int root,
                                        struct plait_comm *comm, const struct plait_form *form)
{
    if (root == PLAIT_PROC_NULL)
        return plait_plan_nothing(comm, form, plait_intent_of(PLAIT_BCAST));
    struct plait_span span = plait_span_of(buffer, count, datatype);
    struct plait_intent intent = {PLAIT_BCAST, root, (int64_t)span.size};
    if (plait_is_empty(comm, intent))
        return plait_plan_nothing(comm, form, intent);
    struct plait_plan storage;
    struct plait_plan *plan = plait_plan_begin(&storage, comm, form, intent);
    if (plait_comm_is_inter(comm))
        bcast_between_groups(plan, span, root);
    else
        plait_plan_bcast(plan, span, root);
    return plait_plan_end(plan);
}

int plait_bcast(void *buffer, int64_t count, struct plait_datatype *datatype, int root,
                struct plait_comm *comm, const struct plait_form *form)
{
    size_t size = (size_t)count * (size_t)datatype->size;
    if (!plait_round_suits(comm, form, size) || !plait_round_takes(datatype))
        return bcast_by_plan(buffer, count, datatype, root, comm, form);
    struct plait_intent intent = {PLAIT_BCAST, root, (int64_t)size};
    if (root == comm->rank)
        return plait_round_run(
            comm, intent,
            (struct plait_round){
                .to = PLAIT_ALL_OTHERS, .from = PLAIT_NOBODY, .size = size, .out = buffer});
    return plait_round_run(
        comm, intent,
        (struct plait_round){.to = PLAIT_NOBODY, .from = root, .size = size, .in = buffer});
}
