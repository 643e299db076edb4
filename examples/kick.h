// An operator for PSO: after its move, each coordinate restarts at random with a small probability.
// Requires the phases of PSO, and the option `kick_rate` (own_method.py).
INLINE void kicked_begin(Swarm *s) { pso_begin(s); }
INLINE void kicked_accept(Swarm *s) { pso_accept(s); }
INLINE bool kicked_update(Swarm *s) { return pso_update(s); }

INLINE void kicked_propose(Swarm *s) {
  pso_propose(s);
  if (s->steps > 0) EACH_DIM(j, d) {
      const real anywhere = lesser(LOW(j, d) + (HIGH(j, d) - LOW(j, d)) * random_unit(&s->rng), HIGH(j, d));
      OWN(s->x, j) = pick(random_unit(&s->rng) < s->job.kick_rate, anywhere, OWN(s->x, j));
    }
}
