// The phases of asynchronous PSO. A step moves one particle. Either each particle is a swarm of its own (the concurrent
// form), or one swarm moves the particles one after another (ASYNC_SEQUENTIAL).
// Requires `async_scheme` (async_pso.py), `velocity_component` (velocity.py) and `graph_component` (topology.py).
#include "velocity.h"
#include "async_bests.h"
#include "async_topology.h"

#define ASYNC_IS_PADDING (s->me > 0)  // the rest of a warp, which must not touch the published bests

// In the sequential form the own fields serve each particle in turn.
INLINE void async_load_particle(Swarm *s) {
#if ASYNC_SEQUENTIAL
  SET_OWN_SCORE(s->pso_my_best_score, splat_score(async_best_score(s, ASYNC_PARTICLE)));
  EACH_DIM(j, d) {
    OWN(s->x, j) = splat(s->async_positions[ASYNC_PARTICLE * DIM + d]);
    OWN(s->velocity, j) = splat(s->async_velocities[ASYNC_PARTICLE * DIM + d]);
    OWN(s->best_x, j) = splat(ASYNC_BEST_X(ASYNC_PARTICLE, d));
  }
#endif
}

INLINE void async_store_particle(Swarm *s) {
#if ASYNC_SEQUENTIAL
  EACH_DIM(j, d) {
    s->async_positions[ASYNC_PARTICLE * DIM + d] = LANE_OF(OWN(s->x, j), 0);
    s->async_velocities[ASYNC_PARTICLE * DIM + d] = LANE_OF(OWN(s->velocity, j), 0);
  }
#endif
}

// The first synchronisation follows the start, so that no particle reads a personal best that is not yet published.
INLINE void async_begin(Swarm *s) { s->next_sync = 1; }

INLINE void async_propose(Swarm *s) {
  if (s->iteration == 0) {
    start_point(s, splat_slot(ASYNC_PARTICLE));
    EACH_DIM(j, d) OWN(s->velocity, j) = pso_initial_velocity(s, OWN(s->x, j), LOW(j, d), HIGH(j, d));
  } else if (!ASYNC_IS_PADDING) {
    async_load_particle(s);
    Entry informant = {async_my_best_score(s), ASYNC_PARTICLE};
    async_find_best_informant(s, &informant);
    EACH_DIM(j, d) {
      const real x = OWN(s->x, j);
      const real low = LOW(j, d);
      const real high = HIGH(j, d);
      const real g = async_neighbourhood_best(s, informant.index, j, d);
      real v = pso_next_velocity(s, OWN(s->velocity, j), x, OWN(s->best_x, j), g, low, high);
      OWN(s->x, j) = pso_apply_bounds(s, x + v, &v, low, high);
      OWN(s->velocity, j) = v;
    }
  }
}

INLINE void async_accept(Swarm *s) {
  if (ASYNC_IS_PADDING) return;
  async_store_particle(s);
  if (s->iteration > 0 && !any_lane(better(s->score, OWN_SCORE(s->pso_my_best_score)))) return;
  async_publish_best(s);
}

INLINE bool async_update(Swarm *s) {
  async_update_topology(s);
#if ASYNC_SEQUENTIAL
  s->async_particle = s->async_particle == ASYNC_PARTICLES - 1 ? 0 : s->async_particle + 1;
  return s->async_particle == 0;
#else
  return true;
#endif
}

#if SYNCHRONISES  // a synchronisation carries no data: it bounds how far one particle can get ahead of another
INLINE i64 async_sync(Swarm *s, int best_swarm) { return s->iteration + s->job.async_sync_interval; }
INLINE void async_after_sync(Swarm *s) {}
#endif
