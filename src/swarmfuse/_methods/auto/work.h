// Swarms wait for each other at iteration numbers, and one solver's step can take a hundred times as long as another's. So
// where several swarms run, an iteration is about as much work as the longest step. Requires the state of `with_work`.
#include "assignment.h"

#if SYNCHRONISES
#define AUTO_ITERATION_WORK (AUTO_HEAVIEST * POPULATION)
#define AUTO_LANES 8  // of a wide register, all of which cost their time
#define AUTO_MATRIX_POINTS (DIM / 3)  // that take as long as a generation's update of a full covariance

// Of the step that is prepared. On a GPU, its points run side by side.
INLINE int auto_step_work(const Swarm *s) {
  const int weight = s->auto_kind == RESTART_KIND_DE          ? s->job.auto_plain_work
                     : s->local_solver == LOCAL_SOLVER_CMAES ? s->job.auto_cma_work
                     : LOCAL_WANTS_DERIVATIVES               ? s->job.auto_gradient_work
                                                             : s->job.auto_plain_work;
  const bool factorises = CMA_FULL && s->auto_kind != RESTART_KIND_DE && s->local_solver == LOCAL_SOLVER_CMAES && s->wanted;
  return weight * (IS_CPU ? CEILING(s->wanted, AUTO_LANES) * AUTO_LANES + factorises * AUTO_MATRIX_POINTS : POPULATION);
}

// After a step of that much `work`.
INLINE bool auto_ends_iteration(Swarm *s, int work) {
  const bool completes_share = s->auto_work % AUTO_ITERATION_WORK + work >= AUTO_ITERATION_WORK;
  s->auto_work += work;
  return completes_share || !AUTO_IS_AMONG_OTHERS(s) || s->wanted == 0;
}
#else
#define auto_step_work(s) 0
#define auto_ends_iteration(s, work) true
#endif
