/* The collectives that reduce, against a serial fold of the operands in rank order.
 *
 * Ranks: 19 67 2 */
#include <stddef.h>

#include "collective.h"

enum kind { REDUCE, ALLREDUCE, REDUCE_SCATTER, REDUCE_SCATTER_BLOCK, SCAN, EXSCAN, KINDS };

/* Every element is modelled as 64 bits, whatever its form in memory. */
enum algebra {
    SUM,          /* a predefined kernel */
    MAXLOC,       /* predefined, but with padding */
    COMPOSE,      /* the user's, not commutative, with gaps and a negative lower bound */
    COMPOSE_BACK, /* the same, with a negative extent */
    ALGEBRAS
};

enum { MARGIN = 32, MOST_RANKS = 256 };

struct located {
    double value;
    int index;
};

/* The two halves of x -> low * x + high lie at these offsets. */
static const MPI_Aint halves[2] = {4, -8};
static const MPI_Aint extents[ALGEBRAS] = {8, sizeof(struct located), 20, -16};

static uint64_t combine(enum algebra algebra, uint64_t left, uint64_t right)
{
    if (algebra == SUM)
        return left + right;
    uint32_t left_low = left, left_high = left >> 32, right_low = right, right_high = right >> 32;
    if (algebra == MAXLOC)
        return left_low > right_low || (left_low == right_low && left_high < right_high) ? left
                                                                                         : right;
    return (uint32_t)(left_low * right_low) | (uint64_t)(left_low * right_high + left_high) << 32;
}

static uint64_t operand(enum algebra algebra, uint64_t seed, int id, int64_t index)
{
    uint64_t bits = hash(seed, id, index);
    return algebra == MAXLOC ? bits & 0xffff00000007U : bits | 1;
}

static void store(enum algebra algebra, char *vector, int64_t index, uint64_t value)
{
    char *element = vector + index * extents[algebra];
    if (algebra == SUM) {
        memcpy(element, &value, sizeof value);
    } else if (algebra == MAXLOC) {
        memcpy(element, &(double){(uint32_t)value}, sizeof(double));
        memcpy(element + offsetof(struct located, index), &(int){(int)(value >> 32)}, sizeof(int));
    } else {
        *(uint32_t *)(element + halves[0]) = (uint32_t)value;
        *(uint32_t *)(element + halves[1]) = (uint32_t)(value >> 32);
    }
}

static uint64_t load_function(const char *element)
{
    return *(const uint32_t *)(element + halves[0]) |
           (uint64_t) * (const uint32_t *)(element + halves[1]) << 32;
}

static enum algebra current_algebra;

static void compose(void *in, void *inout, int *count, MPI_Datatype *datatype)
{
    (void)datatype;
    for (int i = 0; i < *count; i++) {
        MPI_Aint offset = i * extents[current_algebra];
        store(current_algebra, inout, i,
              combine(COMPOSE, load_function((char *)in + offset),
                      load_function((char *)inout + offset)));
    }
}

struct vector {
    size_t size;
    char *memory, *first;
};

static struct vector vector_of(enum algebra algebra, int64_t count)
{
    size_t size = count * labs(extents[algebra]) + 2 * MARGIN;
    char *memory = memset(checked_alloc(size), GAP, size);
    return (struct vector){size, memory, memory + (extents[algebra] > 0 ? MARGIN : size - MARGIN)};
}

struct reduction {
    struct trial *trial;
    enum kind kind;
    enum algebra algebra;
    int count, counts[MOST_RANKS];
    int total;                      /* elements in an operand */
    int result_start, result_count; /* which of them this rank gets */
    int contributors;               /* how many peers' operands are in its result */
    bool in_place;
};

static void choose_counts(struct reduction *reduction)
{
    struct trial *trial = reduction->trial;
    int ranks = trial->ranks;
    int total = random_count(trial, ranks <= 3 ? 400000 : 4000000 / ranks / ranks);
    reduction->count = reduction->total = reduction->result_count = total;
    if (reduction->kind == REDUCE_SCATTER_BLOCK) {
        int multiple = trial->inter ? trial->size * trial->peers : trial->size;
        reduction->total = (total + multiple - 1) / multiple * multiple;
        reduction->count = reduction->result_count = reduction->total / trial->size;
        reduction->result_start = trial->rank * reduction->count;
    } else if (reduction->kind == REDUCE_SCATTER) {
        for (int rank = 0, left = total; rank < trial->size; rank++) {
            int share =
                (int)(hash(trial->seed, trial->first_id, rank) % 4) * total / 2 / trial->size;
            reduction->counts[rank] = share > left || rank == trial->size - 1 ? left : share;
            left -= reduction->counts[rank];
            reduction->result_start += rank < trial->rank ? reduction->counts[rank] : 0;
        }
        reduction->result_count = reduction->counts[trial->rank];
    }

    reduction->contributors = reduction->kind == SCAN     ? trial->rank + 1
                              : reduction->kind == EXSCAN ? trial->rank
                                                          : trial->peers;
    bool left_out = reduction->kind == REDUCE && !is_root(trial);
    reduction->in_place = trial->in_place && !left_out;
    if (left_out || reduction->contributors == 0)
        reduction->result_count = 0;
}

static int call(const struct reduction *r, const void *in, void *out, MPI_Datatype type, MPI_Op op)
{
    struct trial *t = r->trial;
    switch (r->kind) {
    case REDUCE:
        return ISSUE(t, Reduce, reduce, in, is_root(t) ? out : NULL, r->count, type, op,
                     root_argument(t));
    case ALLREDUCE:
        return ISSUE(t, Allreduce, allreduce, in, out, r->count, type, op);
    case REDUCE_SCATTER:
        return ISSUE(t, Reduce_scatter, reduce_scatter, in, out, r->counts, type, op);
    case REDUCE_SCATTER_BLOCK:
        return ISSUE(t, Reduce_scatter_block, reduce_scatter_block, in, out, r->count, type, op);
    case SCAN:
        return ISSUE(t, Scan, scan, in, out, r->count, type, op);
    default:
        return ISSUE(t, Exscan, exscan, in, out, r->count, type, op);
    }
}

/* The user's datatype and operation are freed while the collective still needs them. */
static void issue(const struct reduction *reduction, const void *in, void *out)
{
    if (reduction->algebra == SUM) {
        CHECK(call(reduction, in, out, MPI_UINT64_T, MPI_SUM) == MPI_SUCCESS);
        return;
    }
    if (reduction->algebra == MAXLOC) {
        CHECK(call(reduction, in, out, MPI_DOUBLE_INT, MPI_MAXLOC) == MPI_SUCCESS);
        return;
    }
    MPI_Datatype pair, type;
    MPI_Type_create_hindexed_block(2, 1, halves, MPI_UINT32_T, &pair);
    MPI_Type_create_resized(pair, halves[1], extents[reduction->algebra], &type);
    MPI_Type_commit(&type);
    MPI_Op op;
    MPI_Op_create(compose, false, &op);
    CHECK(call(reduction, in, out, type, op) == MPI_SUCCESS);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&pair);
}

static void store_operand(const struct reduction *reduction, uint64_t seed, char *vector)
{
    int id = reduction->trial->first_id + reduction->trial->rank;
    for (int i = 0; i < reduction->total; i++)
        store(reduction->algebra, vector, i, operand(reduction->algebra, seed, id, i));
}

static void store_result(const struct reduction *reduction, uint64_t seed, char *vector)
{
    enum algebra algebra = reduction->algebra;
    int first = reduction->trial->first_peer_id;
    for (int i = 0; i < reduction->result_count; i++) {
        int index = reduction->result_start + i;
        uint64_t result = operand(algebra, seed, first, index);
        for (int peer = 1; peer < reduction->contributors; peer++)
            result = combine(algebra, result, operand(algebra, seed, first + peer, index));
        store(algebra, vector, i, result);
    }
}

static void check_run(const struct reduction *reduction, uint64_t seed, struct vector in,
                      struct vector out)
{
    struct vector expected = vector_of(reduction->algebra, reduction->total);
    if (reduction->in_place) {
        /* What a scattering leaves of the operand is unspecified. */
        if (reduction->kind == EXSCAN)
            store_operand(reduction, seed, expected.first);
        else
            memcpy(expected.memory, out.memory, out.size);
    }
    store_result(reduction, seed, expected.first);
    CHECK(memcmp(out.memory, expected.memory, out.size) == 0);
    if (!reduction->in_place) {
        store_operand(reduction, seed, expected.first);
        CHECK(memcmp(in.memory, expected.memory, in.size) == 0);
    }
    free(expected.memory);
}

static void try_reduction(struct trial *trial, int kind)
{
    if (trial->inter && (kind == SCAN || kind == EXSCAN))
        return;
    current_algebra = random_between(&trial->random, 0, 1)
                          ? SUM
                          : (enum algebra)random_between(&trial->random, MAXLOC, ALGEBRAS - 1);
    struct reduction reduction = {.trial = trial, .kind = kind, .algebra = current_algebra};
    choose_counts(&reduction);

    struct vector in = vector_of(reduction.algebra, reduction.total);
    struct vector out = vector_of(reduction.algebra, reduction.total);
    for (int run = 0; run < runs_of(trial); run++) {
        store_operand(&reduction, trial->seed + run, reduction.in_place ? out.first : in.first);
        if (run == 0)
            issue(&reduction, reduction.in_place ? MPI_IN_PLACE : in.first, out.first);
        complete_run(trial, run);
        check_run(&reduction, trial->seed + run, in, out);
    }
    free(in.memory);
    free(out.memory);
}

/* A complex number need only be aligned as its parts are, so some lie across two cache lines. A
 * pair's first long messages go another way than the rest. */
static void test_pieces_hold_whole_numbers(void)
{
    enum { COUNT = 40000, RUNS = 20 };
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank_in(MPI_COMM_WORLD) < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
    if (pair == MPI_COMM_NULL)
        return;
    double *memory = checked_alloc((4 * COUNT + 1) * sizeof *memory);
    double *in = memory + 1, *out = in + 2 * COUNT;
    for (int run = 0; run < RUNS; run++) {
        for (int i = 0; i < 2 * COUNT; i++)
            in[i] = i + run;
        MPI_Allreduce(in, out, COUNT, MPI_C_DOUBLE_COMPLEX, MPI_SUM, pair);
        for (int i = 0; i < 2 * COUNT; i++)
            CHECK(out[i] == size_of(pair) * in[i]);
    }
    free(memory);
    MPI_Comm_free(&pair);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    CHECK(size_of(MPI_COMM_WORLD) <= MOST_RANKS);
    try_everywhere(KINDS, try_reduction);
    test_pieces_hold_whole_numbers();
    return MPI_Finalize();
}
