#include "layout/stencil.h"

enum { WIDTH = 64 };

/* For 1 to 64 bits. */
static inline uint64_t low_bits(size_t count)
{
    return UINT64_MAX >> (-count % WIDTH);
}

/* A frame holds runs only in rising order, since the shuffle keeps the order of bytes. */
static bool add_run(struct plait_stencil *stencil, struct plait_piece run)
{
    while (run.size > 0) {
        struct plait_frame *frame = &stencil->frames[stencil->count > 0 ? stencil->count - 1 : 0];
        size_t at = stencil->count > 0 ? (size_t)run.offset - (size_t)frame->offset : WIDTH;
        if (at >= WIDTH || frame->mask >> at) {
            if (stencil->count == PLAIT_COUNT_OF(stencil->frames))
                return false;
            frame = &stencil->frames[stencil->count++];
            *frame = (struct plait_frame){.offset = run.offset};
            at = 0;
        }
        size_t size = plait_min(run.size, WIDTH - at);
        frame->mask |= low_bits(size) << at;
        frame->size += size;
        run.offset += (ptrdiff_t)size;
        run.size -= size;
    }
    return true;
}

static void add_turns_that_fit(struct plait_stencil *stencil)
{
    struct plait_frame *frame = stencil->frames, one = *frame;
    ptrdiff_t reach = WIDTH - __builtin_clzll(one.mask);
    if (stencil->stride < reach)
        return;
    for (ptrdiff_t at = stencil->stride; at <= WIDTH - reach; at += stencil->stride) {
        frame->mask |= one.mask << at;
        frame->size += one.size;
        stencil->turns++;
    }
}

/* Than a move for each of a turn's runs. */
static bool is_quicker(const struct plait_stencil *stencil, size_t runs)
{
    if (stencil->count > 1)
        return runs >= 3 * stencil->count;
    return runs > 1 || stencil->turns >= 4;
}

bool plait_stencil_cut(const struct plait_loop *loop, struct plait_stencil *stencil)
{
    struct plait_piece runs[PLAIT_FEW_RUNS];
    if (plait_best_instructions() < PLAIT_AVX512 || plait_piece_runs(loop->body) > PLAIT_FEW_RUNS)
        return false;
    size_t run_count = plait_piece_flatten(loop->body, runs);
    stencil->turns = 1;
    stencil->stride = loop->stride;
    stencil->count = 0;
    for (size_t i = 0; i < run_count; i++)
        if (!add_run(stencil, runs[i]))
            return false;
    if (stencil->count == 1)
        add_turns_that_fit(stencil);
    stencil->is_in_words = true;
    for (size_t i = 0; i < stencil->count; i++)
        stencil->is_in_words &= stencil->frames[i].size % PLAIT_STREAMED_WORD == 0;
    return is_quicker(stencil, run_count);
}

#if defined(__x86_64__)
#include <immintrin.h>

#define WITH_AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi2")))

/* Each shuffle merges into its own input. On AMD's processors one that zeroes waits for whatever
 * was last in its register, and one that stores is slower still. */
WITH_AVX512 PLAIT_ALWAYS_INLINE void copy_frame(enum plait_way way, struct plait_frame frame,
                                                char *memory, char *packed, bool is_narrow)
{
    uint64_t used = low_bits(frame.size);
    memory += frame.offset;
    if (way == PLAIT_SCATTER) {
        plait_fetch_packed(packed);
        __m512i bytes = is_narrow ? _mm512_castsi256_si512(_mm256_maskz_loadu_epi8(used, packed))
                                  : _mm512_maskz_loadu_epi8(used, packed);
        _mm512_mask_storeu_epi8(memory, frame.mask,
                                _mm512_mask_expand_epi8(bytes, frame.mask, bytes));
        return;
    }
    __m512i bytes = _mm512_maskz_loadu_epi8(frame.mask, memory);
    bytes = _mm512_mask_compress_epi8(bytes, frame.mask, bytes);
    if (way == PLAIT_STREAM)
        plait_stream_words(packed, (const char *)&bytes, frame.size);
    else if (is_narrow)
        _mm256_mask_storeu_epi8(packed, used, _mm512_castsi512_si256(bytes));
    else
        _mm512_mask_storeu_epi8(packed, used, bytes);
}

WITH_AVX512 PLAIT_ALWAYS_INLINE void copy_by_one_frame(enum plait_way way,
                                                       const struct plait_stencil *stencil,
                                                       char *memory, char *packed, size_t count,
                                                       bool is_narrow)
{
    struct plait_frame frame = stencil->frames[0];
    size_t turns = stencil->turns;
    ptrdiff_t stride = stencil->stride;
    for (; count >= turns; count -= turns) {
        copy_frame(way, frame, memory, packed, is_narrow);
        memory += (ptrdiff_t)turns * stride;
        packed += frame.size;
    }
    if (count > 0) {
        frame.mask &= low_bits(count * (size_t)stride);
        frame.size = (size_t)__builtin_popcountll(frame.mask);
        copy_frame(way == PLAIT_STREAM ? PLAIT_GATHER : way, frame, memory, packed, is_narrow);
    }
}

WITH_AVX512 PLAIT_ALWAYS_INLINE void copy_turns(enum plait_way way,
                                                const struct plait_stencil *stencil, char *memory,
                                                char *packed, size_t count)
{
    if (stencil->count > 1) {
        for (; count > 0; count--, memory += stencil->stride) {
            for (size_t i = 0; i < stencil->count; packed += stencil->frames[i++].size)
                copy_frame(way, stencil->frames[i], memory, packed, false);
        }
    } else if (stencil->frames[0].size <= WIDTH / 2) {
        copy_by_one_frame(way, stencil, memory, packed, count, true);
    } else {
        copy_by_one_frame(way, stencil, memory, packed, count, false);
    }
}

WITH_AVX512 void plait_stencil_copy(enum plait_way way, const struct plait_stencil *stencil,
                                    char *memory, char *packed, size_t count)
{
    if (way == PLAIT_SCATTER)
        copy_turns(PLAIT_SCATTER, stencil, memory, packed, count);
    else if (way == PLAIT_GATHER || !stencil->is_in_words)
        copy_turns(PLAIT_GATHER, stencil, memory, packed, count);
    else
        copy_turns(PLAIT_STREAM, stencil, memory, packed, count);
}

WITH_AVX512 PLAIT_ALWAYS_INLINE void copy_run(char *to, const char *from, size_t size)
{
    if (size <= WIDTH / 2) {
        uint32_t mask = (uint32_t)low_bits(size);
        _mm256_mask_storeu_epi8(to, mask, _mm256_maskz_loadu_epi8(mask, from));
    } else if (size <= WIDTH) {
        memcpy(to, from, WIDTH / 2);
        memcpy(to + size - WIDTH / 2, from + size - WIDTH / 2, WIDTH / 2);
    } else {
        plait_copy_vectors(to, from, size);
    }
}

WITH_AVX512 void plait_copy_masked_runs(enum plait_way way, char *memory, char *packed,
                                        const struct plait_entries *list, size_t first, size_t end)
{
    const ptrdiff_t *offsets = list->offsets;
    const size_t *starts = list->starts;
    for (size_t i = first; i < end; i++) {
        size_t size = starts[i + 1] - starts[i];
        if (way == PLAIT_SCATTER) {
            plait_fetch_packed(packed);
            copy_run(memory + offsets[i], packed, size);
        } else {
            copy_run(packed, memory + offsets[i], size);
        }
        packed += size;
    }
}

#else

void plait_copy_masked_runs(enum plait_way way, char *memory, char *packed,
                            const struct plait_entries *list, size_t first, size_t end)
{
    (void)way, (void)memory, (void)packed, (void)list, (void)first, (void)end;
}

void plait_stencil_copy(enum plait_way way, const struct plait_stencil *stencil, char *memory,
                        char *packed, size_t count)
{
    (void)way, (void)stencil, (void)memory, (void)packed, (void)count;
}

#endif
