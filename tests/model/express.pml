/* The line of express.h, whose entries two processes write in turn. Each takes a packet from there
 * or from the ring, and never gets the words of another. */

#define MUTANT_LABEL_STORED_RELAXED 1
#define MUTANT_TOKEN_IS_KEPT 2
#define MUTANT_LABEL_NAMES_NO_SIDE 3
#define MUTANT_SLOT_STORED_RELAXED 4

#define PACKETS (2 + EFFORT)
#define THREADS 2
#define WORDS 6
#define LABEL(token) (token - 1)
#define WORD(token) (token + 1)
#define IN_RING(side) (side + 4) /* packets so far */
#include "memory.inc"

#define stamp(side, number) (2 * number + (mutant == MUTANT_LABEL_NAMES_NO_SIDE -> 0 : side))

byte slot_tokens[2 * (PACKETS + 1)];

proctype process(byte me)
{
    byte tokens = me + 1, token, sent, taken, seen;
    bit other = 1 - me;
    do
    :: sent < PACKETS ->
        sent++;
        token = (tokens == 3 -> 1 : tokens);
        if
        :: token ->
            tokens = (mutant == MUTANT_TOKEN_IS_KEPT -> tokens : tokens - token);
            store(me, WORD(token), 2 * sent + me, RELAXED);
            store(me, LABEL(token), stamp(me, sent),
                  (mutant == MUTANT_LABEL_STORED_RELAXED -> RELAXED : RELEASE))
        :: else
        fi;
        slot_tokens[2 * sent + me] = token;
        store(me, IN_RING(me), sent, (mutant == MUTANT_SLOT_STORED_RELAXED -> RELAXED : RELEASE));
        token = 0
    :: d_step { memory[IN_RING(other)] > taken ->
        taken++;
        tokens = tokens | slot_tokens[2 * taken + other] }
    :: taken < PACKETS && tokens != 3 ->
        select (token : 1 .. 2);
        load(me, LABEL(token), seen);
        if
        :: !(tokens & token) && seen == stamp(other, (taken + 1)) ->
            load(me, WORD(token), seen);
            taken++;
            assert(seen == 2 * taken + other);
            tokens = tokens | token
        :: else
        fi;
        token = 0;
        seen = 0
    :: sent == PACKETS && taken == PACKETS -> break
    od
}

init {
    atomic { choose_mutant(); run process(0); run process(1); run drain(0); run drain(1) }
}
