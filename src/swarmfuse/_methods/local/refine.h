// Refine the incumbent: a quasi-Newton search, then a narrow CMA-ES for what slopes cannot do (constraints, kinks, grids).
#include "../cmaes/update.h"
#include "lbfgs.h"

enum { REFINE_BY_NEWTON = OWNER_PASSES + 10, REFINE_BY_CMA };

// Runs the passes of both searches. `refine_newton` tells which one has the lanes.
INLINE int refine_pass(Swarm *s, int pass, i64 allowance) {
  if (pass < CMA_PASSES) return newton_pass(s, pass, allowance);
  if (pass < DE_PASSES) return cma_pass(s, pass);
  search_open(s, 0, 0);
  s->refine_newton = pass == REFINE_BY_NEWTON;
  if (s->refine_newton) return newton_start(s, true);
  s->search_resolved = 0;
  return cma_plan(s, s->job.cma_first_size, CONSTRAINED ? K(0.03) : K(0.001));  // wide, to follow an equality
}

// The pass that follows a step.
INLINE int refine_resume(const Swarm *s) {
  return s->polishing == 1 ? REFINE_BY_NEWTON : s->refine_newton ? NEWTON_COLLECT : CMA_COLLECT;
}

// The pass that follows a finished search of the polish.
INLINE int refine_go_on(Swarm *s) {
#ifdef CMA_ONLY_POLISH_CORRELATES  // a diagonal search comes to rest anywhere on a slanted constraint
  if (s->refine_newton) return REFINE_BY_CMA;
#endif
  if (s->refine_newton && s->job.refine_widely && !s->search_resolved) return REFINE_BY_CMA;
  s->has_converged = 1;
  return READY;
}

// Where the second search is sure to be needed, the first leaves it half of the evaluations.
INLINE i64 refine_allowance(const Swarm *s) { return (s->budget - s->search_began) / (CONSTRAINED ? 2 : 1); }

INLINE void refine_propose(Swarm *s) {
  if (s->refine_newton) newton_propose(s);
  else cma_propose(s);
}
