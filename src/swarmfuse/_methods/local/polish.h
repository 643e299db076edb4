// The polish for points in a box.
#include "refine.h"

INLINE void polish_propose(Swarm *s) {
  if (s->polishing > 1) refine_propose(s);
}

INLINE void polish_accept(Swarm *s) { search_keep_scores(s); }

NOINLINE_ON_CPU int polish_pass(Swarm *s, int pass) {
  return pass == FINISHED ? refine_go_on(s) : refine_pass(s, pass, refine_allowance(s));
}

INLINE bool polish_update(Swarm *s) {
  RUN_PASSES(refine_resume(s), polish_pass)
  return true;
}
