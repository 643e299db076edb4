// The phases of CMA-ES as a method of its own. The first step finds a start, and each restart that ends is followed by
// another. Requires the scheme of `CMAES`.
#include "solver.h"

#define CMAES_AGREEMENT 3                // restarts that must agree to end a run
#define CMAES_LEAST_SIGMA_RATIO K(0.01)  // of a small restart of BIPOP, to a large one

INLINE void cmaes_begin(Swarm *s) { s->wanted = s->job.start_count ? s->job.start_count : s->job.cma_first_lambda; }

INLINE void cmaes_propose(Swarm *s) {
  if (s->steps == 0) start_point(s, MY_NUMBER);
  else cma_propose(s);
}

INLINE void cmaes_accept(Swarm *s) { cma_accept(s); }

#if HAS_WIDE_PHASE
INLINE void cmaes_wide(Swarm *s, int pass, Worker worker) {
  if (s->steps) cma_wide(s, pass, worker);
}
#endif

// BIPOP gives as many evaluations to small restarts, of random populations and step sizes, as to the doubling ones.
INLINE int cmaes_choose(Swarm *s) {
  const int first_lambda = s->job.cma_first_lambda;
  const int strategy = s->job.cmaes_restart_strategy;
  restart_open(s, s->steps > 0, 1);
  s->cmaes_is_small = strategy == RESTART_STRATEGY_BIPOP && s->cmaes_large_lambda > first_lambda && s->cmaes_small_budget > 0;
  if (s->cmaes_is_small) {
    scalar u, v;
    restart_random(s, DIM, &u, &v);
    const scalar growth = pow((scalar)s->cmaes_large_lambda / (scalar)(2 * first_lambda), u * u);
    const int lambda = MAX((int)(first_lambda * growth), first_lambda);
    return cma_start(s, lambda, s->job.cmaes_sigma * pow(CMAES_LEAST_SIGMA_RATIO, v));
  }
  const bool doubles = s->steps > 0 && strategy != RESTART_STRATEGY_SAME_SIZE;
  s->cmaes_large_lambda = doubles ? MIN(2 * s->cmaes_large_lambda, CMA_MAX_LAMBDA) : first_lambda;
  return cma_start(s, s->cmaes_large_lambda, s->job.cmaes_sigma);
}

INLINE int cmaes_conclude(Swarm *s) {
  restart_conclude(s, true, true);
  s->cmaes_small_budget += s->cmaes_is_small ? -restart_evals(s) : restart_evals(s);
  if (s->job.cmaes_restart_strategy == RESTART_STRATEGY_SAME_SIZE) s->has_converged = s->job.may_converge;
  else s->has_converged = seeks_agreement(s) && s->agreeing_restarts >= CMAES_AGREEMENT;
  return PASS_CHOOSE;
}

NOINLINE_ON_CPU int cmaes_pass(Swarm *s, int pass) {
  if (pass == PASS_FINISHED) return cmaes_conclude(s);
  if (pass == PASS_CHOOSE) return cmaes_choose(s);
  return cma_pass(s, pass);
}

INLINE bool cmaes_update(Swarm *s) {
  RUN_PASSES(s->steps ? PASS_RESUME : PASS_CHOOSE, cmaes_pass)
  s->agreed = RESTARTS_AGREED(s);
  return s->point_list_done == 0;  // an iteration is a generation
}
