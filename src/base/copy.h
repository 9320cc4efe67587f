/* copy.h - copies into and out of memory that another core reads or wrote.
 *
 * glibc's memcpy turns to "rep movsb" at a few kilobytes. On AMD's processors that fetches lines
 * from another core's cache at a half to a third of the speed of plain vector loads, and it is
 * twenty times slower if the two addresses differ by a few bytes, modulo the page size. From
 * Zen 5 on only the latter holds, and it is otherwise the quickest copy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* memcpy, by vector loads and stores where they are quicker. */
void plait_copy_vectors(void *to, const void *from, size_t size);

/* Whether a long such copy replaces whole lines without fetching their old bytes. */
bool plait_copy_overwrites(const void *to, const void *from);

/* Write straight to main memory, from where a core that shares no cache with this one fetches
 * faster than from this core's. It also saves reading the old bytes.
 * The new ones are ordered before later stores only by plait_copy_fence(). */
void plait_copy_past_cache(void *to, const void *from, size_t size);
void plait_copy_fence(void);
