// How CMA-ES keeps to the box: it is mirrored at its walls, and the folds are rounded, so that an optimum on a bound is a
// smooth one.
#include "passes.h"

#define CMA_MARGIN K(0.01)  // of the box's width, on each side of a bound, in which the fold is a parabola

INLINE real cma_fold(real x, scalar low, scalar high) {
  const scalar margin = CMA_MARGIN * (high - low), first = low - margin, last = high + margin;
  const scalar period = 2 * (last - first);
  if (!any_lane((x <= low + margin) | (x >= high - margin))) return x;
  const scalar per_period = 1 / period, bend = per_period * (K(0.5) / CMA_MARGIN + 1);  // 1 / (4 margin)
  const real turned = x - period * sf_rint((x - first) * per_period);
  x = pick(turned < first, first + (first - turned), turned);
  const real above = x - first, below = last - x;
  x = pick(above < 2 * margin, low + above * (above * bend), x);
  x = pick(below < 2 * margin, high - below * (below * bend), x);
  return clamp_real(x, splat(low), splat(high));
}

INLINE scalar cma_unfold(scalar x, scalar low, scalar high) {
  const scalar margin = CMA_MARGIN * (high - low), inside = MIN(x - low, high - x);
  if (inside >= margin) return x;
  const scalar depth = margin * (2 * sqrt(inside / margin) - 1);
  return x - low < high - x ? low + depth : high - depth;
}
