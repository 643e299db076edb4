// A method that only evaluates: each step repeats the objective at nearly the same points, eight times.
INLINE void probe_begin(Swarm *s) {}

INLINE void probe_propose(Swarm *s) {
  const slot first = pick_slot(ME < POPULATION, ME, splat_slot(0)) * COORDS;
  if (s->steps == 0) EACH_DIM(j, d) OWN(s->x, j) = READ_AT(s->samples, first + d);
  real out[WRITTEN + 1];
  for (int repeat = 0; repeat < 8; repeat++) {
    evaluate(s, out);
    // Any output may feed the next point, so the C compiler can leave none of them out.
    OWN(s->x, 0) += K(1e-30) * out[(s->steps * 8 + repeat) % WRITTEN];
  }
}

INLINE void probe_accept(Swarm *s) {}
INLINE bool probe_update(Swarm *s) { return true; }

#define evaluate(s, out) out[0] = splat(0)
