/* Every collective. Roots take turns, so that no rank runs ahead of the others. */
#include "sweep.h"

static int counts[MOST_RANKS], places[MOST_RANKS], element_counts[MOST_RANKS];
static MPI_Aint wide_places[2];
static MPI_Datatype types[MOST_RANKS];
static MPI_Comm ring;
static MPI_Op own_sum;

static int next_root(void)
{
    static int root;
    root = root + 1 < ranks ? root + 1 : 0;
    return root;
}

static void list_blocks(int bytes)
{
    for (int i = 0; i < ranks || i < 2; i++) {
        counts[i] = bytes;
        element_counts[i] = bytes / 8;
        places[i] = i * bytes;
        types[i] = MPI_BYTE;
    }
    wide_places[1] = bytes;
}

static void barrier(int bytes)
{
    (void)bytes;
    MPI_Barrier(WORLD);
}

static void bcast(int bytes)
{
    int root = next_root();
    MPI_Bcast(root == rank ? out : in, bytes, MPI_BYTE, root, WORLD);
}

static void gather(int bytes)
{
    MPI_Gather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, next_root(), WORLD);
}

static void gatherv(int bytes)
{
    MPI_Gatherv(out, bytes, MPI_BYTE, in, counts, places, MPI_BYTE, next_root(), WORLD);
}

static void scatter(int bytes)
{
    MPI_Scatter(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, next_root(), WORLD);
}

static void scatterv(int bytes)
{
    MPI_Scatterv(out, counts, places, MPI_BYTE, in, bytes, MPI_BYTE, next_root(), WORLD);
}

static void allgather(int bytes)
{
    MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
}

static void allgatherv(int bytes)
{
    MPI_Allgatherv(out, bytes, MPI_BYTE, in, counts, places, MPI_BYTE, WORLD);
}

static void alltoall(int bytes)
{
    MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
}

static void alltoall_in_place(int bytes)
{
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, out, bytes, MPI_BYTE, WORLD);
}

static void alltoallv(int bytes)
{
    (void)bytes;
    MPI_Alltoallv(out, counts, places, MPI_BYTE, in, counts, places, MPI_BYTE, WORLD);
}

static void alltoallw(int bytes)
{
    (void)bytes;
    MPI_Alltoallw(out, counts, places, types, in, counts, places, types, WORLD);
}

static void reduce(int bytes)
{
    MPI_Reduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, next_root(), WORLD);
}

static void allreduce(int bytes)
{
    MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void allreduce_in_place(int bytes)
{
    MPI_Allreduce(MPI_IN_PLACE, out, bytes / 4, MPI_INT, MPI_MAX, WORLD);
}

static void allreduce_location(int bytes)
{
    MPI_Allreduce(out, in, (bytes + 8) / 16, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
}

static void add(void *terms, void *sums, int *count, MPI_Datatype *datatype)
{
    (void)datatype;
    for (int i = 0; i < *count; i++)
        ((double *)sums)[i] += ((double *)terms)[i];
}

static void make_op(int bytes)
{
    (void)bytes;
    MPI_Op_create(add, true, &own_sum);
}

static void allreduce_with_own_op(int bytes)
{
    MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, own_sum, WORLD);
}

static void free_op(void)
{
    MPI_Op_free(&own_sum);
}

static void reduce_scatter(int bytes)
{
    (void)bytes;
    MPI_Reduce_scatter(out, in, element_counts, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void reduce_scatter_block(int bytes)
{
    MPI_Reduce_scatter_block(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void scan(int bytes)
{
    MPI_Scan(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void exscan(int bytes)
{
    MPI_Exscan(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void ibarrier(int bytes)
{
    (void)bytes;
    MPI_Ibarrier(WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void ibcast(int bytes)
{
    int root = next_root();
    MPI_Ibcast(root == rank ? out : in, bytes, MPI_BYTE, root, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void ialltoall(int bytes)
{
    MPI_Ialltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void plan_allreduce(int bytes)
{
    MPI_Allreduce_init(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD, MPI_INFO_NULL, requests);
}

static void start(int bytes)
{
    (void)bytes;
    MPI_Start(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void free_plan(void)
{
    MPI_Request_free(requests);
}

static void make_ring(int bytes)
{
    list_blocks(bytes);
    MPI_Cart_create(WORLD, 1, &ranks, &(int){true}, false, &ring);
}

static void neighbor_allgather(int bytes)
{
    MPI_Neighbor_allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, ring);
}

static void neighbor_alltoallw(int bytes)
{
    (void)bytes;
    MPI_Neighbor_alltoallw(out, counts, wide_places, types, in, counts, wide_places, types, ring);
}

static void free_ring(void)
{
    MPI_Comm_free(&ring);
}

const struct benchmark collectives[] = {
    {"coll.barrier", UNSIZED, .run = barrier},
    {"coll.bcast", LONG, .run = bcast},
    {"coll.gather", LONG, .run = gather, .has_blocks = true},
    {"coll.gatherv", MEDIUM, .run = gatherv, list_blocks, .has_blocks = true},
    {"coll.scatter", LONG, .run = scatter, .has_blocks = true},
    {"coll.scatterv", MEDIUM, .run = scatterv, list_blocks, .has_blocks = true},
    {"coll.allgather", LONG, .run = allgather, .has_blocks = true},
    {"coll.allgatherv", MEDIUM, .run = allgatherv, list_blocks, .has_blocks = true},
    {"coll.alltoall", LONG, .run = alltoall, .has_blocks = true},
    {"coll.alltoall-in-place", LONG, .run = alltoall_in_place, .has_blocks = true},
    {"coll.alltoallv", MEDIUM, .run = alltoallv, list_blocks, .has_blocks = true},
    {"coll.alltoallw", MEDIUM, .run = alltoallw, list_blocks, .has_blocks = true},
    {"coll.reduce", LONG, .run = reduce},
    {"coll.allreduce", LONG, .run = allreduce},
    {"coll.allreduce-in-place", LONG, .run = allreduce_in_place},
    {"coll.allreduce-maxloc", MEDIUM, .run = allreduce_location},
    {"coll.allreduce-own-op", MEDIUM, .run = allreduce_with_own_op, make_op, free_op},
    {"coll.reduce-scatter", MEDIUM, .run = reduce_scatter, list_blocks, .has_blocks = true},
    {"coll.reduce-scatter-block", LONG, .run = reduce_scatter_block, .has_blocks = true},
    {"coll.scan", LONG, .run = scan},
    {"coll.exscan", LONG, .run = exscan},
    {"coll.ibarrier", UNSIZED, .run = ibarrier},
    {"coll.ibcast", MEDIUM, .run = ibcast},
    {"coll.ialltoall", MEDIUM, .run = ialltoall, .has_blocks = true},
    {"coll.persistent", MEDIUM, .run = start, plan_allreduce, free_plan},
    {"coll.neighbor-allgather", MEDIUM, .run = neighbor_allgather, make_ring, free_ring},
    {"coll.neighbor-alltoallw", MEDIUM, .run = neighbor_alltoallw, make_ring, free_ring},
    {0},
};
