// The phases of synchronous PSO: all particles move, and then all personal and neighbourhood bests are updated.
// Requires the components that `PSO.scheme` (pso.py) joins.
#include "particle.h"
#include "topology.h"

#define pso_peels_start 1
#define pso_accepts_early (PSO_TOPOLOGY == PSO_TOPOLOGY_RING || PSO_TOPOLOGY == PSO_TOPOLOGY_GLOBAL)

INLINE void pso_begin(Swarm *s) {}

INLINE void pso_propose(Swarm *s) {
  if (UNLIKELY(s->starting)) pso_initialise_particles(s);
  else pso_move_particles(s, pso_best_informant(s));
  pso_draw_links(s);
}

INLINE void pso_accept(Swarm *s) { pso_keep_personal_bests(s); }

INLINE bool pso_update(Swarm *s) {
  pso_find_best_informants(s);
  return true;
}
