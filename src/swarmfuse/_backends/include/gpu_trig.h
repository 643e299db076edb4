// Sine and cosine in float32, by the CPU's method and to its accuracy. They take half the instructions of the library's,
// whose conversions to and from integers also wait for a slow unit.
#include "math_tables.h"
#define MATH_SQUARE(a) ((a) * (a))
#define LARGEST_ANGLE 0x1p18f
#define ROUNDER 0x1.8p23f

NOINLINE real sine_of_huge(real x, int quarter_turns) { return quarter_turns ? cos(x) : sin(x); }

// sin(x + quarter_turns pi/2), from x = n pi/2 + r, for x up to LARGEST_ANGLE.
INLINE real sine_of_usual(real x, int quarter_turns) {
  const real rounded = fma(x, K(0.6366197723675814), ROUNDER + quarter_turns), n = rounded - (ROUNDER + quarter_turns);
  const real rough = fma(n, -HALF_PI_2, fma(n, -HALF_PI_1, x)), r = fma(n, -HALF_PI_3, rough), z = rough * rough;
  const u32 quadrant = real_bits(rounded);
  const real value = pick(quadrant & 1, fma(z, COS_POLYNOMIAL(z), K(1)), r * fma(z, SIN_POLYNOMIAL(z), K(1)));
  return !quarter_turns && x == 0 ? x : bits_real(real_bits(value) ^ (quadrant << 30 & 0x80000000u));
}

INLINE real sine_of_any(real x, int quarter_turns) {
  real result = sine_of_usual(x, quarter_turns);
  if (UNLIKELY(fabs(x) > LARGEST_ANGLE)) result = sine_of_huge(x, quarter_turns);
  return result;
}
INLINE real sf_sin(real x) { return sine_of_any(x, 0); }
INLINE real sf_cos(real x) { return sine_of_any(x, 1); }

// Without the branch, several sines overlap. The caller must check `*largest` afterwards.
INLINE real speculative_sine(real x, int quarter_turns, real *largest) {
  *largest = fmax(*largest, fabs(x));
  return sine_of_usual(x, quarter_turns);
}
