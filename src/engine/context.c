#include "engine/match.h"
#include "engine/peer.h"

/* An id is its maker's rank and a counter, which a million ids a second exhaust in a year. Adding
 * the job's random id leaves two ids of different jobs equal with a chance of 1 in 2^64. */
enum { COUNTER_BITS = 45 };

struct plait_context *plait_recent_context;

static struct plait_pool pool = PLAIT_POOL_OF(struct plait_context, "contexts of communicators");
static struct plait_table contexts;
static uint64_t next_id = PLAIT_RESERVED_CONTEXTS;
static void (*visit_message)(struct plait_unexpected *message);

uint64_t plait_context_new_ids(unsigned count)
{
    struct plait_process_name self = plait_transport_name(plait_peers.self);
    uint64_t first = self.job + ((uint64_t)self.rank << COUNTER_BITS | next_id);
    next_id += count;
    return first;
}

struct plait_context *plait_context_look_up(uint64_t id)
{
    struct plait_table_entry *entry = plait_table_find(&contexts, id);
    return entry ? PLAIT_CONTAINER_OF(entry, struct plait_context, entry) : NULL;
}

struct plait_context *plait_context_find(uint64_t id)
{
    struct plait_context *context = plait_context_look_up(id);
    if (context)
        return context;
    context = plait_pool_take(&pool);
    *context = (struct plait_context){.object = context->object,
                                      .posted = PLAIT_LIST_EMPTY(context->posted),
                                      .unexpected = PLAIT_LIST_EMPTY(context->unexpected)};
    plait_table_insert(&contexts, &context->entry, id);
    return context;
}

struct plait_context *plait_context_open(uint64_t id)
{
    struct plait_context *context = plait_context_find(id);
    context->opens++;
    return context;
}

static void destroy(struct plait_table_entry *entry)
{
    struct plait_context *context = PLAIT_CONTAINER_OF(entry, struct plait_context, entry);
    plait_table_clear(&context->posted_table, NULL);
    plait_table_clear(&context->unexpected_table, NULL);
    plait_table_clear(&context->offers, NULL);
    if (plait_recent_context == context)
        plait_recent_context = NULL;
    plait_pool_give_back(&pool, context);
}

void plait_context_close(struct plait_context *context)
{
    /* Messages that nobody received stay, since their senders may yet cancel them. */
    if (--context->opens > 0 || !plait_list_is_empty(&context->unexpected))
        return;
    plait_table_remove(&contexts, &context->entry);
    destroy(&context->entry);
}

static void visit_messages(struct plait_table_entry *entry)
{
    struct plait_context *context = PLAIT_CONTAINER_OF(entry, struct plait_context, entry);
    plait_list_for_each(link, &context->unexpected)
        visit_message(PLAIT_CONTAINER_OF(link, struct plait_unexpected, link));
}

void plait_contexts_visit(void (*visit)(struct plait_unexpected *message))
{
    visit_message = visit;
    plait_table_visit(&contexts, visit_messages);
}

void plait_contexts_stop(void (*dispose)(struct plait_unexpected *message))
{
    plait_contexts_visit(dispose);
    plait_table_clear(&contexts, destroy);
    plait_pool_clear(&pool);
}
