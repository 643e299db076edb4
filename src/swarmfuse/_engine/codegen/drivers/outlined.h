// The functions that `frame.h` imports. Each is a unit, in whose text the compiler drops all that it does not call.
#define EXPORT_PARTICLE_PHASE(phase)                           \
  EXPORT void outlined_##phase(LOCAL Swarm *frame, int thread) { \
    Swarm swarm, *s = &swarm;                                  \
    load_frame(s, frame);                                      \
    select_particles(s, thread);                               \
    s->score = MY_SCORE(s->scores);                            \
    phase##_here(s);                                           \
  }

#define EXPORT_PASSES(unit)                                       \
  EXPORT int outlined_passes_##unit(LOCAL Swarm *frame, int pass) { \
    Swarm swarm, *s = &swarm;                                     \
    load_frame(s, frame);                                         \
    return run_own_passes(s, pass);                               \
  }

// Returns PASS_READY, or the first pass that belongs to another unit.
INLINE int run_own_passes(Swarm *s, int pass) {
  int next;
  do {
    next = METHOD(pass)(s, pass);
    if (next >= 0) pass = next;
    BARRIER;
  } while (next > PASS_READY);
  if (THREAD == 0 && next < 0) s->frame->pass_unit = UNIT_OF(next);
  store_frame(s);
  return pass;
}
