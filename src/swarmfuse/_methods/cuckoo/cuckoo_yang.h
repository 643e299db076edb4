// The phases of Yang's cuckoo search. An iteration is two steps: every nest takes a Levy flight, then every nest is rebuilt.
// Requires the components that `Cuckoo.scheme` (cuckoo.py) joins for the rule "yang".
#include "levy.h"
#include "nests.h"

enum { YANG_WEIGHT_PURPOSE = 0 };  // for swarm_random

// y = x + a L N3 (x - best), where L is a Levy length and N3 a normal number
INLINE void yang_levy_flight(Swarm *s) {
  const real longest = splat(256);  // keeps y finite
  EACH_DIM(j, d) {
    const real x = MY_ROW(s->nests, j);
    const real length = levy_length(s, &s->rng);
    const real factor = clamp_real(s->job.first_step * length * random_normal(&s->rng), -longest, longest);
    OWN(s->x, j) = clamp_real(x + factor * (x - s->incumbent_x[d]), LOW(j, d), HIGH(j, d));
  }
}

// y = x + r (x_a - x_b), on the coordinates whose draw exceeds p_a
INLINE void yang_rebuild_nests(Swarm *s) {
  const slot a = random_below(&s->team_rng, POPULATION);
  const slot b = random_below(&s->team_rng, POPULATION);
  EACH_DIM(j, d) {
    const real x = MY_ROW(s->nests, j);
    const real y = x + s->yang_difference_weight * (PEER(s->nests, a, j) - PEER(s->nests, b, j));
    OWN(s->x, j) = pick(random_unit(&s->rng) >= s->job.abandon, clamp_real(y, LOW(j, d), HIGH(j, d)), x);
  }
}

INLINE void yang_begin(Swarm *s) {}

INLINE void yang_propose(Swarm *s) {
  if (s->steps == 0) start_point(s, MY_NUMBER);
  else if (s->steps % 2) yang_levy_flight(s);
  else yang_rebuild_nests(s);
}

INLINE void yang_accept(Swarm *s) { cuckoo_keep_eggs(s, splat_mask(false)); }

INLINE bool yang_update(Swarm *s) {
  if (s->steps % 2 == 0) return true;
  u32 words[4];
  swarm_random(s, YANG_WEIGHT_PURPOSE, 0, words);
  s->yang_difference_weight = (scalar)(words[0] >> 8) * K(0x1p-24);  // r
  return false;
}
