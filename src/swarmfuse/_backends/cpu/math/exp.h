// Exponentials, logarithms, powers and the hyperbolic functions.

// Beyond these, exp is 0 or infinite.
#define MATH_EXP_LOW MATH_BY_PRECISION(-104.0f, -745.2)
#define MATH_EXP_HIGH MATH_BY_PRECISION(89.0f, 710.0)
// From here up, exp(-x) is negligible beside 1.
#define MATH_EXP_LARGE MATH_BY_PRECISION(18.0f, 38.0)
// As MATH_ROUNDER, and leaves the sum of two biased exponents in the low bits.
#define MATH_EXPONENT_ROUNDER (MATH_ROUNDER + 2 * MATH_BIAS)

// ---- Exponentials: exp x = 2^n exp r, with x = n ln 2 + r

// n + MATH_EXPONENT_ROUNDER.
INLINE real math_exp_steps(real x) { return x * K(1.4426950408889634) + MATH_EXPONENT_ROUNDER; }

// x 2^n for x near 1, where `steps` is n + MATH_EXPONENT_ROUNDER. It may overflow or be subnormal.
INLINE real math_scale(real x, real steps) {
#ifdef MATH_AVX512
  __asm__(MATH_X86("scalef") "%1, %0, %0" : "+v"(x) : "v"(steps - MATH_EXPONENT_ROUNDER));
  return x;
#else
  math_bits both = (math_bits)steps, first = (both >> 1) << MATH_MANTISSA;
  return x * (real)first * (real)((both << MATH_MANTISSA) - first);
#endif
}

INLINE real math_exp_near_zero(real r) { return K(1.0) + r * (K(1.0) + r * EXP_POLYNOMIAL(r)); }

INLINE real sf_exp(real x) {
  // Lanes that vanish work on 0 instead, because underflow is slow.
  mask vanishes = x < MATH_EXP_LOW;
  x = math_zero_where(vanishes, math_at_most(x, MATH_EXP_HIGH));
  real steps = math_exp_steps(x), n = steps - MATH_EXPONENT_ROUNDER;
  real r = (x - n * SHORT_LN2_1) - n * SHORT_LN2_2;
  return math_zero_where(vanishes, math_scale(math_exp_near_zero(r), steps));
}

INLINE real sf_exp2(real x) {
  mask vanishes = x <= -(scalar)(MATH_BIAS + MATH_MANTISSA);
  x = math_zero_where(vanishes, math_at_most(x, MATH_BIAS + 1));
  real steps = x + MATH_EXPONENT_ROUNDER, r = (x - (steps - MATH_EXPONENT_ROUNDER)) * LN2_1;
  return math_zero_where(vanishes, math_scale(math_exp_near_zero(r), steps));
}

// exp(x.high + x.low), within half an ulp before its last rounding: a result that fits the type is exact.
INLINE real math_exp_pair(math_pair x) {
  mask vanishes = x.high < MATH_EXP_LOW;
  real high = math_zero_where(vanishes, math_at_most(x.high, MATH_EXP_HIGH));
  real steps = math_exp_steps(high), n = steps - MATH_EXPONENT_ROUNDER;
  real r_high = high - n * SHORT_LN2_1, r_low = math_zero_where(high != x.high, x.low) - n * SHORT_LN2_2;
  real r = r_high + r_low;
  math_pair start = math_sum(splat(K(1.0)), r_high);
  real value = start.high + ((start.low + r_low) + r * (r * EXP_POLYNOMIAL(r)));
  return math_zero_where(vanishes, math_scale(value, steps));
}

MATH_OUTLINE real sf_expm1(real x) {
  real clamped = greater(splat(-MATH_EXP_LARGE), math_at_most(x, MATH_EXP_HIGH));
  real steps = math_exp_steps(clamped), n = steps - MATH_EXPONENT_ROUNDER;
  real r = (clamped - n * SHORT_LN2_1) - n * SHORT_LN2_2, growth = r + r * (r * EXP_POLYNOMIAL(r));
  // 2^n (1 + growth) - 1, in halves because 2^n may overflow where the result does not.
  real half = (real)(((math_bits)steps - (MATH_BIAS + 1)) << MATH_MANTISSA);
  return pick(sf_abs(x) < MATH_TINY, x, K(2.0) * (half * growth + (half - K(0.5))));
}

// ---- Logarithms: x = 2^k (1 + f), and log(1 + f) = 2 atanh s with s = f / (2 + f)

typedef struct {
  real k, f;
} math_parts;

// For a positive, normal x. 1 + f lies between sqrt(1/2) and sqrt(2), whatever x is.
INLINE math_parts math_split_normal(real x) {
  const math_bits root = (math_bits)splat(K(0.7071067811865476)), one = (math_bits)splat(K(1.0));
  math_bits moved = (math_bits)x + (one - root);
  real k = (real)((moved >> MATH_MANTISSA) | (math_bits)splat(MATH_INTEGERS)) - (MATH_INTEGERS + MATH_BIAS);
  return (math_parts){k, (real)((moved & (((math_unsigned)1 << MATH_MANTISSA) - 1)) + root) - K(1.0)};
}

// For any x. Where log x is infinite or NaN, k is that value.
INLINE math_parts math_split(real x) {
  if (!MATH_RARELY(NOT((x >= SMALLEST_NORMAL) & (x < INF)))) return math_split_normal(x);
  // A subnormal's bits, read as an integer, are x 2^(bias + mantissa - 1).
  mask subnormal = x < SMALLEST_NORMAL;
  real lifted = (real)((math_bits)x | (math_bits)splat(MATH_INTEGERS)) - MATH_INTEGERS;
  math_parts parts = math_split_normal(pick(subnormal, lifted, x));
  real k = pick(subnormal, parts.k - (scalar)(MATH_BIAS + MATH_MANTISSA - 1), parts.k);
  real not_positive = pick(x == K(0.0), splat(-INF), splat(NOT_A_NUMBER));
  parts.k = pick(x > K(0.0), pick(x < INF, k, x), not_positive);
  return parts;
}

// log(1 + f) + small. 2 s = f - s f, which keeps the division's rounding out of the leading term.
INLINE real math_log_near_one(real f, real small) {
  real s = f / (K(2.0) + f), z = s * s;
  return f + (small - s * (f - z * LOG_POLYNOMIAL(z)));
}

INLINE real sf_log(real x) {
  math_parts parts = math_split(x);
  return parts.k * SHORT_LN2_1 + math_log_near_one(parts.f, parts.k * SHORT_LN2_2);
}

INLINE real sf_log2(real x) {
  math_parts parts = math_split(x);
  return parts.k + math_log_near_one(parts.f, splat(-K(0.0))) * K(1.4426950408889634);
}

// log x with some ten bits to spare, which a power needs. `low` means nothing where `high` is not finite.
INLINE math_pair math_log_pair(real x) {
  math_parts parts = math_split(x);
  real f = parts.f, s = f / (K(2.0) + f);
  math_pair sf = math_product(s, f), z = math_product(s, s), cube = math_product(z.high, s);
  math_pair cubic = math_product(cube.high, splat(TWO_THIRDS_1));
  // The division left f - s (2 + f) over, which adds that much / (1 + s) to the logarithm.
  real left_over = ((f - (s + s)) - sf.high) - sf.low, inverse = K(1.0) - s;
  real small = parts.k * SHORT_LN2_2 + left_over * (inverse + inverse * z.high);
  small += cubic.low + (cube.low + z.low * s) * TWO_THIRDS_1;
  small += cube.high * (TWO_THIRDS_2 + z.high * LOG_TAIL_POLYNOMIAL(z.high));
  math_pair linear = math_sum(parts.k * SHORT_LN2_1, s + s), leading = math_sum(linear.high, cubic.high);
  math_pair total = math_sum(leading.high, (linear.low + leading.low) + small);
  total.high = pick(sf_abs(parts.k) < INF, total.high, parts.k);
  return total;
}

// Exact at the powers of ten.
MATH_OUTLINE real sf_log10(real x) {
  math_pair natural = math_log_pair(x), scaled = math_product(natural.high, splat(INVERSE_LN10_1));
  real value = scaled.high + (scaled.low + natural.low * INVERSE_LN10_1 + natural.high * INVERSE_LN10_2);
  return pick(sf_abs(natural.high) < INF, value, natural.high);
}

MATH_OUTLINE real sf_log1p(real x) {
  real sum = K(1.0) + x;
  real lost = pick((sum > K(0.0)) & (sum < INF), (x - (sum - K(1.0))) / sum, splat(K(0.0)));
  math_parts parts = math_split(sum);
  real value = parts.k * SHORT_LN2_1 + math_log_near_one(parts.f, parts.k * SHORT_LN2_2 + lost);
  return pick(sf_abs(x) < MATH_TINY, x, value);
}

// ---- Powers

// |x|^y, except where y log |x| is 0 times infinity.
INLINE real math_power_of_size(real x, real y) {
#if FAST_MATH
  return sf_exp(y * sf_log(sf_abs(x)));
#else
  math_pair logarithm = math_log_pair(sf_abs(x)), exponent = math_product(y, logarithm.high);
  exponent.low += y * logarithm.low;
  return math_exp_pair(exponent);
#endif
}

MATH_OUTLINE real sf_pow(real x, real y) {
  real value = math_power_of_size(x, y);
  mask is_one = (y == K(0.0)) | (x == K(1.0)), negative = math_sign_is_set(x);
  if (any_lane(negative)) {
    real half = K(0.5) * y;
    mask integral = sf_rint(y) == y, odd = integral & (sf_rint(half) != half);
    value = pick(negative & odd, -value, value);
    value = pick((x < K(0.0)) & (x > -INF) & NOT(integral), splat(NOT_A_NUMBER), value);
    is_one |= (x == K(-1.0)) & (sf_abs(y) == INF);
  }
  return pick(is_one, splat(K(1.0)), value);
}

// Exact for perfect cubes.
MATH_OUTLINE real sf_cbrt(real x) {
  math_pair logarithm = math_log_pair(sf_abs(x));
  real third = logarithm.high / K(3.0), left_over = (logarithm.high - (third + third)) - third;
  return sf_copysign(math_exp_pair((math_pair){third, (left_over + logarithm.low) * (K(0.5) * TWO_THIRDS_1)}), x);
}

// ---- Hyperbolic functions. Large arguments are halved, as exp overflows before sinh and cosh do.

MATH_OUTLINE real sf_sinh(real x) {
  real size = sf_abs(x);
  mask large = size > MATH_EXP_HIGH - 2;
  real growth = sf_expm1(pick(large, K(0.5) * size, size));
  return sf_copysign(pick(large, K(0.5) * growth * growth, K(0.5) * (growth + growth / (growth + K(1.0)))), x);
}

MATH_OUTLINE real sf_cosh(real x) {
  real size = sf_abs(x);
  mask large = size > MATH_EXP_HIGH - 2;
  real power = sf_exp(pick(large, K(0.5) * size, size));
  return pick(large, K(0.5) * power * power, K(0.5) * power + K(0.5) / math_at_most(power, 1 / MATH_TINY));
}

MATH_OUTLINE real sf_tanh(real x) {
  real growth = sf_expm1(K(2.0) * math_at_most(sf_abs(x), MATH_EXP_LARGE));
  return sf_copysign(growth / (growth + K(2.0)), x);
}

// log(1 + rise), where 1 + rise tends to 2 x: a large x takes that form, as its square may overflow.
INLINE real math_area(real x, real rise) {
  mask large = x > 1 / MATH_TINY;
  return sf_log1p(pick(large, x, rise)) + pick(large, splat(LN2_1), splat(K(0.0)));
}

MATH_OUTLINE real sf_asinh(real x) {
  real size = sf_abs(x), rise = size + size * (size / (K(1.0) + sf_sqrt(K(1.0) + size * size)));
  return sf_copysign(math_area(size, rise), x);
}

MATH_OUTLINE real sf_acosh(real x) {
  real above = x - K(1.0), rise = above + sf_sqrt(above * above + (above + above));
  return pick(x < K(1.0), splat(NOT_A_NUMBER), math_area(x, rise));
}

MATH_OUTLINE real sf_atanh(real x) {
  real size = sf_abs(x);
  return sf_copysign(K(0.5) * sf_log1p((size + size) / (K(1.0) - size)), x);
}
