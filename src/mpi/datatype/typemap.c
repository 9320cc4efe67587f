#include "mpi/datatype/typemap.h"

#include "base/error.h"
#include "mpi/datatype/recipe.h"

/* The arithmetic notes an overflow in the map and goes on, so that one check at the end serves. */
static int64_t add(struct plait_typemap *map, int64_t a, int64_t b)
{
    int64_t sum;
    map->overflowed |= __builtin_add_overflow(a, b, &sum);
    return sum;
}

static int64_t subtract(struct plait_typemap *map, int64_t a, int64_t b)
{
    int64_t difference;
    map->overflowed |= __builtin_sub_overflow(a, b, &difference);
    return difference;
}

static int64_t multiply(struct plait_typemap *map, int64_t a, int64_t b)
{
    int64_t product;
    map->overflowed |= __builtin_mul_overflow(a, b, &product);
    return product;
}

static int64_t lower(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t higher(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void plait_typemap_init(struct plait_typemap *map, const struct plait_datatype *datatype)
{
    plait_layout_retain(datatype->element.layout);
    *map = (struct plait_typemap){
        .size = datatype->size,
        .basic_elements = datatype->basic_elements,
        .external_size = datatype->external_size,
        .lb = datatype->lb,
        .ub = datatype->lb + datatype->extent,
        .true_lb = datatype->true_lb,
        .true_ub = datatype->true_lb + datatype->true_extent,
        .marked_lb = datatype->marked_lb,
        .marked_ub = datatype->marked_ub,
        .alignment = datatype->alignment,
        .basic = datatype->basic,
        .bytes = datatype->element,
    };
}

/* Whether the map has any entry, of data or a marker. Without one, its bounds count for nothing. */
static bool is_bounded(const struct plait_typemap *map)
{
    return map->size > 0 || map->marked_lb || map->marked_ub;
}

void plait_typemap_repeat(struct plait_typemap *map, int64_t count, int64_t stride, int64_t unit)
{
    if (count == 1 || map->overflowed || !is_bounded(map))
        return;
    if (count == 0) {
        plait_layout_release(map->bytes.layout);
        *map = (struct plait_typemap){0};
        return;
    }
    int64_t distance = multiply(map, stride, unit);
    int64_t last = multiply(map, count - 1, distance);
    map->lb = add(map, map->lb, lower(last, 0));
    map->ub = add(map, map->ub, higher(last, 0));
    if (map->size > 0) {
        map->true_lb = add(map, map->true_lb, lower(last, 0));
        map->true_ub = add(map, map->true_ub, higher(last, 0));
        subtract(map, map->true_ub, map->true_lb);
    }
    map->size = multiply(map, map->size, count);
    map->basic_elements = multiply(map, map->basic_elements, count);
    map->external_size = multiply(map, map->external_size, count);
    plait_piece_repeat(&map->bytes, map->overflowed ? 0 : count, distance);
}

void plait_typemap_init_array(struct plait_typemap *map, const struct plait_datatype *datatype,
                              int64_t count)
{
    plait_typemap_init(map, datatype);
    plait_typemap_repeat(map, count, 1, datatype->extent);
}

/* What the arrays of plait_typemap_init_runs() come to. */
struct sums {
    int64_t elements, low, high;
    bool overflowed;
};

/* Where the caller knows that nothing can overflow, the checks would be a third of the work. */
PLAIT_ALWAYS_INLINE struct sums push_runs(struct plait_sequence *runs,
                                          const struct plait_datatype *datatype, int64_t count,
                                          struct plait_integers lengths, int64_t step,
                                          struct plait_integers displacements, int64_t unit,
                                          bool may_overflow)
{
    struct plait_typemap notes = {0}; /* only of an overflow */
    int64_t elements = 0, low = INT64_MAX, high = INT64_MIN;
    int64_t element_size = datatype->size, first_byte = datatype->element.offset;
    int64_t run_start = 0, run_end = 0; /* of the one that is yet to be pushed */
    for (int64_t i = 0; i < count; i++) {
        int64_t length = plait_integer_at(lengths, i * step);
        if (length == 0)
            continue;
        int64_t size = multiply(&notes, length, element_size);
        int64_t start =
            add(&notes, multiply(&notes, plait_integer_at(displacements, i), unit), first_byte);
        low = lower(low, start);
        high = higher(high, add(&notes, start, size));
        elements = add(&notes, elements, length);
        subtract(&notes, high, low);
        multiply(&notes, elements, element_size);
        if (may_overflow && notes.overflowed)
            return (struct sums){.overflowed = true};
        if (start != run_end) {
            if (run_end != run_start)
                plait_sequence_push(runs, run_start, (size_t)(run_end - run_start), NULL);
            run_start = start;
        }
        run_end = start + size;
    }
    if (run_end != run_start)
        plait_sequence_push(runs, run_start, (size_t)(run_end - run_start), NULL);
    return (struct sums){elements, low, high, false};
}

void plait_typemap_init_runs(struct plait_typemap *map, const struct plait_datatype *datatype,
                             int64_t count, struct plait_integers lengths, int64_t step,
                             struct plait_integers displacements, int64_t unit)
{
    struct plait_sequence runs;
    plait_sequence_begin(&runs, (size_t)count);
    /* Then no int, nor the sum of `count` of them, comes near 2^63 as a number of bytes. */
    bool is_small = !lengths.wide && !displacements.wide && datatype->element.offset == 0 &&
                    unit <= datatype->size && count < (1 << 30) / datatype->size;
    struct sums sums =
        is_small ? push_runs(&runs, datatype, count, lengths, step, displacements, unit, false)
                 : push_runs(&runs, datatype, count, lengths, step, displacements, unit, true);

    /* Only the bounds and the layout differ from those of one array of all the elements. */
    plait_typemap_init_array(map, datatype, sums.elements);
    map->overflowed |= sums.overflowed;
    map->bytes = plait_sequence_end(&runs);
    if (map->size == 0)
        return;
    int64_t margin = subtract(map, datatype->lb, datatype->element.offset);
    map->true_lb = sums.low;
    map->true_ub = sums.high;
    map->lb = add(map, sums.low, margin);
    map->ub = add(map, sums.high, margin);
}

void plait_typemap_resize(struct plait_typemap *map, int64_t lb, int64_t extent, int64_t unit)
{
    map->lb = lb;
    map->ub = add(map, lb, multiply(map, extent, unit));
    map->marked_lb = map->marked_ub = true;
}

void plait_typemap_begin(struct plait_typemap_list *list, struct plait_typemap *total,
                         size_t expected)
{
    *total = (struct plait_typemap){0};
    list->total = total;
    plait_sequence_begin(&list->bytes, expected);
}

/* A marked bound overrides every bound that is not. */
static void include_bounds(struct plait_typemap *total, const struct plait_typemap *map,
                           int64_t offset)
{
    int64_t lb = add(total, map->lb, offset), ub = add(total, map->ub, offset);
    bool first = !is_bounded(total);
    if (first || map->marked_lb > total->marked_lb)
        total->lb = lb;
    else if (map->marked_lb == total->marked_lb)
        total->lb = lower(total->lb, lb);
    if (first || map->marked_ub > total->marked_ub)
        total->ub = ub;
    else if (map->marked_ub == total->marked_ub)
        total->ub = higher(total->ub, ub);
    total->marked_lb |= map->marked_lb;
    total->marked_ub |= map->marked_ub;
}

static void include_data(struct plait_typemap *total, const struct plait_typemap *map,
                         int64_t offset)
{
    int64_t true_lb = add(total, map->true_lb, offset), true_ub = add(total, map->true_ub, offset);
    bool first = total->size == 0;
    total->true_lb = first ? true_lb : lower(total->true_lb, true_lb);
    total->true_ub = first ? true_ub : higher(total->true_ub, true_ub);
    subtract(total, total->true_ub, total->true_lb);
    total->basic = first || total->basic == map->basic ? map->basic : PLAIT_TYPE_NULL;
    total->alignment = higher(total->alignment, map->alignment);
    total->size = add(total, total->size, map->size);
    total->basic_elements = add(total, total->basic_elements, map->basic_elements);
    total->external_size = add(total, total->external_size, map->external_size);
}

void plait_typemap_append(struct plait_typemap_list *list, const struct plait_typemap *map,
                          int64_t displacement, int64_t unit)
{
    struct plait_typemap *total = list->total;
    total->overflowed |= map->overflowed;
    if (!is_bounded(map))
        return;
    int64_t offset = multiply(total, displacement, unit);
    include_bounds(total, map, offset);
    if (map->size == 0)
        return;
    include_data(total, map, offset);
    if (!total->overflowed)
        plait_sequence_append(&list->bytes, &map->bytes, offset);
}

void plait_typemap_end(struct plait_typemap_list *list)
{
    list->total->bytes = plait_sequence_end(&list->bytes);
}

int plait_typemap_describe(struct plait_typemap *map, struct plait_datatype *datatype)
{
    int64_t extent = subtract(map, map->ub, map->lb);
    if (!map->marked_ub && map->alignment > 1) {
        /* Pad as a C compiler pads a struct, so that the elements of an array stay aligned. */
        extent = add(map, extent, (int64_t)(-(uint64_t)extent & (map->alignment - 1U)));
        add(map, map->lb, extent);
    }
    if (map->overflowed) {
        plait_layout_release(map->bytes.layout);
        return plait_fail(PLAIT_ERR_ARG,
                          "the new datatype's size or bounds would not fit in 64 bits");
    }
    *datatype = (struct plait_datatype){
        .object = datatype->object,
        .committed = false,
        .dense = map->size == 0 || (!map->bytes.layout && extent == map->size),
        .size = map->size,
        .lb = map->lb,
        .extent = extent,
        .true_lb = map->true_lb,
        .true_extent = map->true_ub - map->true_lb,
        .element = map->bytes,
        .layout = NULL,
        .marked_lb = map->marked_lb,
        .marked_ub = map->marked_ub,
        .alignment = map->alignment,
        .basic = map->basic,
        .handles = 1,
        .basic_elements = map->basic_elements,
        .external_size = map->external_size,
        .recipe = NULL,
        .attributes = {NULL},
        .name = {NULL, false},
    };
    return PLAIT_SUCCESS;
}

int plait_typemap_publish(struct plait_typemap *map, const struct plait_call *call,
                          struct plait_datatype **newtype)
{
    struct plait_datatype *datatype = plait_pool_take(&plait_datatype_pool);
    int error = plait_typemap_describe(map, datatype);
    if (error) {
        plait_pool_give_back(&plait_datatype_pool, datatype);
        return error;
    }
    datatype->recipe = plait_recipe_of(call);
    *newtype = datatype;
    return PLAIT_SUCCESS;
}
