// The moves of annealing on bits, packed 32 to a word. Requires the state of `annealing_component`, and teams of one thread.
#include "numeric.h"

enum {
  MOVE_FLIP,               // one bit
  MOVE_EXCHANGE,           // a one and a zero, which keeps the number of ones
  MOVE_DOUBLE_FLIP,        // any two bits
  MOVE_EXCHANGE_AND_FLIP,  // two of one value, and one of the other
  MOVE_STRETCH_FLIP        // a few bits in a row
};

#define ANNEALING_LONGEST_STRETCH 8

INLINE bool annealing_move_is_simplest(int kind) { return kind == MOVE_FLIP; }

INLINE scalar annealing_move_weight(int kind) { return 1; }

INLINE slot annealing_count_ones(word bits) { return word_to_slot(popcount_word(bits)); }

// Word j of the current point, inverted in the lanes that look for a zero.
INLINE word annealing_matches(const Swarm *s, int j, mask one) {
  return pick_word(one, splat_word(s->annealing_x[j]), splat_word(~s->annealing_x[j] & USED_BITS(j)));
}

// The place of a random one, or of a random zero, however rare those are. It is DIM if there is none.
INLINE slot annealing_draw_bit(Swarm *s, mask one) {
  slot count = splat_slot(0);
  for (int j = 0; j < COORDS; j++) count += annealing_count_ones(annealing_matches(s, j, one));
  slot rank = to_slot(random_unit(&s->rng) * slot_to_real(count));
  slot place = splat_slot(0);
  word bits = annealing_matches(s, 0, one);
  for (int j = 1; j < COORDS; j++) {
    const slot passed = annealing_count_ones(bits);
    const mask later = rank >= passed;
    rank = pick_slot(later, rank - passed, rank);
    place = pick_slot(later, splat_slot(32 * j), place);
    bits = pick_word(later, annealing_matches(s, j, one), bits);
  }
  UNROLL for (int span = 16; span; span /= 2) {
    const slot passed = annealing_count_ones(bits & ((1u << span) - 1));
    const mask later = rank >= passed;
    rank = pick_slot(later, rank - passed, rank);
    place = pick_slot(later, place + span, place);
    bits = pick_word(later, bits >> span, bits);
  }
  return pick_slot(place < DIM, place, splat_slot(DIM));
}

// What word j has of the bits of `pattern`, once those start at `place`.
INLINE word annealing_place_bits(word pattern, slot place, int j) {
  const word shift = slot_to_word(place & 31);
  const word overflow = pick_word(place >> 5 == j - 1, pattern >> 1 >> (31 - shift), splat_word(0));
  return pick_word(place >> 5 == j, pattern << shift, overflow);
}

INLINE void annealing_make_move(Swarm *s) {
  const int move = s->annealing_move;
  const word bit = splat_word(1);
  word pattern = bit;
  slot places[3] = {splat_slot(DIM), splat_slot(DIM), splat_slot(DIM)};  // DIM for none
  if (move == MOVE_EXCHANGE || move == MOVE_EXCHANGE_AND_FLIP) {
    places[0] = annealing_draw_bit(s, splat_mask(true));
    places[1] = annealing_draw_bit(s, splat_mask(false));
    if (move == MOVE_EXCHANGE_AND_FLIP) places[2] = annealing_draw_bit(s, random_unit(&s->rng) < K(0.5));
  } else {
    places[0] = random_below(&s->rng, DIM);
    if (move == MOVE_DOUBLE_FLIP) places[1] = random_below(&s->rng, DIM);
    if (move == MOVE_STRETCH_FLIP) pattern = (bit << slot_to_word(2 + random_below(&s->rng, ANNEALING_LONGEST_STRETCH - 1))) - 1;
  }
  EACH_DIM(j, d) {
    word flips = annealing_place_bits(pattern, places[0], d);
    flips |= annealing_place_bits(bit, places[1], d) | annealing_place_bits(bit, places[2], d);
    OWN(s->x, j) = (s->annealing_x[d] ^ flips) & USED_BITS(d);
  }
}
