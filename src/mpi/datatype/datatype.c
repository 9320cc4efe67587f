/* A datatype's life, and what can be asked of it. */
#include "mpi/datatype/datatype.h"

#include <stdlib.h>

#include "base/error.h"
#include "mpi/datatype/basic.h"
#include "mpi/datatype/recipe.h"
#include "mpi/op/op.h"

struct plait_pool plait_datatype_pool = PLAIT_POOL_OF(struct plait_datatype, "datatypes");

/* Free what a datatype holds, other than datatypes. */
static void clear(struct plait_datatype *datatype)
{
    plait_layout_release(datatype->layout);
    plait_layout_release(datatype->element.layout);
    plait_attributes_discard(&datatype->attributes);
    plait_name_clear(&datatype->name);
    free(datatype->recipe);
}

/* Without recursion, since datatypes nest to any depth. */
void plait_datatype_destroy(struct plait_datatype *datatype)
{
    for (struct plait_datatype *dead; datatype; datatype = dead) {
        const struct plait_recipe *recipe = datatype->recipe;
        dead = recipe->next;
        for (int64_t i = 0; i < recipe->type_count; i++) {
            if (plait_object_release(&recipe->types[i]->object)) {
                recipe->types[i]->recipe->next = dead;
                dead = recipe->types[i];
            }
        }
        clear(datatype);
        plait_pool_give_back(&plait_datatype_pool, datatype);
    }
}

void plait_datatypes_start(void)
{
    plait_predefined_start();
}

void plait_datatypes_stop(void)
{
    plait_pool_for_each(struct plait_datatype, datatype, &plait_datatype_pool)
        clear(datatype);
    for (int index = PLAIT_TYPE_NULL + 1; index < PLAIT_PREDEFINED_TYPES; index++) {
        clear(&plait_predefined_datatypes[index]);
        plait_predefined_datatypes[index].layout = NULL;
        plait_predefined_datatypes[index].element.layout = NULL;
    }
    plait_f90_types_stop();
    plait_pool_clear(&plait_datatype_pool);
    plait_pool_clear(&plait_op_pool);
}

bool plait_datatype_is_predefined(const struct plait_datatype *datatype)
{
    return !datatype->recipe || plait_recipe_is_f90(datatype->recipe);
}

struct plait_reach plait_reach_of(int64_t count, const struct plait_datatype *datatype)
{
    enum { MOST_PADDING = 4096 };
    int64_t low = datatype->true_lb, size = datatype->true_extent;
    /* A user's function may copy whole structs, with the padding before and after their data. */
    if (datatype->lb <= low && low + size <= datatype->lb + datatype->extent &&
        datatype->extent - size <= MOST_PADDING) {
        low = datatype->lb;
        size = datatype->extent;
    }
    int64_t last = count > 0 ? (count - 1) * datatype->extent : 0;
    return (struct plait_reach){low + (last < 0 ? last : 0), size + llabs(last)};
}

int plait_type_commit(struct plait_datatype **datatype)
{
    struct plait_datatype *type = *datatype;
    if (!type->committed && type->size > 0)
        type->layout = plait_layout_repeating(type->element, type->extent);
    type->committed = true;
    return PLAIT_SUCCESS;
}

int plait_type_free(struct plait_datatype **datatype)
{
    struct plait_datatype *type = *datatype;
    if (plait_datatype_is_predefined(type))
        return plait_fail(PLAIT_ERR_TYPE, "datatype is the predefined %s, which cannot be freed",
                          type->recipe ? "result of MPI_Type_create_f90_*"
                                       : plait_basics[type->object.index].name);
    if (type->handles == 0)
        return plait_fail(PLAIT_ERR_TYPE, "datatype has been freed already");
    if (type->handles == 1 && type->attributes.newest) {
        int error = plait_attributes_delete(plait_datatype_as_owner(type));
        if (error)
            return error;
    }
    type->handles--;
    plait_datatype_release(type);
    *datatype = NULL;
    return PLAIT_SUCCESS;
}

int plait_type_size(struct plait_datatype *datatype, int64_t *size)
{
    *size = datatype->size;
    return PLAIT_SUCCESS;
}

int plait_type_get_extent(struct plait_datatype *datatype, int64_t *lb, int64_t *extent)
{
    *lb = datatype->lb;
    *extent = datatype->extent;
    return PLAIT_SUCCESS;
}

int plait_type_get_true_extent(struct plait_datatype *datatype, int64_t *true_lb,
                               int64_t *true_extent)
{
    *true_lb = datatype->true_lb;
    *true_extent = datatype->true_extent;
    return PLAIT_SUCCESS;
}

int plait_type_extent(struct plait_datatype *datatype, int64_t *extent)
{
    *extent = datatype->extent;
    return PLAIT_SUCCESS;
}

int plait_type_lb(struct plait_datatype *datatype, int64_t *displacement)
{
    *displacement = datatype->lb;
    return PLAIT_SUCCESS;
}

int plait_type_ub(struct plait_datatype *datatype, int64_t *displacement)
{
    *displacement = datatype->lb + datatype->extent;
    return PLAIT_SUCCESS;
}

int plait_type_set_name(struct plait_datatype *datatype, const char *name)
{
    plait_name_set(&datatype->name, name);
    return PLAIT_SUCCESS;
}

int plait_type_get_name(struct plait_datatype *datatype, char *text, size_t capacity)
{
    plait_name_get(&datatype->name, text, capacity);
    return PLAIT_SUCCESS;
}

int plait_type_set_attr(struct plait_datatype *datatype, int keyval, void *value)
{
    return plait_attribute_set(plait_datatype_as_owner(datatype), keyval, value);
}

int plait_type_get_attr(struct plait_datatype *datatype, int keyval, void *value, int *flag)
{
    return plait_attribute_get(plait_datatype_as_owner(datatype), keyval, value, flag);
}

int plait_type_delete_attr(struct plait_datatype *datatype, int keyval)
{
    return plait_attribute_delete(plait_datatype_as_owner(datatype), keyval);
}

int plait_get_address(const void *location, int64_t *address)
{
    *address = (int64_t)(uintptr_t)location;
    return PLAIT_SUCCESS;
}
