// A lane as a particle with a velocity and a personal best: the phases that synchronous swarms share.
#include "velocity.h"

INLINE void scatter_particles(Swarm *s) {
  start_point(s, MY_NUMBER);
  EACH_DIM(j, d) OWN(s->velocity, j) = first_velocity(s, OWN(s->x, j), LOW(j, d), HIGH(j, d));
}

// Move along one coordinate, towards the particle's personal best and towards `guide`.
INLINE void move_along(Swarm *s, int j, int d, real guide) {
  const real x = OWN(s->x, j), low = LOW(j, d), high = HIGH(j, d);
  real v = next_velocity(s, OWN(s->velocity, j), x, MY_ROW(s->best_x, j), guide, low, high);
  OWN(s->x, j) = meet_wall(s, x + v, &v, low, high);
  OWN(s->velocity, j) = v;
}

// Move towards the personal bests of the particle itself and of `guide`.
INLINE void move_particles(Swarm *s, slot guide) { EACH_DIM(j, d) move_along(s, j, d, PEER(s->best_x, guide, j)); }

// Returns the lanes that have a new personal best.
INLINE mask keep_personal_bests(Swarm *s) {
  const mask improved = better(s->score, OWN_SCORE(s->my_best)) | splat_mask(s->starting);
  if (any_lane(improved)) {
    const Scores best = pick_scores(improved, s->score, OWN_SCORE(s->my_best));
    EACH_DIM(j, d) MY_ROW(s->best_x, j) = pick(improved, OWN(s->x, j), MY_ROW(s->best_x, j));
    SET_OWN_SCORE(s->my_best, best);
    PUT_SCORE(s->best_scores, best);
  }
  return improved;
}
