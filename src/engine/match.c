#include "engine/match.h"

/* A queue is searched this far before it is worth hashing. */
enum { SCAN_DEPTH = 8 };

static unsigned pattern_of(int source, int tag)
{
    return (source == PLAIT_ANY_SOURCE ? PLAIT_WILD_SOURCE : 0) |
           (tag == PLAIT_ANY_TAG ? PLAIT_WILD_TAG : 0);
}

static uint64_t key_of(unsigned pattern, int source, int tag)
{
    return (uint64_t)(uint32_t)(pattern & PLAIT_WILD_SOURCE ? PLAIT_ANY_SOURCE : source) << 32 |
           (uint32_t)(pattern & PLAIT_WILD_TAG ? PLAIT_ANY_TAG : tag);
}

static struct plait_posted *posted_at(struct plait_list *link)
{
    return PLAIT_CONTAINER_OF(link, struct plait_posted, link);
}

static struct plait_unexpected *unexpected_at(struct plait_list *link)
{
    return PLAIT_CONTAINER_OF(link, struct plait_unexpected, link);
}

/* The receives that are not in the table yet are the youngest. */
static void index_posted(struct plait_context *context)
{
    struct plait_list *queue = &context->posted, *link = queue;
    if (context->posted_table.count == 0) {
        context->posted_patterns = 0;
        link = queue->next;
    } else {
        while (posted_at(link->previous)->age == 0)
            link = link->previous;
    }
    for (; link != queue; link = link->next) {
        struct plait_posted *receive = posted_at(link);
        receive->age = ++context->posted_age;
        context->posted_patterns |= 1U << pattern_of(receive->source, receive->tag);
        plait_table_insert(&context->posted_table, &receive->entry,
                           key_of(PLAIT_EXACT, receive->source, receive->tag));
    }
}

static struct plait_posted *look_up_posted(const struct plait_context *context, uint64_t key)
{
    struct plait_table_entry *entry = plait_table_find(&context->posted_table, key);
    return entry ? PLAIT_CONTAINER_OF(entry, struct plait_posted, entry) : NULL;
}

static PLAIT_NOINLINE struct plait_posted *search_posted(struct plait_context *context, int source,
                                                         int tag)
{
    struct plait_list *link = context->posted.next;
    for (int depth = 0; depth < SCAN_DEPTH && context->posted_table.count == 0; depth++) {
        if (plait_matches(posted_at(link)->source, posted_at(link)->tag, source, tag))
            return posted_at(link);
        link = link->next;
        if (link == &context->posted)
            return NULL;
    }

    index_posted(context);
    struct plait_posted *oldest = NULL;
    for (unsigned patterns = context->posted_patterns; patterns; patterns &= patterns - 1) {
        struct plait_posted *receive =
            look_up_posted(context, key_of((unsigned)__builtin_ctz(patterns), source, tag));
        if (receive && (!oldest || receive->age < oldest->age))
            oldest = receive;
    }
    return oldest;
}

/* A receive in the table is older than all that are not. */
struct plait_posted *plait_match_search_posted(struct plait_context *context, int source, int tag)
{
    struct plait_posted *receive = context->posted_patterns == 1U << PLAIT_EXACT
                                       ? look_up_posted(context, key_of(PLAIT_EXACT, source, tag))
                                       : NULL;
    return receive ? receive : search_posted(context, source, tag);
}

/* The messages that are not in the table under this pattern yet are the youngest. */
static void index_unexpected(struct plait_context *context, unsigned pattern)
{
    struct plait_list *queue = &context->unexpected, *link = queue;
    while (link->previous != queue && !(unexpected_at(link->previous)->patterns & 1U << pattern))
        link = link->previous;
    for (; link != queue; link = link->next) {
        struct plait_unexpected *message = unexpected_at(link);
        message->patterns |= 1U << pattern;
        plait_table_insert(&context->unexpected_table, &message->entries[pattern],
                           key_of(pattern, message->source, message->tag));
    }
}

struct plait_unexpected *plait_match_search_unexpected(struct plait_context *context, int source,
                                                       int tag)
{
    struct plait_list *link = context->unexpected.next;
    for (int depth = context->unexpected_table.count ? 1 : SCAN_DEPTH; depth > 0; depth--) {
        if (plait_matches(source, tag, unexpected_at(link)->source, unexpected_at(link)->tag))
            return unexpected_at(link);
        link = link->next;
        if (link == &context->unexpected)
            return NULL;
    }

    unsigned pattern = pattern_of(source, tag);
    index_unexpected(context, pattern);
    struct plait_table_entry *entry =
        plait_table_find(&context->unexpected_table, key_of(pattern, source, tag));
    return entry ? PLAIT_CONTAINER_OF(entry - pattern, struct plait_unexpected, entries) : NULL;
}

void plait_match_add_unexpected(struct plait_context *context, struct plait_unexpected *message,
                                int source, int tag)
{
    message->source = source;
    message->tag = tag;
    message->patterns = 0;
    plait_list_append(&context->unexpected, &message->link);
}

void plait_match_remove_unexpected(struct plait_context *context, struct plait_unexpected *message)
{
    plait_list_remove(&message->link);
    for (unsigned patterns = message->patterns; patterns; patterns &= patterns - 1)
        plait_table_remove(&context->unexpected_table, &message->entries[__builtin_ctz(patterns)]);
}
