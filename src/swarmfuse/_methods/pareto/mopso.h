// The phases of the multi-objective particle swarm SMPSO (Nebro et al., 2009). The pool's first front is its archive.
// Requires `pool_component` and the fields of `MOPSO`.
#include "crowding.h"
#include "survival.h"
#include "variation.h"

#define MOPSO_MUTATED_EVERY 6  // particles

INLINE void mopso_begin(Swarm *s) { pool_begin(s); }

// Clerc's constriction coefficient chi for phi = c_1 + c_2, with the sign that SMPSO gives it.
INLINE real mopso_constriction(real phi) {
  return pick(phi > K(4), K(2) / (K(2) - phi - sf_sqrt(greater(phi * phi - K(4) * phi, splat(0)))), splat(1));
}

INLINE void mopso_move(Swarm *s) {
  const slot leader = pool_row(s, pool_tournament(s, s->front_size > 0 ? s->front_size : CEILING(POPULATION, 10), true));
  real r_1, r_2, c_1, c_2;
  random_unit_pair(&s->team_rng, &r_1, &r_2);
  random_unit_pair(&s->team_rng, &c_1, &c_2);
  c_1 += K(1.5);
  c_2 += K(1.5);
  const real chi = mopso_constriction(c_1 + c_2);
  const real rate = pick(ME % MOPSO_MUTATED_EVERY == 0, splat(s->job.mopso_mutation_rate), splat(0));
  EACH_DIM(j, d) {
    const real x = OWN(s->x, j);
    const real cognitive = c_1 * r_1 * (OWN(s->mopso_best_x, j) - x);
    const real social = c_2 * r_2 * (READ_AT(s->pool_x, leader + d) - x);
    const real limit = K(0.5) * (HIGH(j, d) - LOW(j, d));
    const real v = clamp_real(chi * (s->job.mopso_inertia * OWN(s->mopso_velocity, j) + cognitive + social), -limit, limit);
    const real moved = clamp_real(x + v, LOW(j, d), HIGH(j, d));
    OWN(s->mopso_velocity, j) = pick((x + v < LOW(j, d)) | (x + v > HIGH(j, d)), -v, v);
    OWN(s->x, j) = mutate_at_rate(s, d, moved, LOW(j, d), HIGH(j, d), s->job.mopso_mutation_eta, rate, random_unit(&s->rng));
  }
}

INLINE void mopso_propose(Swarm *s) {
  if (s->starting) start_point(s, MY_NUMBER);
  else mopso_move(s);
}

// A particle's best point gives way to any that it does not dominate.
INLINE void mopso_accept(Swarm *s) {
  const real violation = pick(s->score.value < INF, s->score.violation, splat(INF));
  mask no_worse = splat_mask(true);
  mask is_better = splat_mask(false);
  EACH_OBJECTIVE(k) {
    no_worse &= OWN(s->mopso_best_f, k) <= OUTPUT_OBJECTIVE(k);
    is_better |= OWN(s->mopso_best_f, k) < OUTPUT_OBJECTIVE(k);
  }
  const real former = MINE(s->mopso_best_violation);
  const mask dominates = (former < violation) | ((former == violation) & no_worse & is_better);
  const mask replaced = ACTIVE & (NOT(dominates) | splat_mask(s->steps == 0));
  EACH_DIM(j, d) OWN(s->mopso_best_x, j) = pick(replaced, OWN(s->x, j), OWN(s->mopso_best_x, j));
  EACH_OBJECTIVE(k) OWN(s->mopso_best_f, k) = pick(replaced, OUTPUT_OBJECTIVE(k), OWN(s->mopso_best_f, k));
  MINE(s->mopso_best_violation) = pick(replaced, violation, former);
  pool_accept(s);
}

INLINE void mopso_wide(Swarm *s, int pass, Worker worker) { survival_wide(s, worker); }
INLINE bool mopso_update(Swarm *s) { return survival_update(s); }
