INLINE void planted_begin(Swarm *s) { pso_begin(s); }
INLINE void planted_accept(Swarm *s) { pso_accept(s); }
INLINE bool planted_update(Swarm *s) { return pso_update(s); }

INLINE void planted_propose(Swarm *s) {
  pso_propose(s);
  EACH_DIM(j, d) MY_ROW(s->best_x, j) = OWN(s->x, j);
}
