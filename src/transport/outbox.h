/* outbox.h - memory of this process that the others on its host can read in place. What several of
 * them need is then written once, and not once into each of their rings. Concurrent threads may
 * use it. */
#pragma once

#include "transport/shm/segment.h"

/* Memory that is aligned to a page, or NULL if there is not that much now. `size` is not 0. */
void *plait_outbox_take(size_t size);
void plait_outbox_give_back(void *memory, size_t size);

static inline bool plait_outbox_holds(const void *bytes)
{
    return (uintptr_t)bytes - (uintptr_t)plait_segment.outbox < plait_segment.outbox_size;
}

/* An address in any process's outbox that is the same for all on the host, and the way back. */
static inline uint64_t plait_outbox_address(const void *bytes)
{
    return (uint64_t)((const char *)bytes - plait_segment.base);
}

static inline void *plait_outbox_bytes(uint64_t address)
{
    return plait_segment.base + address;
}
