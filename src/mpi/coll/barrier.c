/* barrier.c - MPI_Barrier: an exchange of empty messages. */
#include "mpi/coll/coll.h"
#include "mpi/coll/hosts.h"
#include "mpi/coll/round.h"

static const struct plait_span nothing;

PLAIT_ALWAYS_INLINE void meet_other_parts(struct plait_plan *plan, struct plait_split split)
{
    plait_send_to_other_parts(plan, &split, nothing);
    for (int part = 0; part < split.parts; part++)
        if (part != split.own)
            plait_plan_receive(plan, plait_counterpart_rank(&split, part), nothing);
    plait_plan_wait(plan);
}

static void meet(struct plait_plan *plan, const struct plait_team *team)
{
    if (plait_likely(team->size <= PLAIT_RADIX)) {
        meet_other_parts(plan, plait_split_into_members(team));
        return;
    }
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    meet(plan, &split.own_part);
    meet_other_parts(plan, split);
}

static void report_to_first(struct plait_plan *plan, const struct plait_team *team)
{
    struct plait_split split = plait_split_of(team, PLAIT_RADIX);
    if (split.own_part.size > 1)
        report_to_first(plan, &split.own_part);
    if (team->me == 0) {
        for (int part = 1; part < split.parts; part++)
            plait_plan_receive(plan, plait_leader_rank(&split, part, 0), nothing);
        plait_plan_wait(plan);
    } else if (split.own_part.me == 0) {
        plait_plan_send(plan, plait_team_rank(team, 0), nothing);
    }
}

static PLAIT_NOINLINE void meet_by_hosts(struct plait_plan *plan, const struct plait_hosts *hosts)
{
    report_to_first(plan, &hosts->own);
    if (plait_leads_host(hosts))
        meet(plan, &hosts->leaders);
    plait_bcast_in_team(plan, &hosts->own, &nothing, 0);
}

void plait_plan_barrier(struct plait_plan *plan)
{
    const struct plait_hosts *hosts = plait_hosts_of(plan);
    struct plait_team team = plait_team_of(plan);
    if (hosts)
        meet_by_hosts(plan, hosts);
    else
        meet(plan, &team);
}

/* Once a group has met, its first rank can speak for it. */
static void meet_remote_group(struct plait_plan *plan)
{
    if (plan->comm->rank == 0) {
        plait_plan_send(plan, plait_plan_remote(plan, 0), nothing);
        plait_plan_receive(plan, plait_plan_remote(plan, 0), nothing);
        plait_plan_wait(plan);
    }
    plait_plan_bcast(plan, nothing, 0);
}

static PLAIT_NOINLINE int barrier_by_plan(struct plait_comm *comm, const struct plait_form *form)
{
    struct plait_plan storage;
    struct plait_plan *plan =
        plait_plan_begin(&storage, comm, form, plait_intent_of(PLAIT_BARRIER));
    plait_plan_barrier(plan);
    if (plait_comm_is_inter(comm))
        meet_remote_group(plan);
    return plait_plan_end(plan);
}

int plait_barrier(struct plait_comm *comm, const struct plait_form *form)
{
    if (!plait_round_suits(comm, form, 0))
        return barrier_by_plan(comm, form);
    return plait_round_run(comm, plait_intent_of(PLAIT_BARRIER),
                           (struct plait_round){.to = PLAIT_ALL_OTHERS, .from = PLAIT_ALL_OTHERS});
}
