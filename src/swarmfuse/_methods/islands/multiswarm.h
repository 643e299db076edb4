// Global-best swarms that exchange particles (MPSO), with optional mutation and crossover (MPSO-MCS).
//
// Before a mutation or a meeting the particles are set aside, in `parents` and `parent_velocity`. There a harmful
// mutation leaves the old particle, and a migrant overwrites a resident. The next move starts from what lies there.
#define MPSO_OWN_SWARM 1
#define MPSO_NEXT_SWARM 2
#include "../pso/particle.h"
#include "../ga/parents.h"
#include "migration.h"

// ---- The calendar. Iterations are counted from `phase_start`, that of the first move.

// The first of first, first + interval... that is not before `iteration`.
INLINE i64 next_turn(i64 iteration, i64 first, int interval) {
  return iteration <= first ? first : first + (iteration - first + interval - 1) / interval * interval;
}
INLINE i64 next_exchange(const Swarm *s, i64 iteration) {
  return next_turn(iteration, s->phase_start + s->job.first_exchange, s->job.exchange_interval);
}
INLINE i64 next_crossover(const Swarm *s, i64 iteration) {
  return next_turn(iteration, s->phase_start + s->job.first_crossover, s->job.crossover_interval);
}

// Swarms meet just before the move of an iteration that has an exchange or a crossover.
INLINE i64 next_meeting(const Swarm *s) {
  const i64 exchange = next_exchange(s, s->iteration + 1), crossover = next_crossover(s, s->iteration + 1);
  return MPSO_CROSSOVER && crossover < exchange ? crossover : exchange;
}
INLINE bool meeting_follows(const Swarm *s) { return s->iteration + 1 == s->next_sync; }

// ---- Particle phases

INLINE void set_velocities_aside(Swarm *s, mask which) {
  EACH_DIM(j, d) MY_ROW(s->parent_velocity, j) = pick(which, OWN(s->velocity, j), MY_ROW(s->parent_velocity, j));
}

INLINE void take_particles_back(Swarm *s) {
  if (!s->aside) return;
  EACH_DIM(j, d) OWN(s->x, j) = MY_ROW(s->parents, j), OWN(s->velocity, j) = MY_ROW(s->parent_velocity, j);
  SET_OWN_SCORE(s->parent_score, MY_SCORE(s->parent_scores));
  SET_OWN_SCORE(s->my_best, MY_SCORE(s->best_scores));
}

// Go half-way between two personal bests. The partners are a random rotation, so each serves once.
INLINE void cross_personal_bests(Swarm *s) {
  const int least = MPSO_CROSSOVER == MPSO_OWN_SWARM && POPULATION > 1;
  u32 noise[4];
  swarm_random(s, 0, 0, noise);
  const slot ahead = pick_slot(ME < POPULATION, ME, splat_slot(0)) + (least + (int)high_product_u32(noise[0], POPULATION - least));
  const slot partner = pick_slot(ahead < POPULATION, ahead, ahead - POPULATION);
  EACH_DIM(j, d) {
#if MPSO_CROSSOVER == MPSO_NEXT_SWARM
    const real other = next_swarms_best(s, partner, d);
#else
    const real other = PEER(s->best_x, partner, j);
#endif
    OWN(s->x, j) = clamp_real((MY_ROW(s->best_x, j) + other) * K(0.5), LOW(j, d), HIGH(j, d));
  }
}

// With chance beta a coordinate is scaled by 1 + U(-0.5, 0.5) instead of moved, and so is its velocity.
INLINE void mutate_particles(Swarm *s) {
  EACH_DIM(j, d) {
    const real low = LOW(j, d), high = HIGH(j, d);
    const mask chosen = random_unit(&s->rng) < s->job.coordinate_rate;
    real for_x, for_v;
    random_unit_pair(&s->rng, &for_x, &for_v);
    const real x = MY_ROW(s->parents, j) * (for_x + K(0.5)), v = MY_ROW(s->parent_velocity, j) * (for_v + K(0.5));
    OWN(s->x, j) = pick(chosen, clamp_real(x, low, high), OWN(s->x, j));
    OWN(s->velocity, j) = pick(chosen, cap_velocity(s, v, low, high), OWN(s->velocity, j));
  }
}

INLINE void mpso_move(Swarm *s) {
  const bool mutating = MPSO_MUTATION && s->mutating;
  if (MPSO_CROSSOVER && s->crossing) {
    cross_personal_bests(s);
    return;
  }
  if (mutating) EACH_DIM(j, d) MY_ROW(s->parents, j) = OWN(s->x, j), MY_ROW(s->parent_velocity, j) = OWN(s->velocity, j);
  EACH_DIM(j, d) move_along(s, j, d, splat(s->guide_x[d]));
  if (mutating) mutate_particles(s);
}

INLINE void mpso_propose(Swarm *s) {
  take_particles_back(s);
  if (s->steps == 0) scatter_particles(s);
  else mpso_move(s);
}

INLINE void keep_bests_and_health(Swarm *s) {
  const mask improved = keep_personal_bests(s);
  if (MPSO_MUTATION) PUT_SLOT(s->failures, pick_slot(improved, splat_slot(0), splat_slot(1)));
}

INLINE void keep_particles(Swarm *s) {
  const bool mutated = MPSO_MUTATION && s->mutating;
  if (mutated || meeting_follows(s)) {
    const mask kept = not_worse_than_parent(s) | splat_mask(!mutated);
    keep_as_parents(s, kept);
    set_velocities_aside(s, kept);
  } else {
    SET_OWN_SCORE(s->parent_score, s->score);
  }
}

INLINE void mpso_accept(Swarm *s) {
  keep_bests_and_health(s);
  keep_particles(s);
}

// ---- Swarm phases

// The guide is the best point that the swarm has found or been sent. It outlives the particle that found it.
INLINE void offer_guide(Swarm *s, GLOBAL const scalar *x, Score score) {
  if (s->steps > 0 && !beats(score, make_score(s->guide_value, s->guide_violation))) return;
  EACH_ITEM(d, DIM) s->guide_x[d] = x[d];
  s->guide_value = score.value, s->guide_violation = score.violation, s->progress_at = s->iteration;
}

// An iteration is unhealthy if too many particles found no new personal best. Ends with a barrier.
INLINE void check_health(Swarm *s) {
  int failures = 0;
  EACH_ITEM(i, POPULATION) failures += s->failures[i];
  const bool unhealthy = group_sum(s->team, (scalar)failures) > s->job.most_failures;
  s->mutations += s->mutating;
  s->unhealthy = unhealthy ? (s->mutating ? 1 : s->unhealthy + 1) : 0;
  s->mutating = s->unhealthy >= s->job.unhealthy_iterations;
}

INLINE void review_swarm(Swarm *s, bool exchanges) {
  const bool meeting = meeting_follows(s);
  if (s->improved) offer_guide(s, s->incumbent_x, incumbent_of(s));
  s->aside = MPSO_MUTATION && s->mutating, s->crossing = 0;
  s->exchanging = meeting && exchanges && next_exchange(s, s->next_sync) == s->next_sync;
#if MPSO_MIGRANTS
  send_migrants(s);
#endif
#if MPSO_CROSSOVER == MPSO_NEXT_SWARM
  if (meeting) send_personal_bests(s);
#endif
  if (MPSO_MUTATION) check_health(s);
  else BARRIER;
}

INLINE bool mpso_update(Swarm *s) {
  review_swarm(s, true);
  return true;
}

INLINE void mpso_begin(Swarm *s) {
  s->phase_start = 1;
  s->next_sync = next_meeting(s);
}

INLINE i64 mpso_sync(Swarm *s, int leader) { return next_meeting(s); }

INLINE void welcome_migrants(Swarm *s) {
  s->aside = 1;
#if MPSO_MIGRANTS
  if (s->exchanging) {
    GLOBAL const scalar *best = receive_migrants(s);
    offer_guide(s, best + AT_BEST, read_score(best + AT_BEST_SCORE));
  }
#endif
}

// A crossover takes the place of a move, so a mutation that is due waits for the next one.
INLINE void plan_crossover(Swarm *s) {
  s->crossing = MPSO_CROSSOVER && next_crossover(s, s->iteration) == s->iteration;
  if (s->crossing) s->mutating = 0;
}

INLINE void mpso_after_sync(Swarm *s) {
  welcome_migrants(s);
  plan_crossover(s);
}
