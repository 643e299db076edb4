// The error and gamma functions.

// For |x| <= 1.
INLINE real math_erf_near_zero(real x) {
  real z = MATH_SQUARE(x);
  return x + x * ERF_POLYNOMIAL(z);
}

// erfc |x|, for |x| >= 1/2.
MATH_OUTLINE real math_erfc_tail(real x) {
  real a = math_at_most(sf_abs(x), MATH_BY_PRECISION(10.2f, 27.4));  // 0 from here up
  real t = (a - K(3.0)) / (a + K(3.0));
  return math_exp_pair(math_product(-a, a)) * (ERFC_POLYNOMIAL(t) / (a + K(0.5)));
}

MATH_OUTLINE real sf_erf(real x) {
  // Stopping where erf rounds to 1 keeps the tail from being subnormal.
  real size = math_at_most(sf_abs(x), K(6.0)), value = math_erf_near_zero(size);
  mask outer = size > K(1.0);
  if (any_lane(outer)) value = pick(outer, K(1.0) - math_erfc_tail(size), value);
  return sf_copysign(value, x);
}

MATH_OUTLINE real sf_erfc(real x) {
  real tail = math_erfc_tail(greater(splat(K(-6.0)), x));
  return pick(x >= K(0.5), tail, pick(x < K(-1.0), K(2.0) - tail, K(1.0) - math_erf_near_zero(x)));
}

// The zeros between the negative poles need far more precision than a reflection gives.
MATH_COLD real math_lgamma_of_negatives(real x, real value) {
  EACH_LANE(i) if (x[i] < 0) value[i] = MATH_LIBM(lgamma)(x[i]);
  return value;
}

MATH_OUTLINE real sf_lgamma(real x) {
  // Gamma(x + 1) = x Gamma(x) moves x to 2 + t. `factor` is what that multiplies by or, below 1.25, divides by.
  real moved = x, factor = splat(K(1.0));
  for (int step = 0; step < 6; step++) {
    mask above = moved > K(2.25);
    moved = pick(above, moved - K(1.0), moved);
    factor = pick(above, factor * moved, factor);
  }
  mask two_up = x < K(0.25), up = x < K(1.25), large = x > K(8.25);
  real t = pick(two_up, x, pick(up, x - K(1.0), moved - K(2.0)));
  real logarithm = sf_log(pick(two_up, x + x * x, pick(up | large, x, factor)));
  real shifted = t * LGAMMA_POLYNOMIAL(t) + pick(up, -logarithm, logarithm);

  real inverse = K(1.0) / x, z = MATH_SQUARE(inverse);
  real rest = K(0.4189385332046727) + inverse * STIRLING_POLYNOMIAL(z);  // log(2 pi) / 2 - 1/2
  real value = pick(large, (x - K(0.5)) * (logarithm - K(1.0)) + rest, shifted);
  return MATH_RARELY(x < K(0.0)) ? math_lgamma_of_negatives(x, value) : value;
}

// Rare in objectives, so the C library serves.
MATH_OUTLINE real sf_tgamma(real x) {
  EACH_LANE(i) x[i] = MATH_LIBM(tgamma)(x[i]);
  return x;
}
