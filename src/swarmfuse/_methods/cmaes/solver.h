// One restart of CMA-ES, as a solver with the interface of `local/solver.h`. `cma_propose` is in `sampling.h`.
// Requires the state of `cma_component`.
#include "parameters.h"
#include "sampling.h"
#include "update.h"

// Start with `lambda` samples around `restart_x`, and a step size of `sigma_0` box widths.
INLINE int cma_start(Swarm *s, int lambda, scalar sigma_0) {
  s->cma_lambda = lambda;
  s->cma_sigma_0 = sigma_0;
  return CMA_PASS_INITIALISE;
}

INLINE void cma_accept(Swarm *s) { point_list_accept(s); }

// Ask for the next generation, and show this one to the termination rules, unless the level epsilon has just fallen.
INLINE int cma_observe(Swarm *s) {
#if CMA_FINDS_BEST
  const int best_index = s->cma_best_index[0];
#else
  const int best_index = point_list_best(s);
#endif
  const Score best = LISTED_SCORE(best_index);
  point_list_request(s, 0, s->cma_lambda);
  // A population that averages over local minima narrows for a long time before its best sample improves.
  const int window_length = 10 + MAX(20 * DIM / s->cma_lambda, CMA_AVERAGES(s) ? (int)(2 * sqrt((scalar)DIM)) : 0);
  if (s->cma_epsilon_fell || !restart_observe(s, best, best, window_length)) return PASS_READY;
  EACH_ENTRY(d, DIM) {
    const real x = cma_into_box(splat(s->cma_mean[d]), s->low[d], s->high[d]);
    s->restart_x[d] = LANE_OF(x, 0);
  }
  return CMA_PASS_JUDGE;
}

// The largest deviation, in box widths, among those that could still shrink.
INLINE scalar cma_extent(const Swarm *s) {
  scalar extent = 0;
  for (int d = 0; d < DIM; d++) {
    const scalar least = cma_min_deviation(s, d, s->cma_mean[d]);
    const scalar deviation = s->cma_deviation[d];
    if (deviation > K(1.5) * least && deviation > extent * width_of(s, d)) extent = deviation / width_of(s, d);
  }
  return extent;
}

SELDOM_CALLED int cma_judge(Swarm *s) {
  s->restart_verdict = restart_judge(s, cma_extent(s));
  return s->restart_verdict == VERDICT_NONE ? PASS_READY : PASS_FINISHED;
}

// The passes of every generation.
NOINLINE_ON_CPU int cma_generation_pass(Swarm *s, int pass) {
  switch (pass) {
    case PASS_RESUME: return point_list_advance(s) ? CMA_PASS_ASSIGN_WEIGHTS : PASS_READY;
    case CMA_PASS_ASSIGN_WEIGHTS:
    case CMA_PASS_SUM_BLOCKS: return cma_sum_generation(s, pass);
    case CMA_PASS_RECOMBINE: return cma_recombine(s);
    case CMA_PASS_UPDATE_DIAGONAL: return cma_update_diagonal(s);
#if CMA_FULL
    case CMA_PASS_UPDATE_CORRELATIONS: return cma_update_correlations(s);
    case CMA_PASS_FACTORISE: return cma_factorise(s);
#endif
    default: return cma_observe(s);
  }
}

INLINE int cma_pass(Swarm *s, int pass) {
  switch (pass) {
    case CMA_PASS_INITIALISE: return IN_UNIT(2, cma_initialise(s));
    case CMA_PASS_SET_PARAMETERS: return IN_UNIT(2, cma_set_parameters(s));
    case CMA_PASS_JUDGE: return IN_UNIT(2, cma_judge(s));
    default: return IN_UNIT(0, cma_generation_pass(s, pass));
  }
}
