// Levy-distributed lengths, to five digits like the normal numbers.
// Requires `_levy_component` (cuckoo.py).

// 2^x, for |x| up to 120.
INLINE real short_exp2(real x) {
  const real n = x + SHORT_ROUNDER;
  const real f = x - (n - SHORT_ROUNDER);
  const real base = K(1) + f * (K(0.69312105) + f * (K(0.24022349) + f * (K(0.055921976) + f * K(0.0096663685))));
  return bits_real(real_bits(base) + (real_bits(n) << SHORT_MANTISSA));
}

// Mantegna's method: sigma N1 / |N2|^(1 / beta), where N1 and N2 are a Box-Muller pair. The result is finite.
INLINE real levy_length(const Swarm *s, Rng *g) {
  const real radius_squared = random_radius_squared(g);
  const real angle = random_unit(g) - K(0.5);  // the pair's angle, over pi
  const real sine = short_sine(angle);
  const real n1 = sf_sqrt(radius_squared) * short_sine(sf_copysign(splat(K(0.5)), angle) - angle);
  const real n2_squared = radius_squared * sine * sine + K(0x1p-60);
  return s->job.levy_sigma * n1 * short_exp2(s->job.levy_power * short_log2(n2_squared));
}
