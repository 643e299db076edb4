// When a wide restart of CMA-ES may reduce its population. Requires the state of `_POPULATION_REDUCTION` and `cma_component`.
//
// A large population serves to average over local minima. Once it lies in one smooth basin, a small one reaches the minimum
// with a fraction of the evaluations. In such a basin values spread as the square of the extent, and finer local minima show
// as a rise of that ratio, the curvature. So each restart records the finest extent at which it met a rise, and later ones
// reduce their population well below it. One that reduces too soon meets the finer minima itself, which corrects the next.
#include "../cmaes/solver.h"

#define REDUCTION_RISE 10              // of the curvature, beyond what sampling does
#define REDUCTION_SAMPLES 16           // that stand for a generation
#define REDUCTION_FIRST_SCALE K(0.03)  // in box widths; local minima at coarser scales are taken for granted
// Below these two, rounding looks like local minima.
#define REDUCTION_LEAST_EXTENT (DOUBLE ? K(1e-7) : K(1e-4))  // in box widths
#define REDUCTION_LEAST_SPREAD (DOUBLE ? K(1e-9) : K(1e-5))  // relative to the values

INLINE void reduction_begin(Swarm *s) { s->reduction_finest_scale = REDUCTION_FIRST_SCALE; }

// After a window that did not end the restart. Returns whether a large population is below the scale of all known minima.
INLINE bool reduction_is_due(Swarm *s) {
  const int count = MIN(s->cma_lambda, REDUCTION_SAMPLES);
  scalar mean = 0;
  scalar spread = 0;
  for (int k = 0; k < count; k++) mean += s->point_list_scores[k] / count;
  for (int k = 0; k < count; k++) spread += fabs(s->point_list_scores[k] - mean) / count;
  const scalar extent = cma_extent(s);
  const scalar curvature = spread / extent / extent;
  if (s->restart_windows == 1) s->reduction_curvature = INF;
  if (!(curvature < INF) || extent < REDUCTION_LEAST_EXTENT || spread <= REDUCTION_LEAST_SPREAD * fabs(mean)) return false;
  const bool rises = curvature > REDUCTION_RISE * s->reduction_curvature;
  if (rises) s->reduction_finest_scale = MIN(s->reduction_finest_scale, extent);
  if (rises || curvature < s->reduction_curvature) s->reduction_curvature = curvature;
  return s->cma_lambda >= 2 * s->job.cma_first_lambda && extent < s->job.reduction_margin * s->reduction_finest_scale;
}
