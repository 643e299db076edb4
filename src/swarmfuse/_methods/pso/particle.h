// The particle phases that synchronous swarms share: start, move, and keep the personal bests.
// Requires `PARTICLES` (particle.py) and `velocity_component` (velocity.py).
#include "velocity.h"

INLINE void pso_initialise_particles(Swarm *s) {
  start_point(s, MY_NUMBER);
  EACH_DIM(j, d) OWN(s->velocity, j) = pso_initial_velocity(s, OWN(s->x, j), LOW(j, d), HIGH(j, d));
}

// Move along one coordinate, on which the neighbourhood best lies at g.
INLINE void pso_move_coordinate(Swarm *s, int j, int d, real g) {
  const real x = OWN(s->x, j);
  const real low = LOW(j, d);
  const real high = HIGH(j, d);
  real v = pso_next_velocity(s, OWN(s->velocity, j), x, MY_ROW(s->best_x, j), g, low, high);
  OWN(s->x, j) = pso_apply_bounds(s, x + v, &v, low, high);
  OWN(s->velocity, j) = v;
}

// Move along all coordinates. The neighbourhood best is the personal best of the particle `informant`.
INLINE void pso_move_particles(Swarm *s, slot informant) {
  EACH_DIM(j, d) pso_move_coordinate(s, j, d, PEER(s->best_x, informant, j));
}

// Returns the particles that have a new personal best.
INLINE mask pso_keep_personal_bests(Swarm *s) {
  const mask improved = better(s->score, OWN_SCORE(s->pso_my_best_score)) | splat_mask(s->starting);
  if (any_lane(improved)) {
    const Scores best = pick_scores(improved, s->score, OWN_SCORE(s->pso_my_best_score));
    EACH_DIM(j, d) MY_ROW(s->best_x, j) = pick(improved, OWN(s->x, j), MY_ROW(s->best_x, j));
    SET_OWN_SCORE(s->pso_my_best_score, best);
    PUT_SCORE(s->best_scores, best);
  }
  return improved;
}
