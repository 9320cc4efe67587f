#include "mpi/profile/sheet.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "engine/guard.h"
#include "mpi/comm/comm.h"
#include "mpi/process/runtime.h"
#include "mpi/profile/hooks.h"
#include "transport/transport.h"

/* A program may give a new name to a communicator in every step. */
enum { MOST_COMMS = 64 };

struct tally {
    struct plait_table_entry entry;
    struct plait_row row;
};

bool plait_profiling;

static struct {
    pthread_key_t own;
    pthread_mutex_t lock; /* for the list, and `has_thread` */
    struct plait_sheet *first;
    int shift;
    uint64_t opened_at, opened_at_tick;
} sheets = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Much quicker than clock_gettime(). The length of a tick is found at the end. */
static inline uint64_t ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return plait_nanoseconds();
#endif
}

/* A thread may end just as the sheets are freed. */
static void let_go(void *own)
{
    pthread_mutex_lock(&sheets.lock);
    for (struct plait_sheet *sheet = sheets.first; sheet; sheet = sheet->next)
        if (sheet == own)
            sheet->has_thread = false;
    pthread_mutex_unlock(&sheets.lock);
}

static PLAIT_NOINLINE struct plait_sheet *take_sheet(void)
{
    pthread_mutex_lock(&sheets.lock);
    struct plait_sheet **place = &sheets.first;
    while (*place && (*place)->has_thread)
        place = &(*place)->next;
    if (!*place)
        *place = plait_alloc_zeroed(1, sizeof **place);
    struct plait_sheet *sheet = *place;
    sheet->has_thread = true;
    pthread_mutex_unlock(&sheets.lock);
    pthread_setspecific(sheets.own, sheet);
    return sheet;
}

struct plait_sheet *plait_own_sheet(void)
{
    struct plait_sheet *sheet = pthread_getspecific(sheets.own);
    return plait_likely(sheet) ? sheet : take_sheet();
}

void plait_sheets_open(int shift)
{
    if (pthread_key_create(&sheets.own, let_go) != 0)
        plait_die("the profiler needs a thread-specific key, but the program has taken them all");
    sheets.shift = shift;
    sheets.opened_at = plait_nanoseconds();
    sheets.opened_at_tick = ticks();
    plait_profiling = true;
    plait_guard_set_detour(PLAIT_PROFILED, true);
}

static PLAIT_NOINLINE struct plait_row *add_row(struct plait_table *table, uint64_t key,
                                                enum plait_row_kind kind, int first, int second,
                                                const char *name)
{
    struct tally *tally = plait_alloc(sizeof *tally);
    tally->row = plait_row_of(kind, first, second, name);
    plait_table_insert(table, &tally->entry, key);
    return &tally->row;
}

/* The key stands for the rest of the arguments. */
PLAIT_ALWAYS_INLINE struct plait_row *row_at(struct plait_table *table, uint64_t key,
                                             enum plait_row_kind kind, int first, int second,
                                             const char *name)
{
    struct tally *tally = (struct tally *)plait_table_find(table, key);
    return plait_likely(tally) ? &tally->row : add_row(table, key, kind, first, second, name);
}

/* Communicators of one name and size share a row. */
static struct plait_row *row_of_comm(struct plait_sheet *sheet, const struct plait_comm *comm)
{
    const char *name = comm->name.text ? comm->name.text : "";
    struct plait_row *latest = sheet->latest_comm;
    if (plait_likely(latest && latest->first == comm->size && strcmp(latest->name, name) == 0))
        return latest;
    uint64_t key = plait_hash_more(plait_hash_string(name), &comm->size, sizeof comm->size);
    if (sheet->comms.count >= MOST_COMMS && !plait_table_find(&sheet->comms, key))
        return row_at(&sheet->comms, 0, PLAIT_ROW_COMM, 0, 0, "");
    return sheet->latest_comm = row_at(&sheet->comms, key, PLAIT_ROW_COMM, comm->size, 0, name);
}

void plait_profile_begin(const char *name, enum plait_activity activity,
                         const struct plait_comm *comm)
{
    struct plait_sheet *sheet = plait_own_sheet();
    if (sheet->depth++ > 0)
        return;
    sheet->began = ticks();
    sheet->name = name;
    sheet->activity = activity;
    sheet->comm = comm ? row_of_comm(sheet, comm) : NULL;
    sheet->move_count = 0;
}

static inline void count(struct plait_row *row, uint64_t bytes, uint64_t time)
{
    row->count++;
    row->bytes += bytes;
    row->time += time;
    row->longest = plait_max(row->longest, time);
}

static void count_move(struct plait_sheet *sheet, const struct plait_call_move *move)
{
    int bits = move->bytes > 1 ? 64 - __builtin_clzll(move->bytes - 1) : (int)move->bytes - 1;
    uint64_t key = (uint64_t)(bits + 1) * PLAIT_ACTIVITIES + move->activity;
    count(row_at(&sheet->sizes, key, PLAIT_ROW_SIZE, move->activity, bits, ""), move->bytes, 0);
    if (move->process == PLAIT_NO_RANK)
        return;
    int own = plait_this_job.rank >> sheets.shift;
    int other =
        move->process < plait_this_job.size ? move->process >> sheets.shift : PLAIT_OTHER_JOBS;
    const char *transport = plait_transport_way(move->process);
    key = (uintptr_t)transport << 16 | (uint64_t)(other + 1) << 1 | move->fetched;
    count(row_at(&sheet->pairs, key, PLAIT_ROW_PAIR, move->fetched ? other : own,
                 move->fetched ? own : other, transport),
          move->bytes, 0);
}

void plait_profile_end(int error)
{
    struct plait_sheet *sheet = plait_own_sheet();
    if (--sheet->depth > 0)
        return;
    uint64_t now = ticks(), bytes = 0;
    uint64_t time = now > sheet->began ? now - sheet->began : 0; /* cores' clocks may differ */
    for (size_t i = 0; i < sheet->move_count && !error; i++) {
        count_move(sheet, &sheet->moves[i]);
        bytes += sheet->moves[i].bytes;
    }
    count(row_at(&sheet->calls, (uintptr_t)sheet->name, PLAIT_ROW_CALL, sheet->activity, 0,
                 sheet->name),
          bytes, time);
    if (sheet->comm)
        count(sheet->comm, bytes, time);
}

/* Move a table's rows to the list. */
static void drain(struct plait_table *table, double tick, struct plait_rows *list)
{
    for (size_t i = 0; table->count > 0 && i < (size_t)1 << table->bits; i++) {
        plait_list_for_each(link, &table->buckets[i]) {
            struct tally *tally = PLAIT_CONTAINER_OF(link, struct tally, entry.link);
            tally->row.time = (uint64_t)((double)tally->row.time * tick);
            tally->row.longest = (uint64_t)((double)tally->row.longest * tick);
            *plait_rows_extend(list, 1) = tally->row;
            plait_table_remove(table, &tally->entry);
            free(tally);
        }
    }
    plait_table_clear(table, NULL);
}

/* The time in MPI of some threads. */
struct waiting {
    uint64_t all, by_activity[PLAIT_ACTIVITIES];
};

/* Calls that may overlap cannot be added up, so then the thread that waited longest stands for the
 * rank. */
static void close_sheet(struct plait_sheet *sheet, double tick, struct plait_rows *list,
                        struct waiting *rank)
{
    size_t first = list->count;
    drain(&sheet->calls, tick, list);
    struct waiting waiting = plait_threaded ? (struct waiting){0} : *rank;
    for (size_t i = first; i < list->count; i++) {
        waiting.all += list->rows[i].time;
        waiting.by_activity[list->rows[i].first] += list->rows[i].time;
    }
    if (waiting.all > rank->all)
        *rank = waiting;
    drain(&sheet->comms, tick, list);
    drain(&sheet->pairs, tick, list);
    drain(&sheet->sizes, tick, list);
    free(sheet->moves);
    free(sheet);
}

static void add_time(struct plait_rows *list, int activity, const char *name, uint64_t time)
{
    struct plait_row *row = plait_rows_extend(list, 1);
    *row = plait_row_of(PLAIT_ROW_RANK, plait_this_job.rank, activity, name);
    row->time = time;
}

void plait_sheets_close(struct plait_rows *list)
{
    while (plait_own_sheet()->depth > 0)
        plait_profile_end(PLAIT_SUCCESS);
    plait_profiling = false;
    plait_guard_set_detour(PLAIT_PROFILED, false);
    uint64_t elapsed = plait_nanoseconds() - sheets.opened_at;
    double tick = (double)elapsed / (double)(ticks() - sheets.opened_at_tick);

    struct waiting waiting = {0};
    pthread_key_delete(sheets.own);
    pthread_mutex_lock(&sheets.lock);
    for (struct plait_sheet *sheet; (sheet = sheets.first);) {
        sheets.first = sheet->next;
        close_sheet(sheet, tick, list, &waiting);
    }
    pthread_mutex_unlock(&sheets.lock);
    plait_persistent_moves_clear();

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    add_time(list, PLAIT_WHOLE_RUN, host, elapsed);
    for (int activity = 0; activity < PLAIT_ACTIVITIES; activity++)
        if (waiting.by_activity[activity] > 0)
            add_time(list, activity, "", waiting.by_activity[activity]);
    plait_rows_fold(list);
    for (size_t i = 0; i < list->count; i++) {
        list->rows[i].most = list->rows[i].time;
        list->rows[i].most_at = plait_this_job.rank;
    }
}
