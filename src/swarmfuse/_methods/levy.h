// Levy-distributed lengths. They are most of a cuckoo search's work, and five digits are plenty for a random step, so
// they use short polynomials (Chebyshev interpolants) that know nothing of special values.
#define LEVY_MANTISSA (DOUBLE ? 52 : 23)
#define LEVY_ROUNDER (DOUBLE ? K(0x1.8p52) : K(0x1.8p23))  // adding it leaves a whole number in the lowest bits

// For a positive, normal x = (1 + f) 2^n, with 1 + f between the square roots of 1/2 and 2.
INLINE real short_log2(real x) {
  const integer n = (real_bits(x) - real_bits(splat(K(0.70710678)))) >> LEVY_MANTISSA;
  const real f = bits_real(real_bits(x) - (n << LEVY_MANTISSA)) - K(1);
  const real tail = K(-0.36692577) + f * (K(0.31689819) + f * K(-0.20228926));
  const real power = bits_real(real_bits(splat(LEVY_ROUNDER)) + n) - LEVY_ROUNDER;
  return power + f * (K(1.4427004) + f * (K(-0.72119575) + f * (K(0.47992557) + f * tail)));
}

// For |x| up to 120.
INLINE real short_exp2(real x) {
  const real n = x + LEVY_ROUNDER, f = x - (n - LEVY_ROUNDER);
  const real base = K(1) + f * (K(0.69312105) + f * (K(0.24022349) + f * (K(0.055921976) + f * K(0.0096663685))));
  return bits_real(real_bits(base) + (real_bits(n) << LEVY_MANTISSA));
}

// sin(pi x), for |x| up to 1/2.
INLINE real short_sine(real x) {
  const real z = x * x;
  return x * (K(3.1415903) + z * (K(-5.1674058) + z * (K(2.5440002) + z * K(-0.559435))));
}

// Mantegna's method: sigma N1 / |N2|^(1 / beta), where N1 and N2 are a Box-Muller pair. The result is finite.
INLINE real levy_length(const Swarm *s, Rng *g) {
  const real radius_squared = K(-1.3862944) * short_log2(K(1) - random_unit(g));  // -2 ln u
  const real turn = random_unit(g) - K(0.5), sine = short_sine(turn);
  const real n1 = sf_sqrt(radius_squared) * short_sine(sf_copysign(splat(K(0.5)), turn) - turn);
  const real n2_squared = radius_squared * sine * sine + K(0x1p-60);
  return s->job.levy_sigma * n1 * short_exp2(s->job.levy_power * short_log2(n2_squared));
}
