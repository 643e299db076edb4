// Yang's cuckoo search. An iteration is two steps: every nest takes a Levy flight, then every nest is rebuilt.
#include "nests.h"

// y = x + a L N3 (x - best)
INLINE void fly_by_distance(Swarm *s) {
  const real longest = splat(256);  // keeps y finite
  EACH_DIM(j, d) {
    const real x = MY_ROW(s->nests, j), length = levy_length(s, &s->rng);
    const real factor = clamp_real(s->job.first_step * length * random_normal(&s->rng), -longest, longest);
    OWN(s->x, j) = clamp_real(x + factor * (x - s->incumbent_x[d]), LOW(j, d), HIGH(j, d));
  }
}

// y = x + r (x_a - x_b), on the coordinates whose draw exceeds p_a
INLINE void rebuild_nests(Swarm *s) {
  const slot a = random_below(&s->team_rng, POPULATION), b = random_below(&s->team_rng, POPULATION);
  EACH_DIM(j, d) {
    const real x = MY_ROW(s->nests, j), y = x + s->stride * (PEER(s->nests, a, j) - PEER(s->nests, b, j));
    OWN(s->x, j) = pick(random_unit(&s->rng) >= s->job.abandon, clamp_real(y, LOW(j, d), HIGH(j, d)), x);
  }
}

INLINE void yang_begin(Swarm *s) {}

INLINE void yang_propose(Swarm *s) {
  if (s->steps == 0) start_point(s, MY_NUMBER);
  else if (s->steps % 2) fly_by_distance(s);
  else rebuild_nests(s);
}

INLINE void yang_accept(Swarm *s) { hatch(s, splat_mask(false)); }

INLINE bool yang_update(Swarm *s) {
  if (s->steps % 2 == 0) return true;
  u32 words[4];
  swarm_random(s, 0, 0, words);
  s->stride = (scalar)(words[0] >> 8) * K(0x1p-24);  // r
  return false;
}
