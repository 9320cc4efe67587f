#include "abi/convert.h"

#include "mpi/process/dialect.h"

enum { USER_CODE_SHIFT = MPI_ERR_LASTCODE - PLAIT_ERR_LASTCODE };

/* A callback may return any number, and must get it back. Those that the shift would push onto a
 * code or off the end go where the core has no codes either: to the top, or round to the bottom. */
int abi_error_in(int code)
{
    if (code >= MPI_ERR_LASTCODE)
        return (int)((unsigned)code - USER_CODE_SHIFT);
    if (code >= PLAIT_ERR_LASTCODE)
        return code + (INT_MAX - MPI_ERR_LASTCODE + 1);
    return abi_error_class_in(code);
}

int abi_error_out(int error)
{
    int64_t shifted = (int64_t)error + USER_CODE_SHIFT;
    if (shifted > INT_MAX)
        return error - (INT_MAX - MPI_ERR_LASTCODE + 1);
    if (error >= PLAIT_ERR_LASTCODE || shifted < INT_MIN)
        return (int)shifted;
    return abi_error_class_out(error);
}

void *abi_find(const struct abi_handle_type *type, abi_word word)
{
    return abi_find_fast(type, word);
}

void *abi_find_early(const struct abi_handle_type *type, abi_word word)
{
    abi_word place = abi_index(type, word) - PLAIT_FIRST_POOLED;
    if (place < type->pool->used && plait_peek(type->pool->places[place]->references) < 0)
        return type->pool->places[place];
    return abi_find(type, word);
}

struct plait_datatype *abi_find_committed(MPI_Datatype handle, bool empty)
{
    return abi_find_committed_fast(handle, empty);
}

__attribute__((constructor)) static void declare_dialect(void)
{
    plait_dialect = (struct plait_dialect){
        .any_source = MPI_ANY_SOURCE,
        .proc_null = MPI_PROC_NULL,
        .last_code = MPI_ERR_LASTCODE,
        .max_info_key = MPI_MAX_INFO_KEY,
        .max_info_val = MPI_MAX_INFO_VAL,
        .win_flavors = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                        MPI_WIN_FLAVOR_SHARED},
        .win_unified = MPI_WIN_UNIFIED,
    };
}
