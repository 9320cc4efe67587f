/* match.h - a context's two queues: receives that wait for a message, and the reverse.
 *
 * Each is a list in order of age, and most searches end at its first few members. Only when one
 * does not are the members entered in a hash table, so a search is quick at any depth. */
#pragma once

#include "base/concurrent.h"
#include "base/pool.h"
#include "base/table.h"
#include "engine/context.h"
#include "engine/envelope.h"

/* The patterns that one message can match, bar the one with both wildcards. */
enum { PLAIT_EXACT, PLAIT_WILD_SOURCE, PLAIT_WILD_TAG, PLAIT_INDEXED_PATTERNS };

/* A receive's place in the queue. */
struct plait_posted {
    struct plait_list link;
    int source, tag;
    uint64_t age; /* its order among those in the table; 0 if it is not there */
    struct plait_table_entry entry;
};

/* A message's place in the queue. */
struct plait_unexpected {
    struct plait_list link;
    int source, tag;
    unsigned patterns; /* a bit for each of `entries` that is in the table */
    struct plait_table_entry entries[PLAIT_INDEXED_PATTERNS];
};

struct plait_context {
    struct plait_object object;
    struct plait_list posted, unexpected;
    struct plait_lock lock;
    struct plait_table_entry entry; /* its key is the context's id */
    struct plait_table posted_table, unexpected_table;
    struct plait_table offers; /* the unexpected messages that their senders may withdraw */
    uint64_t posted_age;
    unsigned posted_patterns; /* a bit for each pattern that posted_table may hold */
    int opens;
    bool is_probed; /* in vain, for the pattern below */
    int probed_source, probed_tag;
};

/* The context with this id, or NULL. Safe for concurrent threads. */
struct plait_context *plait_context_look_up(uint64_t id);

/* The context that was looked up last, or NULL; and the slow half of plait_context_of(). */
extern PLAIT_HIDDEN struct plait_context *plait_recent_context;
struct plait_context *plait_context_find(uint64_t id);

/* The context with this id, made on first mention. */
static inline struct plait_context *plait_context_of(uint64_t id)
{
    if (plait_unlikely(!plait_recent_context || plait_recent_context->entry.key != id))
        plait_recent_context = plait_context_find(id);
    return plait_recent_context;
}

/* Pass every message that awaits a receive to `visit`. */
void plait_contexts_visit(void (*visit)(struct plait_unexpected *message));

/* Forget every context, and pass the messages that nobody received to `dispose`. */
void plait_contexts_stop(void (*dispose)(struct plait_unexpected *message));

/* The slow halves of the two searches. */
struct plait_posted *plait_match_search_posted(struct plait_context *context, int source, int tag);
struct plait_unexpected *plait_match_search_unexpected(struct plait_context *context, int source,
                                                       int tag);

void plait_match_add_unexpected(struct plait_context *context, struct plait_unexpected *message,
                                int source, int tag);
void plait_match_remove_unexpected(struct plait_context *context, struct plait_unexpected *message);

static inline bool plait_matches(int wanted_source, int wanted_tag, int source, int tag)
{
    return (wanted_source == source || wanted_source == PLAIT_ANY_SOURCE) &&
           (wanted_tag == tag || wanted_tag == PLAIT_ANY_TAG);
}

static inline void plait_match_add_posted(struct plait_context *context,
                                          struct plait_posted *receive, int source, int tag)
{
    receive->source = source;
    receive->tag = tag;
    receive->age = 0;
    plait_list_append(&context->posted, &receive->link);
}

static inline void plait_match_remove_posted(struct plait_context *context,
                                             struct plait_posted *receive)
{
    plait_list_remove(&receive->link);
    if (plait_unlikely(receive->age))
        plait_table_remove(&context->posted_table, &receive->entry);
}

/* The oldest receive that takes such a message, or NULL. */
static inline struct plait_posted *plait_match_posted(struct plait_context *context, int source,
                                                      int tag)
{
    if (plait_list_is_empty(&context->posted))
        return NULL;
    struct plait_posted *oldest =
        PLAIT_CONTAINER_OF(context->posted.next, struct plait_posted, link);
    if (plait_likely(plait_matches(oldest->source, oldest->tag, source, tag)))
        return oldest;
    return plait_match_search_posted(context, source, tag);
}

/* The oldest message that such a receive takes, or NULL. */
static inline struct plait_unexpected *plait_match_unexpected(struct plait_context *context,
                                                              int source, int tag)
{
    if (plait_likely(plait_list_is_empty(&context->unexpected)))
        return NULL;
    return plait_match_search_unexpected(context, source, tag);
}

/* The poll that brings such a message then ends with it. */
static inline void plait_context_note_vain_probe(struct plait_context *context, int source, int tag)
{
    context->is_probed = true;
    context->probed_source = source;
    context->probed_tag = tag;
}
