/* Takes packets out of this process's rings. */
#include "transport/shm/reader.h"

#include "base/concurrent.h"
#include "base/cpu.h"
#include "transport/small.h"

/* Fetching more slots at once would take them from under the writer. */
enum { SLOTS_AHEAD = 3, SLOTS_AHEAD_IN_RUN = 8, LONGEST_BURST = 4 };

/* The inbox, then the private rings that are in use. */
static struct plait_reader readers[1 + PLAIT_PRIVATE_RINGS];
static struct plait_ring_slot copies[1 + PLAIT_PRIVATE_RINGS];
static struct plait_shuttles shuttles[1 + PLAIT_PRIVATE_RINGS];
static unsigned reader_count;
static bool fetches_ahead; /* the latest of AMD's processors follow a run better unaided */

struct plait_route *plait_express_partner;

/* What concurrent threads need of each. An idle one only reads `ring`, which has a line to itself.
 */
static struct {
    alignas(PLAIT_CACHE_LINE) struct plait_ring *ring;
    alignas(PLAIT_CACHE_LINE) struct plait_lock lock;
} shared_readers[1 + PLAIT_PRIVATE_RINGS];

static struct plait_reader *start_reading(struct plait_ring *ring)
{
    shared_readers[reader_count].ring = ring;
    struct plait_reader *reader = &readers[reader_count++];
    *reader = (struct plait_reader){.ring = ring};
    plait_reader_aim(reader);
    return reader;
}

void plait_reader_start(void)
{
    reader_count = 0;
    plait_express_partner = NULL;
    start_reading(plait_inbox_of(plait_mailbox_of(plait_segment.self)));
}

static PLAIT_COLD void follow_move(const struct plait_delivery *packet)
{
    uint64_t number = *(const uint64_t *)packet->header;
    if (number >= plait_segment.rings) /* the sender lost the race for the last ring */
        return;
    struct plait_reader *reader =
        start_reading(plait_private_ring_of(plait_mailbox_of(plait_segment.self), number));
    fetches_ahead = !plait_cpu_is_late_amd();
    reader->copy = &copies[reader - readers];
    reader->copy->source = (uint16_t)plait_segment.seats[packet->process];
    reader->shuttles = memset(&shuttles[reader - readers], 0, sizeof *shuttles);
    plait_routes[packet->process].way_back = reader;
    plait_route_find_express(packet->process);
}

/* False if later packets had better wait. */
PLAIT_ALWAYS_INLINE bool hand_over(struct plait_reader *reader,
                                   plait_packet_handler *const *handlers,
                                   struct plait_delivery *packet)
{
    unsigned handler = reader->next->handler;
    *packet = plait_reader_take(reader);
    bool more_wanted = true;
    if (plait_unlikely(handler == PLAIT_MOVE_TO_RING))
        follow_move(packet);
    else
        more_wanted = handlers[handler](packet);
    plait_reader_release(reader);
    return more_wanted;
}

/* Take the packets that follow a first, of which one is there. Gives their number. */
static PLAIT_NOINLINE unsigned follow_run(struct plait_reader *reader,
                                          plait_packet_handler *const *handlers,
                                          struct plait_delivery *packet)
{
    unsigned count = 1;
    for (; hand_over(reader, handlers, packet) && count < PLAIT_RING_SLOTS - 1; count++) {
        if (plait_unlikely(fetches_ahead) &&
            count + 1 >= SLOTS_AHEAD) /* the writer is well ahead, or done */
            __builtin_prefetch(
                plait_ring_slot_at(reader->ring, reader->position.slots + SLOTS_AHEAD_IN_RUN));
        if (!plait_reader_has_packet(reader))
            break;
    }
    return count;
}

PLAIT_ALWAYS_INLINE void drain(struct plait_reader *reader, plait_packet_handler *const *handlers)
{
    struct plait_delivery packet;
    bool came_by_line = reader->next == reader->copy;
    int writer = plait_segment.ranks[reader->next->source];
    uint32_t sent = plait_routes[writer].written.slots;
    unsigned followers = 0;
    if (hand_over(reader, handlers, &packet) && !came_by_line) {
        /* After a packet that has been answered, the next are seldom there yet. */
        const struct plait_route *route = &plait_routes[writer];
        bool fetches = sent == route->written.slots && route->distance != PLAIT_CLOSE;
        for (unsigned ahead = 1; fetches && ahead < SLOTS_AHEAD; ahead++)
            __builtin_prefetch(plait_ring_slot_at(reader->ring, reader->position.slots + ahead));
        if (plait_reader_has_packet(reader))
            followers = follow_run(reader, handlers, &packet);
    }
    /* Watching slots whose payloads go into the data area would only slow their writer. */
    bool is_watchable =
        packet.size <= PLAIT_PACKET_INLINE || (!reader->watched && plait_shuttles_are_used());
    reader->followers = (uint8_t)(followers < LONGEST_BURST && is_watchable ? followers : 0);
    plait_reader_tell_of_room(reader, packet.process);
}

static PLAIT_NOINLINE void drain_from(struct plait_reader *first,
                                      plait_packet_handler *const *handlers)
{
    for (struct plait_reader *reader = first; reader < readers + reader_count; reader++)
        if (reader == first || plait_reader_look(reader))
            drain(reader, handlers);
}

void plait_transport_catch_up(void)
{
    const struct plait_reader *end = readers + reader_count;
    for (const struct plait_reader *reader = readers; reader < end; reader++)
        plait_reader_look(reader);
    /* Taking a packet starts to fetch its payload, and a copy of the reader leaves it there. */
    for (const struct plait_reader *reader = readers; reader < end; reader++)
        if (plait_reader_has_packet(reader) && reader->next->size > reader->watched)
            plait_reader_take((struct plait_reader[]){*reader});
}

bool plait_transport_has_other_packets(int process)
{
    for (const struct plait_reader *reader = readers; reader < readers + reader_count; reader++)
        if (reader != plait_routes[process].way_back && plait_reader_has_packet(reader))
            return true;
    return false;
}

/* Most polls are in vain, and need no stack frame. */
bool plait_shm_poll(plait_packet_handler *const *handlers)
{
    for (struct plait_reader *reader = readers, *end = readers + reader_count; reader < end;
         reader++) {
        for (unsigned ahead = reader->followers; ahead > 0; ahead--)
            __builtin_prefetch(plait_ring_slot_at(reader->ring, reader->position.slots + ahead));
        if (plait_reader_look(reader)) {
            drain_from(reader, handlers);
            return true;
        }
    }
    return false;
}

static void drain_concurrently(struct plait_reader *reader, plait_packet_taker *taker,
                               struct plait_effort *effort)
{
    enum plait_uptake uptake = PLAIT_TAKEN;
    for (unsigned count = 0;
         uptake == PLAIT_TAKEN && count < PLAIT_RING_SLOTS && plait_reader_has_packet(reader);
         count++) {
        struct plait_reader after = *reader;
        unsigned handler = after.next->handler;
        struct plait_delivery packet = plait_reader_take(&after);
        uptake = handler == PLAIT_MOVE_TO_RING ? PLAIT_REFUSED : taker(handler, &packet);
        if (uptake == PLAIT_REFUSED) {
            effort->refused = true;
            return;
        }
        *reader = after;
        plait_reader_release(reader);
        plait_reader_tell_of_room(reader, packet.process);
        effort->moved = true;
    }
}

static bool seems_to_have_packet(struct plait_ring *ring)
{
    struct plait_ring_position read = atomic_load_explicit(&ring->read, memory_order_relaxed);
    return atomic_load_explicit(&plait_ring_slot_at(ring, read.slots)->lap, memory_order_relaxed) ==
           plait_ring_lap(read.slots);
}

struct plait_effort plait_shm_poll_concurrently(plait_packet_taker *taker)
{
    struct plait_effort effort = {0};
    for (unsigned i = 0; i < reader_count; i++) {
        if (seems_to_have_packet(shared_readers[i].ring) &&
            plait_try_lock(&shared_readers[i].lock)) {
            drain_concurrently(&readers[i], taker, &effort);
            plait_unlock(&shared_readers[i].lock);
        }
    }
    return effort;
}
