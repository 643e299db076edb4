// The personal bests that the particles of an asynchronous run publish to one another, in the run's memory.
// Requires `async_scheme` (async_pso.py).
//
// In the concurrent form a reader may catch a personal best half written. That is still a point in the box, and it
// only serves as an attractor: what is reported comes from each swarm's own incumbent.
#if ASYNC_SEQUENTIAL
#define ASYNC_PARTICLE s->async_particle
#define ASYNC_PUBLISHED(type, field) (s->field)
#else
#define ASYNC_PARTICLE s->swarm
#define ASYNC_PUBLISHED(type, field) ((GLOBAL volatile type *)s->field)
#endif
#define ASYNC_BEST_X(particle, d) ASYNC_PUBLISHED(scalar, async_best_x)[(particle) * DIM + (d)]
#define ASYNC_BEST_VALUE(particle) ASYNC_PUBLISHED(scalar, async_best_scores)[particle]
#define ASYNC_BEST_VIOLATION(particle) ASYNC_PUBLISHED(scalar, async_best_scores)[ASYNC_PARTICLES + (particle)]

INLINE Score async_best_score(const Swarm *s, int particle) {
  const scalar value = ASYNC_BEST_VALUE(particle);
  return make_score(value, CONSTRAINED ? ASYNC_BEST_VIOLATION(particle) : 0);
}

// The same for the particle that is moving, from its own copy.
INLINE Score async_my_best_score(const Swarm *s) {
  const Scores best = OWN_SCORE(s->pso_my_best_score);
  return make_score(LANE_OF(best.value, 0), LANE_OF(best.violation, 0));
}

// Make the point just scored the particle's personal best, and publish it.
INLINE void async_publish_best(Swarm *s) {
  SET_OWN_SCORE(s->pso_my_best_score, s->score);
  EACH_DIM(j, d) {
    OWN(s->best_x, j) = OWN(s->x, j);
    ASYNC_BEST_X(ASYNC_PARTICLE, d) = LANE_OF(OWN(s->x, j), 0);
  }
  if (!ASYNC_SEQUENTIAL) FENCE;  // the point goes out before the score that draws others to it
  if (MEMBER > 0) return;
  ASYNC_BEST_VALUE(ASYNC_PARTICLE) = LANE_OF(s->score.value, 0);
  if (CONSTRAINED) ASYNC_BEST_VIOLATION(ASYNC_PARTICLE) = LANE_OF(s->score.violation, 0);
}
