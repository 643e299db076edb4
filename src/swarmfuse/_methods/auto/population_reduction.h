// A large population serves to see past ripples. Once it lies in one smooth bowl, a small one reaches the floor with a
// fraction of the evaluations. In a bowl, values spread as the square of the extent, and a ripple shows as a rise of that
// curvature. So each search notes the finest extent at which it met a rise, and later ones slim down well below it.
// A search that slims too soon meets the finer ripples itself, which keeps the next from doing the same.
#include "../cmaes/update.h"

#define BOWL_RISE 10     // of the curvature, beyond what sampling does
#define BOWL_SAMPLES 16  // that speak for a generation
#define BOWL_FINEST (DOUBLE ? K(1e-7) : K(1e-4))  // extent; below it, and below BOWL_FLATTEST, rounding looks like ripples
#define BOWL_FLATTEST (DOUBLE ? K(1e-9) : K(1e-5))  // spread, relative to the values

INLINE void bowl_begin(Swarm *s) { s->bowl_ripple = K(0.03); }  // box widths; coarser ripples are taken for granted

// After a window that did not end the search. Returns whether a large population has passed all known ripples.
INLINE bool bowl_is_entered(Swarm *s) {
  const int count = MIN(s->cma_size, BOWL_SAMPLES);
  scalar mean = 0, spread = 0;
  for (int k = 0; k < count; k++) mean += s->search_scores[k] / count;
  for (int k = 0; k < count; k++) spread += fabs(s->search_scores[k] - mean) / count;
  const scalar extent = cma_extent(s), curvature = spread / extent / extent;
  if (s->search_windows == 1) s->bowl_curvature = INF;
  if (!(curvature < INF) || extent < BOWL_FINEST || spread <= BOWL_FLATTEST * fabs(mean)) return false;
  const bool rises = curvature > BOWL_RISE * s->bowl_curvature;
  if (rises) s->bowl_ripple = MIN(s->bowl_ripple, extent);
  if (rises || curvature < s->bowl_curvature) s->bowl_curvature = curvature;
  return s->cma_size >= 2 * s->job.cma_first_size && extent < s->job.bowl_margin * s->bowl_ripple;
}
