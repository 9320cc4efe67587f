/* holders.h - memory for messages that came before their receives.
 *
 * A few blocks are kept for the next ones. The C library would give their pages back to the kernel,
 * and getting them again costs several times the copy. Concurrent threads do without them. */
#pragma once

#include <stddef.h>

void *plait_holder_take(size_t size);

/* `size` is the one that was taken. */
void plait_holder_give_back(void *holder, size_t size);

void plait_holders_stop(void);
