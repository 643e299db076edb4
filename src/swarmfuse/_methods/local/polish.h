// The phases of the polish for points in a box. Its first step has no points. Requires what `polish_stages.h` does.
#include "polish_stages.h"

INLINE void polish_propose(Swarm *s) {
  if (s->polishing == POLISH_RUNNING) local_propose(s);
}

INLINE void polish_accept(Swarm *s) { local_accept(s); }

NOINLINE_ON_CPU int polish_pass(Swarm *s, int pass) {
  if (pass == PASS_START) return polish_start_stage(s, s->job.cma_first_lambda);
  if (pass == PASS_FINISHED) return polish_end_stage(s);
  return local_pass(s, pass, polish_allowance(s));
}

INLINE bool polish_update(Swarm *s) {
  RUN_PASSES(polish_first_pass(s), polish_pass)
  WANT_DERIVATIVES(LOCAL_WANTS_DERIVATIVES);
  return true;
}
