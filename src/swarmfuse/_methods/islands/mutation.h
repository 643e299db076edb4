// The mutation of MPSO-MCS, and the check of a swarm's health that triggers it.
// Requires `multiswarm_scheme` (multiswarm.py).
#include "../pso/velocity.h"

// For `propose`, after the move, with the particles as they were before it in `parents` and `parent_velocity`.
// With chance beta a coordinate is scaled by 1 + U(-0.5, 0.5) instead of moved, and so is its velocity.
INLINE void mpso_mutate_particles(Swarm *s) {
  EACH_DIM(j, d) {
    const real low = LOW(j, d);
    const real high = HIGH(j, d);
    const mask mutates = random_unit(&s->rng) < s->job.mpso_mutation_rate;
    real r_x, r_v;
    random_unit_pair(&s->rng, &r_x, &r_v);
    const real x = MY_ROW(s->parents, j) * (r_x + K(0.5));
    const real v = MY_ROW(s->parent_velocity, j) * (r_v + K(0.5));
    OWN(s->x, j) = pick(mutates, clamp_real(x, low, high), OWN(s->x, j));
    OWN(s->velocity, j) = pick(mutates, pso_cap_velocity(s, v, low, high), OWN(s->velocity, j));
  }
}

// For `update`. An iteration is unhealthy if too many particles found no new personal best. Ends with a barrier.
INLINE void mpso_check_health(Swarm *s) {
  int unimproved = 0;
  EACH_ITEM(i, POPULATION) unimproved += s->mpso_unimproved[i];
  const bool unhealthy = group_sum(s->team, (scalar)unimproved) > s->job.mpso_most_unimproved;
  s->mutations += s->mutating;
  s->mpso_unhealthy_count = unhealthy ? (s->mutating ? 1 : s->mpso_unhealthy_count + 1) : 0;
  s->mutating = s->mpso_unhealthy_count >= s->job.unhealthy_iterations;
}
