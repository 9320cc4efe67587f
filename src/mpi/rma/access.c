/* MPI's communication calls: check an access, then make it here or have the target make it. */
#include "mpi/datatype/basic.h"
#include "mpi/request/request.h"
#include "mpi/rma/epoch.h"
#include "mpi/rma/origin.h"

/* The memory that a call names, in its own terms. */
struct aim {
    int rank;
    int64_t disp, count;
    const struct plait_datatype *datatype;
};

/* The lowest byte of the aim and the one past its highest. False if they overflow. */
PLAIT_ALWAYS_INLINE bool find_bounds(struct aim aim, int64_t disp_unit, int64_t *low, int64_t *high)
{
    int64_t start, last;
    return !__builtin_mul_overflow(aim.disp, disp_unit, &start) &&
           !__builtin_add_overflow(start, aim.datatype->true_lb, &start) &&
           !__builtin_mul_overflow(aim.count - 1, aim.datatype->extent, &last) &&
           !__builtin_add_overflow(start, last < 0 ? last : 0, low) &&
           !__builtin_add_overflow(start, last > 0 ? last : 0, high) &&
           !__builtin_add_overflow(*high, aim.datatype->true_extent, high);
}

static PLAIT_COLD int fail_out_of_range(const struct plait_win *win, struct aim aim)
{
    const struct plait_target *target = &win->targets[aim.rank];
    int64_t low, high;
    if (!find_bounds(aim, target->disp_unit, &low, &high))
        return plait_fail(PLAIT_ERR_RMA_RANGE,
                          "target_disp is %lld and target_count is %lld, which no memory reaches",
                          (long long)aim.disp, (long long)aim.count);
    if (win->flavor == PLAIT_FLAVOR_DYNAMIC)
        return plait_fail_unattached(aim.rank, (uint64_t)low);
    return plait_fail(
        PLAIT_ERR_RMA_RANGE,
        "target_disp is %lld, so the access covers bytes %lld to %lld, but the window "
        "of rank %d has %lld bytes",
        (long long)aim.disp, (long long)low, (long long)high - 1, aim.rank,
        (long long)target->size);
}

static PLAIT_COLD int fail_too_large(const char *from, size_t size, const char *to, size_t room)
{
    return plait_fail(PLAIT_ERR_TRUNCATE,
                      "%s_count and %s_datatype describe %zu bytes, but %s_count and %s_datatype "
                      "only %zu",
                      from, from, size, to, to, room);
}

PLAIT_ALWAYS_INLINE size_t size_of(struct aim aim)
{
    size_t size;
    return __builtin_mul_overflow(aim.count, aim.datatype->size, &size) ? SIZE_MAX : size;
}

/* Find the place of the aim's first `size` bytes. False if the aim is known to be out of range. */
PLAIT_ALWAYS_INLINE bool locate(const struct plait_win *win, struct aim aim, size_t size,
                                struct plait_place *place)
{
    const struct plait_target *target = &win->targets[aim.rank];
    int64_t low, high;
    if (!find_bounds(aim, target->disp_unit, &low, &high) || low < 0 || high > target->reach)
        return false;
    *place = (struct plait_place){aim.disp * target->disp_unit + aim.datatype->element.offset, size,
                                  plait_layout_of(aim.count, aim.datatype)};
    return plait_likely(win->flavor != PLAIT_FLAVOR_DYNAMIC) || !target->direct ||
           plait_regions_hold(win, *place, 0, size);
}

PLAIT_ALWAYS_INLINE void copy(const struct plait_span *to, const struct plait_span *from,
                              size_t size)
{
    if (plait_likely(!to->layout && !from->layout))
        plait_copy_bytes(to->base, from->base, size);
    else
        plait_span_copy(to, from, size);
}

/* An update whose operand or result is not one run, or that is long, goes a chunk at a time. */
static PLAIT_NOINLINE void update_in_chunks(const struct plait_win *win,
                                            const struct plait_target *target,
                                            const struct plait_access *access,
                                            const struct plait_span *memory)
{
    const struct plait_span *operand = &access->operand, *result = &access->result;
    alignas(PLAIT_CACHE_LINE) char packed_operand[PLAIT_UPDATE_CHUNK];
    alignas(PLAIT_CACHE_LINE) char packed_result[PLAIT_UPDATE_CHUNK];
    for (size_t done = 0; done < memory->size; done += PLAIT_UPDATE_CHUNK) {
        size_t size = plait_min(memory->size - done, PLAIT_UPDATE_CHUNK);
        const char *from = operand->layout ? packed_operand : plait_displaced(operand->base, done);
        char *to = result->layout ? packed_result : plait_displaced(result->base, done);
        if (operand->layout)
            plait_span_gather(operand, done, packed_operand, size);
        plait_update_apply(win, target, access->update, memory, done, size, from,
                           result->size > 0 ? to : NULL);
        if (result->layout)
            plait_span_scatter(result, done, packed_result, size);
    }
}

PLAIT_ALWAYS_INLINE void access_directly(const struct plait_win *win,
                                         const struct plait_target *target,
                                         const struct plait_access *access,
                                         struct plait_place place)
{
    struct plait_span memory = plait_place_span(target, place);
    if (access->kind == PLAIT_RMA_PUT)
        copy(&memory, &access->operand, memory.size);
    else if (access->kind == PLAIT_RMA_GET)
        copy(&access->result, &memory, memory.size);
    else if (access->operand.layout || access->result.layout || memory.size > PLAIT_UPDATE_CHUNK)
        update_in_chunks(win, target, access, &memory);
    else
        plait_update_apply(win, target, access->update, &memory, 0, memory.size,
                           access->operand.base, access->result.base);
    /* Its request is complete at once, and what the program reads next must not be older. */
    if (access->kind != PLAIT_RMA_PUT)
        atomic_thread_fence(memory_order_acquire);
}

/* Carry out an access to the first `size` bytes of the aim. */
PLAIT_ALWAYS_INLINE int perform(struct plait_win *win, struct aim aim, size_t size,
                                const struct plait_access *access, struct plait_request **request)
{
    if (request)
        *request = &plait_predefined_requests[PLAIT_REQUEST_DONE];
    if (!plait_win_has_rank(win, aim.rank))
        return plait_win_excuse_rank(win, "target_rank", aim.rank);
    int error = plait_epoch_admit(win, aim.rank);
    if (plait_unlikely(error || size == 0))
        return error;
    struct plait_place place;
    if (plait_unlikely(!locate(win, aim, size, &place)))
        return fail_out_of_range(win, aim);
    plait_win_need_fence(win);
    if (win->targets[aim.rank].direct)
        access_directly(win, &win->targets[aim.rank], access, place);
    else
        plait_origin_access(plait_tie_of(win, aim.rank), access, &place, request);
    return PLAIT_SUCCESS;
}

int plait_put(const void *origin_addr, int64_t origin_count, struct plait_datatype *origin_datatype,
              int target_rank, int64_t target_disp, int64_t target_count,
              struct plait_datatype *target_datatype, struct plait_win *win,
              struct plait_request **request)
{
    struct aim aim = {target_rank, target_disp, target_count, target_datatype};
    struct plait_access access = {.kind = PLAIT_RMA_PUT,
                                  .operand =
                                      plait_span_of(origin_addr, origin_count, origin_datatype)};
    if (plait_unlikely(access.operand.size > size_of(aim)) && target_rank != PLAIT_PROC_NULL)
        return fail_too_large("origin", access.operand.size, "target", size_of(aim));
    return perform(win, aim, access.operand.size, &access, request);
}

int plait_get(void *origin_addr, int64_t origin_count, struct plait_datatype *origin_datatype,
              int target_rank, int64_t target_disp, int64_t target_count,
              struct plait_datatype *target_datatype, struct plait_win *win,
              struct plait_request **request)
{
    struct aim aim = {target_rank, target_disp, target_count, target_datatype};
    struct plait_access access = {
        .kind = PLAIT_RMA_GET, .result = plait_span_of(origin_addr, origin_count, origin_datatype)};
    if (plait_unlikely(size_of(aim) > access.result.size) && target_rank != PLAIT_PROC_NULL)
        return fail_too_large("target", size_of(aim), "origin", access.result.size);
    return perform(win, aim, size_of(aim), &access, request);
}

/* The update that `op` makes to the aim, with an operand of the type `origin`. */
PLAIT_ALWAYS_INLINE int choose_update(struct plait_op *op, const struct plait_datatype *origin,
                                      struct aim aim, struct plait_update *update)
{
    if (!plait_object_is_predefined(&op->object))
        return plait_fail(PLAIT_ERR_OP, "op is the program's own, but must be a predefined one");
    uint8_t basic = aim.datatype->basic;
    *update = (struct plait_update){(uint8_t)op->object.index, basic};
    if (update->op == PLAIT_OP_REPLACE || update->op == PLAIT_OP_NO_OP || size_of(aim) == 0)
        return PLAIT_SUCCESS;
    if (origin->size > 0 && plait_basics[origin->basic].number != plait_basics[basic].number)
        return plait_fail(PLAIT_ERR_TYPE, "origin_datatype and target_datatype are not made of the "
                                          "same predefined type");
    struct plait_reducer reducer;
    return plait_reducer_init(&reducer, op, &plait_predefined_datatypes[basic]);
}

int plait_accumulate(const void *origin_addr, int64_t origin_count,
                     struct plait_datatype *origin_datatype, int target_rank, int64_t target_disp,
                     int64_t target_count, struct plait_datatype *target_datatype,
                     struct plait_op *op, struct plait_win *win, struct plait_request **request)
{
    struct aim aim = {target_rank, target_disp, target_count, target_datatype};
    struct plait_access access = {.kind = PLAIT_RMA_UPDATE,
                                  .operand =
                                      plait_span_of(origin_addr, origin_count, origin_datatype)};
    int error = choose_update(op, origin_datatype, aim, &access.update);
    if (error)
        return error;
    if (access.update.op == PLAIT_OP_NO_OP)
        return plait_fail(PLAIT_ERR_OP, "op is MPI_NO_OP, which is only for calls with a result");
    if (access.operand.size > size_of(aim) && target_rank != PLAIT_PROC_NULL)
        return fail_too_large("origin", access.operand.size, "target", size_of(aim));
    return perform(win, aim, access.operand.size, &access, request);
}

int plait_get_accumulate(const void *origin_addr, int64_t origin_count,
                         struct plait_datatype *origin_datatype, void *result_addr,
                         int64_t result_count, struct plait_datatype *result_datatype,
                         int target_rank, int64_t target_disp, int64_t target_count,
                         struct plait_datatype *target_datatype, struct plait_op *op,
                         struct plait_win *win, struct plait_request **request)
{
    struct aim aim = {target_rank, target_disp, target_count, target_datatype};
    struct plait_access access = {.kind = PLAIT_RMA_UPDATE,
                                  .result =
                                      plait_span_of(result_addr, result_count, result_datatype)};
    int error = choose_update(op, origin_datatype, aim, &access.update);
    if (error)
        return error;
    size_t size = target_rank == PLAIT_PROC_NULL ? 0 : size_of(aim);
    if (size > access.result.size)
        return fail_too_large("target", size, "result", access.result.size);
    if (access.update.op != PLAIT_OP_NO_OP && target_rank != PLAIT_PROC_NULL) {
        access.operand = plait_span_of(origin_addr, origin_count, origin_datatype);
        if (access.operand.size > size)
            return fail_too_large("origin", access.operand.size, "target", size);
        if (access.operand.size < size)
            return fail_too_large("target", size, "origin", access.operand.size);
    }
    return perform(win, aim, size, &access, request);
}

static int require_predefined(const struct plait_datatype *datatype)
{
    if (plait_unlikely(!plait_object_is_predefined(&datatype->object)) &&
        !plait_datatype_is_predefined(datatype))
        return plait_fail(PLAIT_ERR_TYPE, "datatype is derived, but must be a predefined one");
    return PLAIT_SUCCESS;
}

/* Room for the packed operand of one element, which then may share its place with the result. */
struct small_operand {
    alignas(16) char bytes[32];
};

PLAIT_ALWAYS_INLINE void pack_element(char *to, const void *from,
                                      const struct plait_datatype *datatype)
{
    struct plait_span element = plait_span_of(from, 1, datatype);
    plait_span_pack(&element, 0, to, element.size);
}

int plait_fetch_and_op(const void *origin_addr, void *result_addr, struct plait_datatype *datatype,
                       int target_rank, int64_t target_disp, struct plait_op *op,
                       struct plait_win *win)
{
    struct aim aim = {target_rank, target_disp, 1, datatype};
    struct plait_access access = {.kind = PLAIT_RMA_UPDATE,
                                  .result = plait_span_of(result_addr, 1, datatype)};
    int error = require_predefined(datatype);
    if (!error)
        error = choose_update(op, datatype, aim, &access.update);
    if (error)
        return error;
    struct small_operand operand;
    if (access.update.op != PLAIT_OP_NO_OP && target_rank != PLAIT_PROC_NULL) {
        if (!origin_addr)
            return plait_fail(PLAIT_ERR_BUFFER, "origin_addr is NULL, and op is not MPI_NO_OP");
        pack_element(operand.bytes, origin_addr, datatype);
        access.operand = plait_span_of_bytes(operand.bytes, size_of(aim));
    }
    return perform(win, aim, size_of(aim), &access, NULL);
}

int plait_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                           struct plait_datatype *datatype, int target_rank, int64_t target_disp,
                           struct plait_win *win)
{
    int error = require_predefined(datatype);
    if (error)
        return error;
    const struct plait_basic *basic = &plait_basics[datatype->basic];
    if (basic->family != PLAIT_FAMILY_INTEGER && basic->family != PLAIT_FAMILY_LOGICAL &&
        basic->family != PLAIT_FAMILY_BYTE)
        return plait_fail(PLAIT_ERR_TYPE,
                          "datatype is %s, but must be an integer, a logical or MPI_BYTE",
                          basic->name);
    struct aim aim = {target_rank, target_disp, 1, datatype};
    struct small_operand operand;
    pack_element(operand.bytes, origin_addr, datatype);
    pack_element(operand.bytes + basic->size, compare_addr, datatype);
    struct plait_access access = {
        .kind = PLAIT_RMA_UPDATE,
        .update = {PLAIT_OP_COMPARE_AND_SWAP, datatype->basic},
        .operand = plait_span_of_bytes(operand.bytes, 2 * size_of(aim)),
        .result = plait_span_of(result_addr, 1, datatype),
    };
    return perform(win, aim, size_of(aim), &access, NULL);
}
