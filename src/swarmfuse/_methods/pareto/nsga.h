// The phases of NSGA-II and NSGA-III, which differ in their measure of diversity. Each particle breeds one child.
// Requires `pool_component`, and a measure of diversity before this file.
#include "survival.h"
#include "variation.h"

INLINE void nsga_begin(Swarm *s) { pool_begin(s); }

INLINE void nsga_breed(Swarm *s) {
  const slot mother = pool_row(s, pool_tournament(s, POPULATION, NSGA_MATES_BY_KEY));
  const slot father = pool_row(s, pool_tournament(s, POPULATION, NSGA_MATES_BY_KEY));
  const mask crosses = random_unit(&s->team_rng) < s->job.nsga_crossover_rate;
  // A child without a crossover mutates in at least one coordinate, so that no evaluation goes to a clone.
  const slot forced = pick_slot(crosses, splat_slot(-1), random_below(&s->team_rng, DIM));
  EACH_DIM(j, d) {
    const real a = READ_AT(s->pool_x, mother + d);
    const real b = READ_AT(s->pool_x, father + d);
    const real choice = random_unit(&s->rng);
    const real u = random_unit(&s->rng);
    const real child = simulated_binary_crossover(a, b, LOW(j, d), HIGH(j, d), s->job.nsga_crossover_eta, choice < K(0.25), u);
    const real x = pick(crosses & (choice < K(0.5)), child, clamp_real(a, LOW(j, d), HIGH(j, d)));
    const real rate = pick(forced == d, splat(1), splat(s->job.nsga_mutation_rate));
    OWN(s->x, j) = mutate_at_rate(s, d, x, LOW(j, d), HIGH(j, d), s->job.nsga_mutation_eta, rate, random_unit(&s->rng));
  }
}

INLINE void nsga_propose(Swarm *s) {
  if (s->starting) start_point(s, MY_NUMBER);
  else nsga_breed(s);
}

INLINE void nsga_accept(Swarm *s) { pool_accept(s); }
INLINE void nsga_wide(Swarm *s, int pass, Worker worker) { survival_wide(s, worker); }
INLINE bool nsga_update(Swarm *s) { return survival_update(s); }
