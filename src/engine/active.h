/* active.h - active messages: a header and a payload of any size, for a handler at the receiver.
 *
 * Those from one process to another are handled in the order sent, and in order with matched
 * messages. A payload streams: the handler gets each piece, with the same header, before anything
 * later from that sender. So the receiver holds nothing, and the sender only a small record for
 * each message that waits for room. No call here blocks. A concurrent thread (guard.h) may send
 * while it holds the receiver's lock. */
#pragma once

#include "engine/peer.h"
#include "engine/protocol.h"
#include "transport/small.h"

/* The numbers of handlers, which all processes must agree on. Windows take all the last ones. */
enum {
    PLAIT_ACTIVE_FOR_PORTS,
    PLAIT_ACTIVE_FOR_AUDITS,
    PLAIT_ACTIVE_FOR_USERS,
    PLAIT_ACTIVE_FOR_WINDOWS = PLAIT_ACTIVE_FOR_USERS + 5,
    PLAIT_ACTIVE_HANDLERS = 32
};

/* Valid during the handler's call. The header and the payload are 8-byte aligned. */
struct plait_active_piece {
    int process;
    const void *header, *payload;
    size_t position, size; /* within the message's payload */
    bool is_last;
};

/* Runs inside the engine, perhaps on a thread of Plait's own. It may send, but not wait. It may
 * run the user's code only with the guard pinned, and not while plait_tasks_must_wait. */
typedef void plait_active_handler(const struct plait_active_piece *piece);

/* Call before any process can send to this number. If the program is likely to be waiting for such
 * messages, it gets back from each a little sooner. That hint may be changed at any time. */
void plait_active_register(unsigned number, plait_active_handler *handler, bool is_awaited);
extern PLAIT_HIDDEN bool plait_active_is_awaited[PLAIT_ACTIVE_HANDLERS];

/* Let concurrent threads run the handler for the pieces that pass the test, and any `on_sent` of
 * messages to that number. They hold the other process's lock. */
typedef bool plait_active_test(const struct plait_active_piece *piece);
void plait_active_allow_concurrently(unsigned number, plait_active_test *may_take);

/* For the engine's own files: what a concurrent thread may do with such packets and parcels. */
enum plait_uptake plait_active_take(const struct plait_delivery *packet);
plait_parcel_test plait_active_parcel_is_concurrent;

/* The header of the packet that carries a piece. */
struct plait_active_header {
    uint64_t tag; /* from the low end: the handler, whether the piece is the last, its position */
    char users[PLAIT_PACKET_INLINE - sizeof(uint64_t)];
};

enum { PLAIT_ACTIVE_LAST = 1 << 8, PLAIT_ACTIVE_POSITION_SHIFT = 9 };

struct plait_active_message {
    unsigned handler;
    const void *header; /* a multiple of 8 bytes, and at most 48 */
    size_t header_size;
    /* The payload is this part of a span, which may be NULL if `size` is 0. */
    const struct plait_span *span;
    size_t position, size;
    size_t unit;  /* unless 0, all pieces but the last are multiples of this */
    bool lasting; /* as in a packet: the payload stays as it is until the handler has had it */
};

/* A payload up to this size, which is at least 16 KB, arrives in one piece. In a network each piece
 * costs a system call. In memory they are kept short, as the receiver idles until the first. */
static inline size_t plait_active_piece_limit(const struct plait_peer *peer)
{
    return peer->payload_limit > PLAIT_PACKET_PAYLOAD ? peer->payload_limit
                                                      : PLAIT_PACKET_PAYLOAD / 2;
}

/* The packet for a message that fits in one. */
PLAIT_ALWAYS_INLINE struct plait_packet
plait_active_packet(struct plait_active_header *header, const struct plait_active_message *message)
{
    header->tag = message->handler | PLAIT_ACTIVE_LAST;
    memcpy(header->users, message->header, message->header_size);
    return (struct plait_packet){.handler = PLAIT_PACKET_ACTIVE,
                                 .header = header,
                                 .header_size = sizeof header->tag + message->header_size,
                                 .span = message->span,
                                 .position = message->position,
                                 .size = message->size,
                                 .lasting = message->lasting};
}

/* The part of plait_active_try_send() that calls nothing. With a header of constant size, the
 * message goes from registers into the ring. */
PLAIT_ALWAYS_INLINE bool plait_active_try_send_small(int process,
                                                     const struct plait_active_message *message)
{
    struct plait_active_header header;
    struct plait_packet packet = plait_active_packet(&header, message);
    return plait_roster_is_empty(&plait_peers.with_parcels) &&
           plait_transport_send_small(process, &packet);
}

/* The same for a message with one word of header, and at most one of payload, which may so take the
 * quickest way. In place of a position its handler gets `remark`. */
PLAIT_ALWAYS_INLINE bool plait_active_try_send_brief(int process, unsigned handler,
                                                     const void *word, uint64_t remark,
                                                     const void *payload, size_t size)
{
    struct plait_span span = plait_span_of_bytes(payload, size);
    struct plait_active_header header;
    struct plait_packet packet =
        plait_active_packet(&header, &(struct plait_active_message){handler, word, sizeof(uint64_t),
                                                                    &span, .size = size});
    header.tag |= remark << PLAIT_ACTIVE_POSITION_SHIFT;
    return size <= sizeof(uint64_t) && plait_roster_is_empty(&plait_peers.with_parcels) &&
           plait_transport_send_small(process, &packet);
}

/* Send at once, if the message fits in a packet, it is its turn and there is room. */
PLAIT_ALWAYS_INLINE bool plait_active_try_send(int process,
                                               const struct plait_active_message *message)
{
    if (plait_active_try_send_small(process, message))
        return true;
    struct plait_active_header header;
    struct plait_packet packet = plait_active_packet(&header, message);
    const struct plait_peer *peer = plait_peer_of(process);
    return packet.size <= plait_active_piece_limit(peer) && plait_list_is_empty(&peer->backlog) &&
           plait_transport_send(process, &packet);
}

/* Send in any case. The payload must stay as it is until it has left. Then `on_sent` is called,
 * unless it is NULL: as a handler would be, and perhaps before this returns. */
void plait_active_lend(int process, const struct plait_active_message *message,
                       void (*on_sent)(void *argument), void *argument);

/* The slow half of plait_active_send(). */
void plait_active_send_copy(int process, const struct plait_active_message *message);

/* Send in any case, from a copy of the payload if it cannot leave at once. */
PLAIT_ALWAYS_INLINE void plait_active_send(int process, const struct plait_active_message *message)
{
    if (!plait_active_try_send(process, message))
        plait_active_send_copy(process, message);
}
