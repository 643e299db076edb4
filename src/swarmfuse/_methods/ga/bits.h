// The genetic operators for bits, packed 32 to a word.
// Requires `ga_component` and `_scratch_space` (ga.py), `ga_draw_cuts` (ga.h), and teams of one thread.

INLINE void ga_initialise(Swarm *s) { start_point(s, MY_NUMBER); }

// The bits of word j from `cut` on, if the cut lies in that word.
INLINE word ga_bits_from(slot cut, int j) {
  return pick_word(cut >> 5 == j, splat_word(~0u) << slot_to_word(cut & 31), splat_word(0));
}

INLINE void ga_cross(Swarm *s, slot mother, slot father) {
  slot first, second;
  if (GA_CROSSOVER_KIND != GA_CROSSOVER_KIND_UNIFORM) ga_draw_cuts(s, &first, &second);
  word paternal = splat_word(0);  // the bits that come from the father
  EACH_DIM(j, d) {
    if (GA_CROSSOVER_KIND == GA_CROSSOVER_KIND_UNIFORM) paternal = random_word(&s->rng);
    else paternal = -(paternal >> 31) ^ ga_bits_from(first, j) ^ ga_bits_from(second, j);  // go on as the last word ended
    OWN(s->x, j) = (PEER(s->parents, father, j) & paternal) | (PEER(s->parents, mother, j) & ~paternal);
  }
}

// The number of bits that are left alone before the next flip is geometric: log(U) / log(1 - rate).
INLINE slot ga_gap(Swarm *s) {
  return to_slot(lesser(sf_abs(rough_log2(K(1) - random_unit(&s->rng))) * s->job.gap_scale, splat(2 * DIM)));
}

// A register cannot be chosen by a computed index. So a GPU mutates the child in shared memory, if there is room for it.
#define GA_MUTATES_IN_BUFFER (GA_HAS_CHILD_BUFFER && IN_REGISTERS && IN_LOCAL)

INLINE void ga_flip(Swarm *s, slot place, mask flipping) {
  const word bit = splat_word(1) << slot_to_word(place & 31);
#if GA_MUTATES_IN_BUFFER
  MY_ROW(s->ga_child_buffer, place >> 5) ^= bit;
#elif IN_REGISTERS || COORDS <= 16
  EACH_DIM(j, d) OWN(s->x, j) = pick_word(flipping & (place >> 5 == j), OWN(s->x, j) ^ bit, OWN(s->x, j));
#else
  const slot index = pick_slot(flipping, place >> 5, splat_slot(0)) * OWN_STRIDE;
  SET_LANES_AT(s->x, index, WORD_LANES_AT(s->x, index) ^ bit, flipping);
#endif
}

INLINE void ga_mutate(Swarm *s) {
#if GA_MUTATES_IN_BUFFER
  EACH_DIM(j, d) MY_ROW(s->ga_child_buffer, j) = OWN(s->x, j);
#endif
  for (slot place = ga_gap(s); any_lane(place < DIM); place += 1 + ga_gap(s)) ga_flip(s, place, place < DIM);
#if GA_MUTATES_IN_BUFFER
  EACH_DIM(j, d) OWN(s->x, j) = MY_ROW(s->ga_child_buffer, j);
#endif
}
