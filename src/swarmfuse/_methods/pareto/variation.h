// Simulated binary crossover (Deb and Agrawal, 1995) and polynomial mutation (Deb and Goyal, 1996), in their bounded
// forms, for one coordinate. Requires only the kernel language.
#include "numeric.h"

// x^n for x in [0, 1] and n > 0.
INLINE real variation_power(real x, scalar n) { return sf_exp(n * sf_log(x)); }

// One of the two children of the coordinates a and b: the lower one where `is_lower`. u is uniform in [0, 1).
INLINE real simulated_binary_crossover(real a, real b, real low, real high, scalar eta, mask is_lower, real u) {
  const real y_1 = lesser(a, b);
  const real y_2 = greater(a, b);
  const real gap = y_2 - y_1;
  const real beta = K(1) + K(2) * pick(is_lower, y_1 - low, high - y_2) / pick(gap > K(0), gap, splat(1));
  const real alpha = K(2) - variation_power(K(1) / beta, eta + 1);
  const real base = pick(u * alpha <= K(1), u * alpha, K(1) / (K(2) - u * alpha));
  const real beta_q = sf_exp(sf_log(base) / (eta + 1));
  return clamp_real(K(0.5) * (y_1 + y_2 + pick(is_lower, -beta_q, beta_q) * gap), low, high);
}

// Coordinate d after a mutation. A discrete variable takes another value, and a random key any.
INLINE real polynomial_mutation(const Swarm *s, int d, real x, real low, real high, scalar eta, real u) {
  const real width = high - low;
  if (VARIATION_OF_KEYS || KIND_OF_VARIABLE(d) == VARIABLE_KEY) return lesser(low + u * width, high);
  const mask down = u < K(0.5);
  const real r = K(2) * pick(down, u, K(1) - u);
  const real delta_1 = pick(down, x - low, high - x) / pick(width > K(0), width, splat(1));
  const real base = r + (K(1) - r) * variation_power(K(1) - delta_1, eta + 1);
  real step = (K(1) - sf_exp(sf_log(base) / (eta + 1))) * width;
  step = pick(down, -step, step);
  if (IS_DISCRETE_VARIABLE(d)) {
    step = pick(down, lesser(step, splat(-1)), greater(step, splat(1)));
    step = pick((x + step < low) | (x + step >= high), -step, step);
  }
  return clamp_real(x + step, low, high);
}

// Mutate coordinate d where `u`, a uniform number, is below `rate`. u / rate is then uniform again.
INLINE real mutate_at_rate(const Swarm *s, int d, real x, real low, real high, scalar eta, real rate, real u) {
  const mask mutates = u < rate;
  if (!any_lane(mutates)) return x;
  return pick(mutates, polynomial_mutation(s, d, x, low, high, eta, pick(mutates, u / rate, splat(0))), x);
}
