// The order of the polish's solvers in a box: SQP under constraints, L-BFGS otherwise or for discrete variables, and then
// a narrow CMA-ES for what gradients cannot do (kinks and grids). Requires the state of `polish_stages_component`, and of `cma_component`.
#include "solver.h"

#define POLISH_STEP_SIZE (CONSTRAINED ? K(0.03) : K(0.001))  // CMA-ES's, in box widths; wide, to follow an equality

// Make `solver` the next stage. Returns the next pass.
INLINE int polish_choose(Swarm *s, int solver) {
  s->local_solver = solver;
  return PASS_START;
}

// The first pass after a step.
INLINE int polish_first_pass(Swarm *s) {
  const int first = HAS_HOPPING ? LOCAL_SOLVER_HOPPING : LOCAL_SOLVER_BY_GRADIENT;
  return s->polishing == POLISH_STARTING ? polish_choose(s, first) : PASS_RESUME;
}

// For PASS_START: start the chosen solver at the incumbent. CMA-ES has the population `lambda`.
INLINE int polish_start_stage(Swarm *s, int lambda) {
  const LocalStart start = {true, lambda, POLISH_STEP_SIZE};
  restart_open(s, 0, 0);
  if (s->local_solver == LOCAL_SOLVER_CMAES) s->incumbent_is_converged = 0;
  return local_start(s, s->local_solver, start);
}

// For PASS_FINISHED: choose the next stage, or end the polish.
INLINE int polish_end_stage(Swarm *s) {
#ifdef CMA_ONLY_POLISH_CORRELATES  // a diagonal CMA-ES comes to rest anywhere on a slanted constraint
  const bool needs_cma = true;
#else
  const bool needs_cma = s->job.polish_uses_cma && !s->incumbent_is_converged;
#endif
  const bool is_first = s->local_solver == LOCAL_SOLVER_SQP || s->local_solver == LOCAL_SOLVER_HOPPING;
  if (is_first && HAS_LBFGS) return polish_choose(s, LOCAL_SOLVER_LBFGS);
  if (s->local_solver != LOCAL_SOLVER_CMAES && needs_cma) return polish_choose(s, LOCAL_SOLVER_CMAES);
  s->has_converged = 1;
  return PASS_READY;
}

// Where the second stage is sure to be needed, the first leaves it half of the evaluations.
INLINE i64 polish_allowance(const Swarm *s) { return (s->budget - s->restart_began_at) / (CONSTRAINED ? 2 : 1); }
