// A method whose lanes propose the rows of a table and write down the objective's outputs.
INLINE void probe_begin(Swarm *s) {}

INLINE void probe_propose(Swarm *s) {
  const slot first = ((int)s->steps * POPULATION + pick_slot(ME < POPULATION, ME, splat_slot(0))) * COORDS;
#if PACKED
  EACH_DIM(j, d) OWN(s->x, j) = slot_to_word(READ_SLOT_AT(s->samples, first + d));
#else
  EACH_DIM(j, d) OWN(s->x, j) = READ_AT(s->samples, first + d);
#endif
  real out[PROBE_ROOM + 1];
  evaluate(s, out);
  const int count = IS_CPU ? s->job.answer_count : PROBE_ROOM;
  for (int k = 0; k < count; k++) PUT(s->answers + (s->steps * count + k) * POPULATION, out[k]);
}

INLINE void probe_accept(Swarm *s) {}
INLINE bool probe_update(Swarm *s) { return true; }

// The driver's own evaluation would only build the objective a second time.
#define evaluate(s, out) out[0] = splat(0)
