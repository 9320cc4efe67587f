/* Lets the reply that ends a long message ride on the program's next send.
 *
 * A program that passes long messages back and forth sends as soon as it has received, and would
 * first wait for that reply's system call. Its sender is waiting for the reply, though, so it is
 * held only by the rules of merging.h: once the program has shown the habit, and until a poll. */
#include "base/clock.h"
#include "transport/tcp/circuit.h"

/* A link outside the epoll set is sure of a poll that has the library alone, by the watcher if need
 * be. */
bool plait_reply_is_expected(const struct plait_circuit *circuit, const struct plait_packet *packet)
{
    return circuit->is_taking_bulk && packet->size == 0 && circuit->main &&
           !circuit->main->is_watched && !plait_concurrent;
}

void plait_reply_send(struct plait_circuit *circuit)
{
    struct plait_replies *replies = &plait_tcp.replies;
    replies->process = circuit->process;
    if (!plait_merging_expects_pause(&replies->merging)) {
        circuit->hurried_end = circuit->log.end;
        plait_output_flush(circuit);
    }
    plait_merging_wrote(&replies->merging, plait_nanoseconds());
}

void plait_reply_close(const struct plait_circuit *addressed)
{
    struct plait_replies *replies = &plait_tcp.replies;
    struct plait_circuit *circuit = plait_circuit_if_any(replies->process);
    replies->merging.could_merge = circuit == addressed;
    plait_merging_pause(&replies->merging, plait_nanoseconds());
    if (!circuit || circuit->log.written == circuit->log.end)
        return;
    circuit->hurried_end = circuit->log.end;
    plait_circuit_wake(circuit);
}
