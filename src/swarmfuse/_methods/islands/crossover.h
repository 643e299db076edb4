// The crossover of MPSO-MCS, in which a particle goes half-way between its personal best and a partner's.
// Requires `multiswarm_scheme` (multiswarm.py).
#include "schedule.h"

enum { MPSO_PARTNERS_PURPOSE = 0 };  // for swarm_random

#if MPSO_CROSSOVER == MPSO_CROSSOVER_NEXT
// For a swarm phase, before a synchronisation.
INLINE void mpso_send_personal_bests(Swarm *s) {
  GLOBAL scalar *out = s->sent_bests + mpso_buffer(s, s->swarm, false) * POPULATION * DIM;
  EACH_ITEM(i, POPULATION * DIM) out[i] = ROW_ENTRY(s->best_x, i % POPULATION, i / POPULATION);
}

INLINE real mpso_partners_best(const Swarm *s, slot partner, int j, int d) {
  return READ_AT(s->sent_bests + (mpso_buffer(s, (s->swarm + 1) % SWARMS, true) * DIM + d) * POPULATION, partner);
}
#else
INLINE real mpso_partners_best(const Swarm *s, slot partner, int j, int d) { return PEER(s->best_x, partner, j); }
#endif

// For `propose`. The partners are a random rotation of the swarm, so each serves once, and none is the particle itself.
INLINE void mpso_cross_personal_bests(Swarm *s) {
  const int least_shift = MPSO_CROSSOVER == MPSO_CROSSOVER_OWN && POPULATION > 1;
  u32 words[4];
  swarm_random(s, MPSO_PARTNERS_PURPOSE, 0, words);
  const int shift = least_shift + (int)high_product_u32(words[0], POPULATION - least_shift);
  const slot shifted = pick_slot(ME < POPULATION, ME, splat_slot(0)) + shift;
  const slot partner = pick_slot(shifted < POPULATION, shifted, shifted - POPULATION);
  EACH_DIM(j, d) {
    const real other = mpso_partners_best(s, partner, j, d);
    OWN(s->x, j) = clamp_real((MY_ROW(s->best_x, j) + other) * K(0.5), LOW(j, d), HIGH(j, d));
  }
}

// For `after_sync`. A crossover takes the place of a move, so a mutation that falls on it waits for the next move.
INLINE void mpso_plan_crossover(Swarm *s) {
  s->crossing = MPSO_CROSSOVER != MPSO_CROSSOVER_NONE && mpso_next_crossover(s, s->iteration) == s->iteration;
  if (s->crossing) s->mutating = 0;
}
