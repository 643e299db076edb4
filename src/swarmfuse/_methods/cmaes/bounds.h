// The boundary transform, by which CMA-ES keeps to the box. A coordinate is reflected at its bounds, and the corners of
// that map are rounded, so that an optimum on a bound is a smooth one. Requires no state.
#include "numeric.h"

#define CMA_MARGIN K(0.01)  // of the box's width, on each side of a bound, in which the transform is a parabola
#define CMA_CLEARANCE 2     // in deviations
#define CMA_NARROWING K(0.1)  // of the variance, for each deviation by which a step is held back

INLINE real cma_into_box(real x, scalar low, scalar high) {
  const scalar margin = CMA_MARGIN * (high - low);
  const scalar first = low - margin;  // the two points of reflection
  const scalar last = high + margin;
  const scalar period = 2 * (last - first);
  if (!any_lane((x <= low + margin) | (x >= high - margin))) return x;
  const scalar frequency = 1 / period;
  const scalar coefficient = frequency * (K(0.5) / CMA_MARGIN + 1);  // of the parabola: 1 / (4 margin)
  const real wrapped = x - period * sf_rint((x - first) * frequency);
  x = pick(wrapped < first, first + (first - wrapped), wrapped);
  const real above = x - first;
  const real below = last - x;
  x = pick(above < 2 * margin, low + above * (above * coefficient), x);
  x = pick(below < 2 * margin, high - below * (below * coefficient), x);
  return clamp_real(x, splat(low), splat(high));
}

// As much of the step `y`, in deviations, as brings a wide distribution's mean no nearer to a bound than CMA_CLEARANCE.
// Further out, the distribution spans the objective's mirror image too, and its mean is caught on the bound between the two.
// A distribution that is narrower than the margin is free, so that it can converge on a bound.
INLINE real cma_keep_clear(real y, real mean, real deviation, real low, real high) {
  const real margin = CMA_MARGIN * (high - low);
  const real clearance = lesser(CMA_CLEARANCE * deviation - margin, K(0.45) * (high - low));
  const real least = lesser((low + clearance - mean) / deviation, splat(0));
  const real most = greater((high - clearance - mean) / deviation, splat(0));
  return pick(deviation > margin, clamp_real(y, least, most), y);
}

// The inverse of `cma_into_box`, for a point in the box.
INLINE scalar cma_from_box(scalar x, scalar low, scalar high) {
  const scalar margin = CMA_MARGIN * (high - low);
  const scalar inside = MIN(x - low, high - x);
  if (inside >= margin) return x;
  const scalar depth = margin * (2 * sqrt(inside / margin) - 1);
  return x - low < high - x ? low + depth : high - depth;
}
