/* tuning.h - where one collective algorithm gives way to another. Sizes are packed bytes.
 *
 * Ranks choose an algorithm only by these and by what all of them know, so they choose alike. */
#pragma once

enum {
    /* So many ranks finish in one round. Wide, because a small message costs little and a round
     * costs much: a context switch for each rank, if ranks share cores. */
    PLAIT_RADIX = 8,

    /* The peers that a direct exchange has transfers with at once. */
    PLAIT_WINDOW = 16,

    /* Blocks up to this size pass through other ranks, so that there are fewer messages. */
    PLAIT_RELAYED_BLOCK_BYTES = 2 << 10,
    /* The same in an all-to-all, where relaying also multiplies the bytes sent. */
    PLAIT_RELAYED_ALLTOALL_BYTES = 256,
    PLAIT_RELAYED_ALLTOALL_RANKS = 2 * PLAIT_RADIX, /* more than this many */

    /* Longer data for several ranks of one host is written once, to the sender's outbox. */
    PLAIT_MULTICAST_BYTES = 16 << 10,

    /* A blocking plan looks for a message up to this size as soon as it comes to the receive. */
    PLAIT_INTERCEPTED_BYTES = 16 << 10,

    /* One round of such messages needs no plan (round.h). They are neither multicast nor sliced. */
    PLAIT_ROUND_BYTES = 8 << 10,
    /* The same for a reduction, whose partial result is kept on the stack. */
    PLAIT_ROUND_OPERAND_BYTES = 256,

    /* Where ranks outnumber cores, a longer message waits in its sender, which decides alone. */
    PLAIT_CROWDED_EAGER_BYTES = 64 << 10,

    /* A longer broadcast is pipelined, in pieces of at least this size. */
    PLAIT_BCAST_PIECE_BYTES = 128 << 10,

    /* A long scan is pipelined too. Its pieces go unasked, so a rank need not wait for the next. */
    PLAIT_SCAN_PIECE_BYTES = PLAIT_CROWDED_EAGER_BYTES,

    /* A reduction is cut into slices if a rank would otherwise receive more in one round. */
    PLAIT_UNSLICED_BYTES = 16 << 10,
    /* Longer slices are reduced as they arrive, from one peer at a time. */
    PLAIT_STREAMED_BYTES = 16 << 10,
    /* Within a host, still longer ones are reduced in shared memory. No less than the previous. */
    PLAIT_UNRELAYED_BYTES = 32 << 10,
    /* Two ranks of a host reduce less than this at a time, so that results stay in cache. */
    PLAIT_PAIR_STAGE_BYTES = 896 << 10,
    /* Where ranks outnumber cores, one rank reduces an MPI_Allreduce between these sizes. */
    PLAIT_CROWDED_EXCHANGE_BYTES = 1 << 10,
    PLAIT_CROWDED_UNSLICED_BYTES = 2 * PLAIT_STREAMED_BYTES,

    /* For a longer reduction, ranks find out whether GPUs can do it in each other's buffers. */
    PLAIT_DIRECT_BYTES = 16 << 10,
    /* If not, an MPI_Allreduce up to this size is made in host memory. Each rank decides alone. */
    PLAIT_STAGED_BYTES = 256 << 10,

    /* What needs scratch memory works through its data in segments of this size. */
    PLAIT_SEGMENT_BYTES = 2 << 20,
};
