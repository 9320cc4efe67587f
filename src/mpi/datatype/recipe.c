#include "mpi/datatype/recipe.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"
#include "mpi/datatype/basic.h"
#include "mpi/datatype/construct.h"

static bool is_wide(const struct plait_call *call, const struct plait_argument *argument)
{
    return argument->kind == PLAIT_ADDRESS_ARGUMENT ||
           (argument->kind == PLAIT_COUNT_ARGUMENT && call->large);
}

static void record(struct plait_recipe *recipe, const struct plait_argument *argument, bool wide)
{
    struct plait_integers values = argument->values;
    int64_t length = argument->length;
    if (wide) {
        int64_t *wides = recipe->wides + recipe->wide_count;
        for (int64_t i = 0; i < length; i++)
            wides[i] = plait_integer_at(values, i);
        recipe->wide_count += length;
    } else {
        int *integers = recipe->integers + recipe->integer_count;
        if (!values.wide)
            plait_copy_bytes(integers, values.values, (size_t)length * sizeof *integers);
        for (int64_t i = 0; values.wide && i < length; i++)
            integers[i] = (int)plait_integer_at(values, i);
        recipe->integer_count += length;
    }
}

struct plait_recipe *plait_recipe_of(const struct plait_call *call)
{
    size_t types = call->type_count, wides = 0, integers = 0;
    for (size_t i = 0; i < call->argument_count; i++) {
        if (is_wide(call, &call->arguments[i]))
            wides += call->arguments[i].length;
        else
            integers += call->arguments[i].length;
    }

    struct plait_recipe *recipe = plait_alloc(sizeof *recipe + wides * sizeof(int64_t) +
                                              types * sizeof(void *) + integers * sizeof(int));
    *recipe = (struct plait_recipe){
        .combiner = call->combiner, .large = call->large, .type_count = call->type_count};
    recipe->wides = (void *)(recipe + 1);
    recipe->types = (void *)(recipe->wides + wides);
    recipe->integers = (void *)(recipe->types + types);

    for (size_t i = 0; i < call->argument_count; i++)
        record(recipe, &call->arguments[i], is_wide(call, &call->arguments[i]));
    for (size_t i = 0; i < types; i++) {
        recipe->types[i] = call->types[i];
        plait_object_retain(&call->types[i]->object);
    }
    return recipe;
}

int64_t plait_member_count(const struct plait_datatype *datatype)
{
    if (datatype->basic != PLAIT_TYPE_NULL && datatype->recipe)
        return 1;
    if (datatype->recipe)
        return datatype->recipe->type_count;
    return plait_basics[datatype->object.index].family == PLAIT_FAMILY_PAIR ? 2 : 0;
}

struct plait_member plait_member_at(const struct plait_datatype *datatype, int64_t index)
{
    const struct plait_recipe *recipe = datatype->recipe;
    if (!recipe) {
        const struct plait_basic *pair = &plait_basics[datatype->object.index];
        return (struct plait_member){
            &plait_predefined_datatypes[index == 0 ? pair->value : pair->index], 1};
    }
    if (datatype->basic == PLAIT_TYPE_NULL && recipe->combiner == PLAIT_COMBINER_STRUCT) {
        int64_t blocklength =
            recipe->large ? recipe->wides[1 + index] : recipe->integers[1 + index];
        return (struct plait_member){recipe->types[index], blocklength};
    }
    const struct plait_datatype *only = datatype->basic != PLAIT_TYPE_NULL
                                            ? &plait_predefined_datatypes[datatype->basic]
                                            : recipe->types[0];
    return (struct plait_member){only, only->size > 0 ? datatype->size / only->size : 0};
}

static int fail_needs_large_form(void)
{
    return plait_fail(PLAIT_ERR_TYPE, "datatype was made by a large-count constructor, so only "
                                      "the _c form of this call can describe it");
}

int plait_type_get_envelope(struct plait_datatype *datatype, int64_t *num_integers,
                            int64_t *num_addresses, int64_t *num_large_counts,
                            int64_t *num_datatypes, int *combiner)
{
    static const struct plait_recipe named = {.combiner = PLAIT_COMBINER_NAMED};
    const struct plait_recipe *recipe = datatype->recipe ? datatype->recipe : &named;
    if (recipe->large && !num_large_counts)
        return fail_needs_large_form();
    *num_integers = recipe->integer_count;
    *num_addresses = recipe->large ? 0 : recipe->wide_count;
    if (num_large_counts)
        *num_large_counts = recipe->large ? recipe->wide_count : 0;
    *num_datatypes = recipe->type_count;
    *combiner = (int)recipe->combiner;
    return PLAIT_SUCCESS;
}

static int check_room(const char *parameter, int64_t room, int64_t needed)
{
    if (room < needed)
        return plait_fail(PLAIT_ERR_ARG, "%s is %" PRId64 ", but the datatype needs %" PRId64,
                          parameter, room, needed);
    return PLAIT_SUCCESS;
}

int plait_type_get_contents(struct plait_datatype *datatype, int64_t max_integers,
                            int64_t max_addresses, int64_t max_large_counts, int64_t max_datatypes,
                            int *integers, int64_t *addresses, int64_t *large_counts,
                            struct plait_datatype **datatypes)
{
    const struct plait_recipe *recipe = datatype->recipe;
    if (!recipe)
        return plait_fail(PLAIT_ERR_TYPE, "datatype is the named type %s, which has no contents",
                          plait_basics[datatype->object.index].name);
    if (recipe->large && !large_counts)
        return fail_needs_large_form();
    int error = check_room("max_integers", max_integers, recipe->integer_count);
    if (!error)
        error = recipe->large ? check_room("max_large_counts", max_large_counts, recipe->wide_count)
                              : check_room("max_addresses", max_addresses, recipe->wide_count);
    if (!error)
        error = check_room("max_datatypes", max_datatypes, recipe->type_count);
    if (error)
        return error;

    plait_copy_bytes(integers, recipe->integers, recipe->integer_count * sizeof(int));
    plait_copy_bytes(recipe->large ? large_counts : addresses, recipe->wides,
                     recipe->wide_count * sizeof(int64_t));
    for (int64_t i = 0; i < recipe->type_count; i++) {
        datatypes[i] = recipe->types[i];
        if (!plait_datatype_is_predefined(datatypes[i])) {
            plait_object_retain(&datatypes[i]->object);
            datatypes[i]->handles++;
        }
    }
    return PLAIT_SUCCESS;
}
