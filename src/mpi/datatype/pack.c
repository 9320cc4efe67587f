#include "mpi/datatype/pack.h"

#include <inttypes.h>

#include "base/error.h"
#include "mpi/datatype/external.h"

static int total_size(int64_t count, int64_t element_size, int64_t *size)
{
    int64_t product;
    if (__builtin_mul_overflow(count, element_size, &product))
        return plait_fail(PLAIT_ERR_COUNT,
                          "the size of %" PRId64 " elements of %" PRId64
                          " bytes does not fit in 64 bits",
                          count, element_size);
    *size = product;
    return PLAIT_SUCCESS;
}

static PLAIT_COLD int fail_to_fit(const char *direction, int64_t capacity, int64_t position,
                                  int64_t count, int64_t element_size)
{
    int64_t size = 0;
    int error = total_size(count, element_size, &size);
    if (error)
        return error;
    if (position < 0 || position > capacity)
        return plait_fail(PLAIT_ERR_ARG, "position is %" PRId64 ", but %ssize is %" PRId64,
                          position, direction, capacity);
    return plait_fail(PLAIT_ERR_TRUNCATE,
                      "%ssize is %" PRId64 ", too small for %" PRId64 " bytes at position %" PRId64,
                      direction, capacity, size, position);
}

static bool fits(int64_t capacity, int64_t position, int64_t count, int64_t element_size)
{
    int64_t size;
    return !__builtin_mul_overflow(count, element_size, &size) && position >= 0 &&
           size <= capacity - position;
}

/* Whether `count` elements fit in the packed buffer, whose `direction` is "in" or "out". */
static int check_fit(const char *direction, int64_t capacity, int64_t position, int64_t count,
                     int64_t element_size)
{
    return fits(capacity, position, count, element_size)
               ? PLAIT_SUCCESS
               : fail_to_fit(direction, capacity, position, count, element_size);
}

static PLAIT_NOINLINE int move_any(bool packs, const void *buffer, int64_t count,
                                   const struct plait_datatype *datatype, void *bytes)
{
    struct plait_span span = plait_span_of(buffer, count, datatype);
    if (plait_unlikely(plait_driver_may_be_loaded())) {
        struct plait_span packed = plait_span_at(bytes, span.size, NULL);
        plait_span_copy(packs ? &packed : &span, packs ? &span : &packed, span.size);
    } else if (packs) {
        plait_span_pack(&span, 0, bytes, span.size);
    } else {
        plait_span_unpack(&span, 0, bytes, span.size);
    }
    return PLAIT_SUCCESS;
}

/* Programs pack one number at a time, so that takes no further call, and no stack frame. */
PLAIT_ALWAYS_INLINE int move(bool packs, const void *buffer, int64_t count,
                             const struct plait_datatype *datatype, const void *packed,
                             int64_t capacity, int64_t *position)
{
    enum { LARGEST_NUMBER = 16 };
    if (!fits(capacity, *position, count, datatype->size))
        return fail_to_fit(packs ? "out" : "in", capacity, *position, count, datatype->size);
    void *bytes = plait_displaced(packed, *position);
    struct plait_span span = plait_host_span_of(buffer, count, datatype);
    *position += (int64_t)span.size;
    if (span.size > LARGEST_NUMBER || span.layout || plait_driver_may_be_loaded())
        return move_any(packs, buffer, count, datatype, bytes);
    plait_copy_bytes(packs ? bytes : span.base, packs ? span.base : bytes, span.size);
    return PLAIT_SUCCESS;
}

int plait_pack(const void *inbuf, int64_t incount, struct plait_datatype *datatype, void *outbuf,
               int64_t outsize, int64_t *position, struct plait_comm *comm)
{
    (void)comm;
    return move(true, inbuf, incount, datatype, outbuf, outsize, position);
}

int plait_unpack(const void *inbuf, int64_t insize, int64_t *position, void *outbuf,
                 int64_t outcount, struct plait_datatype *datatype, struct plait_comm *comm)
{
    (void)comm;
    return move(false, outbuf, outcount, datatype, inbuf, insize, position);
}

int plait_pack_size(int64_t incount, struct plait_datatype *datatype, struct plait_comm *comm,
                    int64_t *size)
{
    (void)comm;
    return total_size(incount, datatype->size, size);
}

static int check_representation(const char *datarep)
{
    if (strcmp(datarep, "external32") != 0)
        return plait_fail(PLAIT_ERR_UNSUPPORTED_DATAREP,
                          "datarep is \"%s\", but only \"external32\" is defined", datarep);
    return PLAIT_SUCCESS;
}

int plait_pack_external(const char *datarep, const void *inbuf, int64_t incount,
                        struct plait_datatype *datatype, void *outbuf, int64_t outsize,
                        int64_t *position)
{
    int error = check_representation(datarep);
    if (!error)
        error = check_fit("out", outsize, *position, incount, datatype->external_size);
    if (!error)
        error = plait_external_encode(inbuf, incount, datatype, plait_displaced(outbuf, *position));
    if (!error)
        *position += incount * datatype->external_size;
    return error;
}

int plait_unpack_external(const char *datarep, const void *inbuf, int64_t insize, int64_t *position,
                          void *outbuf, int64_t outcount, struct plait_datatype *datatype)
{
    int error = check_representation(datarep);
    if (!error)
        error = check_fit("in", insize, *position, outcount, datatype->external_size);
    if (!error)
        error =
            plait_external_decode(outbuf, outcount, datatype, plait_displaced(inbuf, *position));
    if (!error)
        *position += outcount * datatype->external_size;
    return error;
}

int plait_pack_external_size(const char *datarep, int64_t incount, struct plait_datatype *datatype,
                             int64_t *size)
{
    int error = check_representation(datarep);
    return error ? error : total_size(incount, datatype->external_size, size);
}
