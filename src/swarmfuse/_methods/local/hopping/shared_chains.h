// Swarms that hop side by side extend the same chains, since a chain finds a funnel's bottom only once it is long.
// For a `_sync` phase on a CPU. Requires the state of `hopping_component`.
#include "hopping.h"

#define CHAIN_IN(k, number) (*ARRAY_OF_SWARM(scalar, &NUMBER_OF(number, chain), k))
#define BASE_IN(k, d) (*ARRAY_OF_SWARM(scalar, &VECTOR_OF(VECTOR_BASE, d, chain), k))

// Among the `swarms`, a bit for each: the one with the chain's latest life, and of those the best base. -1 if none has a base.
INLINE int hopping_furthest_swarm(const Swarm *s, int chain, u32 swarms) {
  int best = -1;
  for (int k = 0; k < SWARMS; k++) {
    if (!(swarms >> k & 1) || CHAIN_IN(k, CHAIN_LIVES) == 0) continue;
    const scalar lead = best < 0 ? 1 : CHAIN_IN(k, CHAIN_LIVES) - CHAIN_IN(best, CHAIN_LIVES);
    if (lead > 0 || (lead == 0 && CHAIN_IN(k, CHAIN_VALUE) < CHAIN_IN(best, CHAIN_VALUE))) best = k;
  }
  return best >= 0 && CHAIN_IN(best, CHAIN_VALUE) < LARGEST ? best : -1;
}

// Give that swarm's base to the others. Their failures are added up in the swarm `active`, which will end the chain.
SELDOM_CALLED void hopping_share_chain(const Swarm *s, int chain, u32 swarms, int active) {
  const int best = hopping_furthest_swarm(s, chain, swarms);
  scalar failures = 0;
  for (int k = 0; k < SWARMS && best >= 0; k++) {
    if (!(swarms >> k & 1)) continue;
    const bool is_earlier_life = CHAIN_IN(k, CHAIN_LIVES) < CHAIN_IN(best, CHAIN_LIVES);
    const scalar behind = CHAIN_IN(k, CHAIN_VALUE) - CHAIN_IN(best, CHAIN_VALUE);
    if (!is_earlier_life && behind <= HOPPING_SAME_BASE * fabs(CHAIN_IN(best, CHAIN_VALUE))) failures += CHAIN_IN(k, CHAIN_FAILURES);
    CHAIN_IN(k, CHAIN_FAILURES) = 0;
    if (is_earlier_life) {  // its descent would lead back to the old funnel
      CHAIN_IN(k, DESCENT_ITERATIONS) = 0;
      CHAIN_IN(k, CHAIN_MOVE) = MOVE_HOP;
    }
    if (!is_earlier_life && behind == 0) continue;
    for (int d = 0; d < DIM; d++) BASE_IN(k, d) = BASE_IN(best, d);
    CHAIN_IN(k, CHAIN_LIVES) = CHAIN_IN(best, CHAIN_LIVES);
    CHAIN_IN(k, CHAIN_VALUE) = CHAIN_IN(best, CHAIN_VALUE);
    CHAIN_IN(k, CHAIN_RADIUS) = CHAIN_IN(best, CHAIN_RADIUS);
  }
  if (best >= 0) CHAIN_IN(active, CHAIN_FAILURES) = failures;
}

// Swarms take part once their own descents have shown many basins. Until then those count towards agreement.
SELDOM_CALLED void hopping_share_chains(const Swarm *s, int active) {
  u32 swarms = 0;
  scalar best_value = INF;
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    if (!head->hopping_has_begun || HOPPING_HAS_ONE_BASIN(head)) continue;
    swarms |= 1u << k;
    best_value = MIN(best_value, head->hopping_best_value);
  }
  if (!(swarms >> active & 1)) return;
  for (int k = 0; k < SWARMS; k++) if (swarms >> k & 1) s->heads[k].hopping_best_value = best_value;
  for (int chain = 0; chain < s->job.hopping_chains; chain++) hopping_share_chain(s, chain, swarms, active);
}
