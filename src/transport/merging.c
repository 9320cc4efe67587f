#include "transport/merging.h"

#include "base/compiler.h"

enum {
    SENT_AT_ONCE = 3,
    PROMPT = 3 * 1000,       /* a pause this soon shows that no send would have lost by waiting */
    LONGEST_GAP = 10 * 1000, /* within a run */
    UNTIMED_SENDS = 5,
    RAPID = PROMPT / (UNTIMED_SENDS + 1), /* so those cannot make a pause seem late */
    /* Each delay that did harm takes this long to live down. So at worst a rank loses one part in
     * 200 of its time. */
    HARMFUL = 200 * 1000,
    WARINESS = 200 * 1000 * 1000,
    /* A prompt run earns trust if merging would have saved a call, and else uses up 1. */
    EARNED = 4,
    MOST_TRUST = 2 * PLAIT_ENOUGH_TRUST,
};

/* Distrust is dear too. So one delay is forgiven, and more for runs that are unlike the culprit, as
 * in the program's next phase. */
static bool is_forgiven(const struct plait_merging *merging, uint64_t now)
{
    uint64_t delays = merging->timed_sends == merging->culprits_sends ? 1 : 3;
    return now + delays * WARINESS >= merging->blameless_at;
}

void plait_merging_pause(struct plait_merging *merging, uint64_t now)
{
    if (merging->last_send == 0)
        return;
    uint64_t delay = now - merging->last_send;
    if (delay > HARMFUL && plait_merging_expects_pause(merging)) {
        merging->blameless_at = plait_max(merging->blameless_at, now) + WARINESS;
        merging->culprits_sends = merging->timed_sends;
        merging->trust = 0;
    } else if (delay > PROMPT) {
        merging->trust /= 2;
    } else if (!merging->could_merge) {
        merging->trust -= merging->trust > 0;
    } else if (merging->trust < MOST_TRUST && is_forgiven(merging, now)) {
        merging->trust += EARNED;
    }
    plait_merging_disregard(merging);
}

bool plait_merging_send(struct plait_merging *merging, struct plait_streak *streak, uint64_t now)
{
    if (now - merging->last_send > LONGEST_GAP)
        plait_merging_pause(merging, now);
    if (streak->run != merging->run)
        *streak = (struct plait_streak){.run = merging->run};
    merging->timed_sends = merging->last_send == 0 ? 1 : merging->timed_sends + 1;
    merging->untimed = now - merging->last_send < RAPID ? UNTIMED_SENDS : 0;
    merging->last_send = now;
    merging->could_merge |= streak->sends > 0;
    streak->sends += streak->sends <= SENT_AT_ONCE;
    streak->is_merged = streak->sends > SENT_AT_ONCE;
    return streak->is_merged || plait_merging_expects_pause(merging);
}
