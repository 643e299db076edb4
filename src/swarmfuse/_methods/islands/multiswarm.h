// The phases of global-best swarms that exchange particles (MPSO), with optional mutation and crossover (MPSO-MCS).
// Requires `multiswarm_scheme` (multiswarm.py).
//
// Before a mutation or a synchronisation the particles are saved, in `parents` and `parent_velocity`. There a harmful
// mutation leaves the old particle, and a migrant overwrites a resident. The next move starts from what lies there.
#include "../pso/particle.h"
#include "../ga/parents.h"
#include "schedule.h"
#include "crossover.h"
#include "mutation.h"
#include "migration.h"

// ---- Particle phases

INLINE void mpso_save_velocities(Swarm *s, mask which) {
  EACH_DIM(j, d) MY_ROW(s->parent_velocity, j) = pick(which, OWN(s->velocity, j), MY_ROW(s->parent_velocity, j));
}

INLINE void mpso_restore_particles(Swarm *s) {
  if (!s->mpso_particles_saved) return;
  EACH_DIM(j, d) {
    OWN(s->x, j) = MY_ROW(s->parents, j);
    OWN(s->velocity, j) = MY_ROW(s->parent_velocity, j);
  }
  SET_OWN_SCORE(s->parent_score, MY_SCORE(s->parent_scores));
  SET_OWN_SCORE(s->pso_my_best_score, MY_SCORE(s->best_scores));
}

INLINE void mpso_move(Swarm *s) {
  const bool mutating = MPSO_MUTATION && s->mutating;
  if (MPSO_CROSSOVER != MPSO_CROSSOVER_NONE && s->crossing) {
    mpso_cross_personal_bests(s);
    return;
  }
  if (mutating) EACH_DIM(j, d) {
    MY_ROW(s->parents, j) = OWN(s->x, j);
    MY_ROW(s->parent_velocity, j) = OWN(s->velocity, j);
  }
  EACH_DIM(j, d) pso_move_coordinate(s, j, d, splat(s->mpso_swarm_best_x[d]));
  if (mutating) mpso_mutate_particles(s);
}

INLINE void mpso_propose(Swarm *s) {
  mpso_restore_particles(s);
  if (s->steps == 0) pso_initialise_particles(s);
  else mpso_move(s);
}

INLINE void mpso_keep_personal_bests(Swarm *s) {
  const mask improved = pso_keep_personal_bests(s);
  if (MPSO_MUTATION) PUT_SLOT(s->mpso_unimproved, pick_slot(improved, splat_slot(0), splat_slot(1)));
}

// Save the particles if a synchronisation follows. After a mutation, save only those that it did not make worse.
INLINE void mpso_select_particles(Swarm *s) {
  const bool mutated = MPSO_MUTATION && s->mutating;
  if (mutated || mpso_sync_follows(s)) {
    const mask kept = not_worse_than_parent(s) | splat_mask(!mutated);
    keep_as_parents(s, kept);
    mpso_save_velocities(s, kept);
  } else {
    SET_OWN_SCORE(s->parent_score, s->score);
  }
}

INLINE void mpso_accept(Swarm *s) {
  mpso_keep_personal_bests(s);
  mpso_select_particles(s);
}

// ---- Swarm phases

// The swarm's best, g, is the best point that it has found or been sent. It outlives the particle that found it.
INLINE void mpso_update_swarm_best(Swarm *s, GLOBAL const scalar *x, Score score) {
  if (s->steps > 0 && !beats(score, make_score(s->mpso_swarm_best_value, s->mpso_swarm_best_violation))) return;
  EACH_ITEM(d, DIM) s->mpso_swarm_best_x[d] = x[d];
  s->mpso_swarm_best_value = score.value;
  s->mpso_swarm_best_violation = score.violation;
  s->mpso_improved_at = s->iteration;
}

// Update g, send what the next synchronisation needs, and decide whether to mutate. Ends with a barrier.
INLINE void mpso_end_iteration(Swarm *s, bool may_exchange) {
  const bool sync_follows = mpso_sync_follows(s);
  if (s->improved) mpso_update_swarm_best(s, s->incumbent_x, incumbent_of(s));
  s->mpso_particles_saved = MPSO_MUTATION && s->mutating;
  s->crossing = 0;
  s->exchanging = sync_follows && may_exchange && mpso_next_exchange(s, s->next_sync) == s->next_sync;
#if MPSO_MIGRANTS
  mpso_send_migrants(s);
#endif
#if MPSO_CROSSOVER == MPSO_CROSSOVER_NEXT
  if (sync_follows) mpso_send_personal_bests(s);
#endif
  if (MPSO_MUTATION) mpso_check_health(s);
  else BARRIER;
}

INLINE bool mpso_update(Swarm *s) {
  mpso_end_iteration(s, true);
  return true;
}

INLINE void mpso_begin(Swarm *s) {
  s->phase_start = 1;
  s->next_sync = mpso_next_sync(s);
}

INLINE i64 mpso_sync(Swarm *s, int best_swarm) { return mpso_next_sync(s); }

// After any synchronisation the next move starts from the saved particles, among which an exchange puts its migrants.
INLINE void mpso_finish_exchange(Swarm *s) {
  s->mpso_particles_saved = 1;
#if MPSO_MIGRANTS
  if (s->exchanging) {
    GLOBAL const scalar *best = mpso_receive_migrants(s);
    mpso_update_swarm_best(s, best + MPSO_MIGRANT_BEST_X, mpso_read_score(best + MPSO_MIGRANT_BEST_SCORE));
  }
#endif
}

INLINE void mpso_after_sync(Swarm *s) {
  mpso_finish_exchange(s);
  mpso_plan_crossover(s);
}
