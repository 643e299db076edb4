// Normal random numbers. They are much of the work of CMA-ES and of cuckoo search, and five digits are plenty for a random
// step, so they use short polynomials (Chebyshev interpolants) that know nothing of special values.
#define SHORT_MANTISSA (DOUBLE ? 52 : 23)
#define SHORT_ROUNDER (DOUBLE ? K(0x1.8p52) : K(0x1.8p23))  // adding it leaves a whole number in the lowest bits

// For a positive, normal x = (1 + f) 2^n, with 1 + f between the square roots of 1/2 and 2.
INLINE real short_log2(real x) {
  const integer n = (real_bits(x) - real_bits(splat(K(0.70710678)))) >> SHORT_MANTISSA;
  const real f = bits_real(real_bits(x) - (n << SHORT_MANTISSA)) - K(1), z = f * f;
  const real tail = K(0.47992557) + f * K(-0.36692577) + z * (K(0.31689819) + f * K(-0.20228926));
  const real power = bits_real(real_bits(splat(SHORT_ROUNDER)) + n) - SHORT_ROUNDER;
  return power + f * (K(1.4427004) + f * K(-0.72119575) + z * tail);
}

// sin(pi x), for |x| up to 1/2.
INLINE real short_sine(real x) {
  const real z = x * x;
  return x * (K(3.1415903) + z * (K(-5.1674058) + z * (K(2.5440002) + z * K(-0.559435))));
}

// The squared length of a normal pair: -2 ln u.
INLINE real random_radius_squared(Rng *g) { return K(-1.3862944) * short_log2(K(1) - random_unit(g)); }

// Box and Muller's transform: the radius times the cosine and the sine of a random turn.
INLINE void random_normal_pair(Rng *g, real *first, real *second) {
  const real radius = sf_sqrt(random_radius_squared(g));
  const real side = K(1) - K(2) * random_unit(g), folded = sf_abs(side) - K(0.5);
  *first = radius * short_sine(folded);
  *second = radius * short_sine(sf_copysign(K(0.5) - sf_abs(folded), side));
}

INLINE real random_normal(Rng *g) {
  real first, second;
  random_normal_pair(g, &first, &second);
  return first;
}
