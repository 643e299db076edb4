// The gradient at `restart_x` by finite differences, in box widths, from probes that stay inside the box. A discrete
// variable has no derivative: its probes are its two neighbours. Requires the state of `difference_component`.
//
// In the list, point 0 is the base, point 1 + d moves coordinate d one way, and point 1 + DIM + d the other.
#include "../restarts/point_list.h"
#include "../restarts/restart.h"

#define DIFFERENCE_CENTRAL_STEP (DOUBLE ? K(4e-6) : K(2e-3))  // relative to the coordinate's magnitude
#define DIFFERENCE_FORWARD_STEP (DOUBLE ? K(1e-8) : K(2e-4))
#define DIFFERENCE_LEAST_MAGNITUDE K(0.01)                    // in box widths, for a coordinate near 0

// Forward differences cost half as much as central ones, and serve until they fail.
INLINE void difference_start(Swarm *s, bool central) {
  s->difference_is_central = central;
  s->difference_step_scale = 1;
}

// List the probes, and the base unless it has a score. Next to a bound both probes go to the same side.
INLINE void difference_request(Swarm *s) {
  const scalar relative_step = s->difference_is_central ? DIFFERENCE_CENTRAL_STEP : DIFFERENCE_FORWARD_STEP;
  EACH_ENTRY(d, DIM) {
    const scalar x = s->restart_x[d];
    const scalar low = s->low[d];
    const scalar high = s->high[d];
    const scalar width = high - low;
    const scalar usual_least = DIFFERENCE_LEAST_MAGNITUDE * width;
    const scalar least = s->difference_step_scale < 1 ? MIN(usual_least, 1) : usual_least;  // for a vast box
    const scalar magnitude = MIN(MAX(fabs(x), least), width);
    const scalar h = IS_DISCRETE_VARIABLE(d) ? 1 : MAX(s->difference_step_scale * relative_step * magnitude, 4 * EPSILON * fabs(x));
    const scalar first = x + h <= high ? x + h : x - h;
    const scalar second = x + h > high ? x - 2 * h : x - h >= low ? x - h : x + 2 * h;
    s->difference_probes[d] = MAX(first, low);
    s->difference_probes[DIM + d] = MAX(MIN(second, high), low);
  }
  point_list_request(s, s->restart_best_value < INF, 1 + DIM + DIM * s->difference_is_central);
}

// In the particle phase: coordinate d of point k.
INLINE real difference_point(const Swarm *s, slot k, int d) {
  const real one_way = splat(s->difference_probes[d]);
  const real other_way = splat(s->difference_probes[DIM + d]);
  return pick(k == 1 + d, one_way, pick(k == 1 + DIM + d, other_way, splat(s->restart_x[d])));
}

// How much higher point k is than the base. While the base is infeasible, it is the violation that is differentiated.
INLINE scalar difference_of(const Swarm *s, int k) {
  const Score probe = LISTED_SCORE(k);
  const Score base = restart_best(s);
  if (probe.value >= LARGEST) return NOT_A_NUMBER;
  return base.violation > 0 ? probe.violation - base.violation : probe.value - base.value;
}

typedef struct {
  scalar slope;
  scalar second_quotient;  // half the second derivative; not finite unless both probes have values
} Parabola;

// The distance in box widths from the base to point 1 + k, which moves coordinate d.
INLINE scalar difference_step(const Swarm *s, int k, int d) { return (s->difference_probes[k] - s->restart_x[d]) / width_of(s, d); }

// The parabola along coordinate d through the base and those probes that have values, from how much higher they are.
INLINE Parabola difference_parabola(const Swarm *s, int d, scalar one_way, scalar other_way) {
  const scalar a = difference_step(s, d, d);
  const scalar b = difference_step(s, DIM + d, d);
  const scalar quotient_a = one_way / a;
  const scalar quotient_b = s->difference_is_central ? other_way / b : NOT_A_NUMBER;
  const scalar second_quotient = (quotient_a - quotient_b) / (a - b);
  const scalar slope = fabs(second_quotient) < INF ? quotient_a - second_quotient * a : fabs(quotient_a) < INF ? quotient_a : quotient_b;
  const Parabola parabola = {slope, second_quotient};
  return parabola;
}

// The derivative of the merit along coordinate d. `inverse_hessian` is a cautious inverse of the second derivative: 1 for
// forward differences, and 0 for a variable that should not move.
INLINE void difference_derivatives(const Swarm *s, int d, scalar *gradient, scalar *inverse_hessian) {
  const scalar x = s->restart_x[d];
  const scalar a = difference_step(s, d, d);
  const Parabola parabola = difference_parabola(s, d, difference_of(s, 1 + d), difference_of(s, 1 + DIM + d));
  const scalar second_quotient = parabola.second_quotient;
  const bool has_both = fabs(second_quotient) < INF;
  *gradient = parabola.slope;
  const bool bound_is_active = *gradient > 0 ? x <= s->low[d] : x >= s->high[d];
  if (!(fabs(*gradient) < INF) || IS_DISCRETE_VARIABLE(d)) {
    *gradient = 0;
    *inverse_hessian = 0;
  } else if (bound_is_active) {
    *inverse_hessian = 0;
  } else if (!s->difference_is_central) {
    *inverse_hessian = 1;
  } else {
    const scalar noise = EPSILON * fabs(merit_of(restart_best(s))) / a / a;
    const scalar hessian = (has_both ? 2 * fabs(second_quotient) + noise : 0) + 4 * fabs(*gradient);
    *inverse_hessian = hessian > 1 / LARGEST * 8 ? 1 / hessian : 0;
  }
}
