/* protocol.h - the packets that carry matched messages.
 *
 *   small message:   WHOLE ->
 *   medium message:  OFFER with the first piece, PIECE, PIECE ... ->
 *   large message:   OFFER ->   <- FETCH   PIECE, PIECE ... ->   <- RECEIVED
 *
 * The first two spend the sender's credit, which bounds the payload that a receiver must hold for
 * it. Without credit a message goes the third way, and its payload waits in the sender. The
 * receiver of a large message may also read it from the sender's memory, in whole or in part.
 *
 * Where a round trip is dear, the offer of a large message may carry the first piece as an advance,
 * which travels while the FETCH does. It costs no credit: without a receive it is dropped. */
#pragma once

#include "engine/envelope.h"
#include "transport/shm/shuttle.h"
#include "transport/transport.h"

enum plait_packet_kind {
    PLAIT_PACKET_WHOLE = 1, /* struct plait_envelope */
    PLAIT_PACKET_OFFER,     /* struct plait_offer */
    PLAIT_PACKET_WITHDRAW,  /* struct plait_offer: cancel it, unless it has been matched */
    PLAIT_PACKET_WITHDRAWN, /* struct plait_reply */
    PLAIT_PACKET_FETCH,     /* struct plait_fetch: send the bytes from `start` to `end` */
    PLAIT_PACKET_PIECE,     /* struct plait_piece_header */
    PLAIT_PACKET_WRITE,     /* struct plait_write: see straight.h */
    PLAIT_PACKET_WRITTEN,   /* struct plait_written */
    PLAIT_PACKET_RECEIVED,  /* struct plait_reply */
    PLAIT_PACKET_CREDIT,    /* int64_t: bytes */
    PLAIT_PACKET_ACTIVE,    /* struct plait_active_header */
    PLAIT_PACKET_KINDS,
};

enum {
    /* A payload this small counts as part of its envelope, and needs no credit. */
    PLAIT_FREE_BYTES = PLAIT_PACKET_INLINE - sizeof(struct plait_envelope),
    /* Up to this size, only credit limits what is sent unasked. No other MPI buffers more. */
    PLAIT_EAGER_BYTES = 96 * 1024,
    /* What each process may send to each other one unasked, until it is received. */
    PLAIT_CREDIT_BYTES = 1024 * 1024,
};

/* In an exchange, a process sends and takes pieces by turns. Shuttles are best refilled soon after
 * they come, and all at once. */
static inline unsigned plait_pieces_sent_per_turn(void)
{
    return plait_shuttles_are_used() ? 16 : 8;
}

static inline unsigned plait_pieces_taken_per_turn(void)
{
    return plait_shuttles_are_used() ? 4 : 8;
}

struct plait_offer {
    struct plait_envelope envelope;
    uint64_t token; /* the sender's name for the message */
    uint64_t size;
    uint64_t address; /* of the payload, if it is one run of bytes; else 0 */
    bool eager;       /* the payload comes unasked */
    bool synchronous;
    bool in_outbox;  /* and `address` is as transport/outbox.h gives it */
    bool has_ticket; /* as its packet's payload: see ticket.h */
};

struct plait_reply {
    uint64_t token, start, end;
};

struct plait_fetch {
    struct plait_reply part;
    uint64_t may_cut_anywhere; /* if 0, pieces are as `absorb` needs them: see transfer.h */
};

struct plait_write {
    struct plait_reply part;
    uint64_t address; /* of the receiver's buffer */
    uint64_t claim;
};

struct plait_written {
    uint64_t token;
    uint32_t nanoseconds;
    bool succeeded;
};

struct plait_piece_header {
    uint64_t token, position;
};

/* The send that a reply is about. */
static inline struct plait_transfer *plait_transfer_named(const struct plait_reply *reply)
{
    return (struct plait_transfer *)(uintptr_t)reply->token;
}

static inline struct plait_packet plait_whole_packet(const struct plait_envelope *envelope,
                                                     const struct plait_span *span)
{
    return (struct plait_packet){.handler = PLAIT_PACKET_WHOLE,
                                 .header = envelope,
                                 .header_size = sizeof *envelope,
                                 .span = span,
                                 .size = span->size};
}

/* Where a round trip is dear, whatever one packet holds is sent unasked too. */
static inline size_t plait_eager_limit(size_t payload_limit)
{
    return plait_max(PLAIT_EAGER_BYTES, payload_limit);
}

static inline size_t plait_credit_for(size_t size)
{
    return size > PLAIT_FREE_BYTES ? size : 0;
}

/* The sender of any other offer is done once the last piece has left. */
static inline bool plait_offer_wants_receipt(const struct plait_offer *offer)
{
    return !offer->eager || offer->synchronous;
}

/* In send.c. */
plait_packet_handler plait_on_withdrawn, plait_on_fetch, plait_on_received, plait_on_credit;
/* In receive.c. The taker is for the first two kinds. */
plait_packet_handler plait_on_whole, plait_on_offer, plait_on_withdraw;
plait_packet_taker plait_take_message;
/* Where the payload of a packet belongs, if it may be put there while it arrives; else NULL. An
 * offer is matched here already. */
void *plait_place_payload(unsigned handler, const struct plait_delivery *packet);
/* In inflow.c. */
plait_packet_handler plait_on_piece;
/* In straight.c. */
plait_packet_handler plait_on_write, plait_on_written;
/* In active.c. */
plait_packet_handler plait_on_active;
