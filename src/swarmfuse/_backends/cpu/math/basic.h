// Machine instructions, bit patterns, exact arithmetic and rounding: what the other routines are made of.

#if DOUBLE
#define MATH_BY_PRECISION(for_float, for_double) for_double
#define MATH_LIBM(name) __builtin_##name
#else
#define MATH_BY_PRECISION(for_float, for_double) for_float
#define MATH_LIBM(name) __builtin_##name##f
#endif

typedef MATH_BY_PRECISION(unsigned, unsigned long long) math_unsigned;
typedef math_unsigned math_bits __attribute__((vector_size(sizeof(real))));

#define MATH_SIZE MATH_BY_PRECISION(32, 64)
#define MATH_MANTISSA MATH_BY_PRECISION(23, 52)
#define MATH_BIAS MATH_BY_PRECISION(127, 1023)
#define MATH_SIGN ((math_unsigned)1 << (MATH_SIZE - 1))
// Every number from here up is an integer.
#define MATH_INTEGERS MATH_BY_PRECISION(0x1p23f, 0x1p52)
// Adding this rounds a number to an integer, and leaves that integer in the low bits of the sum.
#define MATH_ROUNDER MATH_BY_PRECISION(0x1.8p23f, 0x1.8p52)
// Negligible beside 1, yet far from subnormal.
#define MATH_TINY MATH_BY_PRECISION(0x1p-40f, 0x1p-80)

// Long routines stay out of line, so that each is compiled once however often it is called.
#define MATH_OUTLINE static __attribute__((noinline, unused, const))
#define MATH_COLD static __attribute__((noinline, unused, const, cold))
#define MATH_RARELY(lanes) __builtin_expect(any_lane(lanes), 0)

// Vector extensions have no words for a few instructions, and the headers that do are slow to parse.
#if defined(__AVX__) && (VECTOR_BYTES == 16 || VECTOR_BYTES == 32 || (VECTOR_BYTES == 64 && defined(__AVX512F__)))
#define MATH_X86(name) "v" name MATH_BY_PRECISION("ps ", "pd ")
#elif defined(__SSE2__) && VECTOR_BYTES == 16
#define MATH_X86(name) name MATH_BY_PRECISION("ps ", "pd ")
#elif defined(__aarch64__) && VECTOR_BYTES == 16
#define MATH_NEON(operand) "%" #operand MATH_BY_PRECISION(".4s", ".2d")
#endif
#if defined(MATH_X86) && defined(__AVX512VL__)
#define MATH_AVX512
#endif
#if VECTOR_BYTES == 64 || defined(MATH_AVX512)
#define MATH_REGISTER "v"
#else
#define MATH_REGISTER "x"
#endif
#ifdef __clang__
#define MATH_OR_MEMORY ""  // given the choice, Clang always goes through memory
#else
#define MATH_OR_MEMORY "m"
#endif
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
#define MATH_FMA
#endif

// ---- Signs and limits

INLINE real math_flip(real x, math_bits sign) { return (real)((math_bits)x ^ (sign & MATH_SIGN)); }
INLINE real sf_abs(real x) { return (real)((math_bits)x & ~MATH_SIGN); }
INLINE real sf_copysign(real x, real sign) { return math_flip(sf_abs(x), (math_bits)sign); }
INLINE mask math_sign_is_set(real x) { return sf_copysign(splat(K(1.0)), x) < K(0.0); }
INLINE real math_zero_where(mask m, real x) { return pick(m, splat(K(0.0)), x); }
// Keeps NaN.
INLINE real math_at_most(real x, scalar limit) { return lesser(splat(limit), x); }
// For a polynomial's argument. A tiny x would square to a subnormal, which takes Intel cores some 100 cycles.
#define MATH_SQUARE(x) ((x) * (x) + MATH_TINY)

INLINE real sf_sqrt(real x) {
#if defined(MATH_X86)
  __asm__(MATH_X86("sqrt") "%0, %0" : "+" MATH_REGISTER(x));
#elif defined(MATH_NEON)
  __asm__("fsqrt " MATH_NEON(0) ", " MATH_NEON(0) : "+w"(x));
#else
  EACH_LANE(i) x[i] = MATH_LIBM(sqrt)(x[i]);
#endif
  return x;
}

// ---- Twice the precision. The compiler may fuse any product into a sum, so exact steps use only these forms.

// The unevaluated sum high + low.
typedef struct {
  real high, low;
} math_pair;

// a + b exactly, where a is 0 or at least as large as b.
INLINE math_pair math_sum(real a, real b) {
  real high = a + b;
  return (math_pair){high, (a - high) + b};
}

// GCC would otherwise load a value again for each multiply-add that uses it.
INLINE real in_register(real a) {
#ifdef MATH_X86
  __asm__("" : "+" MATH_REGISTER(a));
#endif
  return a;
}

// x without the lower half of its mantissa, so that products are exact.
INLINE real math_upper_half(real x) { return (real)((math_bits)x & (~(math_unsigned)0 << (MATH_MANTISSA / 2 + 1))); }

#ifdef MATH_FMA
// a * b + c, rounded once.
INLINE real math_fused(real a, real b, real c) {
#if defined(MATH_X86)
  __asm__(MATH_X86("fmadd231") "%2, %1, %0" : "+" MATH_REGISTER(c) : MATH_REGISTER(a), MATH_REGISTER MATH_OR_MEMORY(b));
#elif defined(MATH_NEON)
  __asm__("fmla " MATH_NEON(0) ", " MATH_NEON(1) ", " MATH_NEON(2) : "+w"(c) : "w"(a), "w"(b));
#else
  EACH_LANE(i) c[i] = MATH_LIBM(fma)(a[i], b[i], c[i]);
#endif
  return c;
}

INLINE math_pair math_product(real a, real b) {
  real high = math_fused(a, b, splat(K(0.0)));
  return (math_pair){high, math_fused(a, b, -high)};
}
#else
INLINE math_pair math_product(real a, real b) {
  real a1 = math_upper_half(a), a2 = a - a1, b1 = math_upper_half(b), b2 = b - b1, high = a * b;
  return (math_pair){high, (((a1 * b1 - high) + a1 * b2) + a2 * b1) + a2 * b2};
}
#endif

// ---- Rounding

#if defined(MATH_AVX512)
#define MATH_ROUND(x, mode, neon, libm) __asm__(MATH_X86("rndscale") "$" #mode ", %0, %0" : "+v"(x))
#elif defined(MATH_X86) && defined(__SSE4_1__) && VECTOR_BYTES < 64
#define MATH_ROUND(x, mode, neon, libm) __asm__(MATH_X86("round") "$" #mode ", %0, %0" : "+x"(x))
#elif defined(MATH_NEON)
#define MATH_ROUND(x, mode, neon, libm) __asm__(neon " " MATH_NEON(0) ", " MATH_NEON(0) : "+w"(x))
#elif WIDTH == 1
#define MATH_ROUND(x, mode, neon, libm) x[0] = MATH_LIBM(libm)(x[0])
#endif

#ifdef MATH_ROUND
INLINE real sf_rint(real x) { MATH_ROUND(x, 8, "frintn", rint); return x; }
INLINE real sf_floor(real x) { MATH_ROUND(x, 9, "frintm", floor); return x; }
INLINE real sf_ceil(real x) { MATH_ROUND(x, 10, "frintp", ceil); return x; }
INLINE real sf_trunc(real x) { MATH_ROUND(x, 11, "frintz", trunc); return x; }
#else
INLINE real sf_rint(real x) {
  real size = sf_abs(x);
  return pick(size < MATH_INTEGERS, sf_copysign((size + MATH_INTEGERS) - MATH_INTEGERS, x), x);
}
INLINE real sf_floor(real x) {
  real nearest = sf_rint(x);
  return pick(nearest > x, nearest - K(1.0), nearest);
}
INLINE real sf_ceil(real x) { return -sf_floor(-x); }
INLINE real sf_trunc(real x) { return sf_copysign(sf_floor(sf_abs(x)), x); }
#endif

// ---- Remainder and length

MATH_COLD real math_fmod_by_lane(real x, real y) {
  EACH_LANE(i) x[i] = MATH_LIBM(fmod)(x[i], y[i]);
  return x;
}

// Exact, so the library's result is the same in the lanes that do not need it.
MATH_OUTLINE real sf_fmod(real x, real y) {
  real a = sf_abs(x), b = sf_abs(y), quotient = sf_trunc(a / b);
#ifdef MATH_FMA
  real rest = math_fused(-quotient, b, a);
  mask hard = quotient >= MATH_INTEGERS;
#else
  real upper = math_upper_half(b), rest = (a - quotient * upper) - quotient * (b - upper);
  mask hard = (quotient >= MATH_BY_PRECISION(0x1p12f, 0x1p26)) | (a > MATH_BY_PRECISION(0x1p127f, 0x1p1023));
#endif
  if (MATH_RARELY(hard & (a < INF) & (b > K(0.0)))) return math_fmod_by_lane(x, y);
  rest = pick(rest < K(0.0), rest + b, rest);  // the division rounded up to an integer
  return pick(a < b, x, sf_copysign(rest, x));
}

MATH_OUTLINE real sf_hypot(real x, real y) {
  // A power of two brings extreme values to where their squares neither overflow nor underflow.
  const scalar edge = MATH_BY_PRECISION(0x1p40f, 0x1p400), step = MATH_BY_PRECISION(0x1p90f, 0x1p600);
  real a = sf_abs(x), b = sf_abs(y), larger = greater(a, b);
  mask huge = larger > edge, tiny = larger < 1 / edge, infinite = (a == INF) | (b == INF);
  real there = pick(huge, splat(1 / step), pick(tiny, splat(step), splat(K(1.0))));
  real back = pick(huge, splat(step), pick(tiny, splat(1 / step), splat(K(1.0))));
  a *= there;
  b *= there;
  return pick(infinite, splat(INF), sf_sqrt(a * a + b * b) * back);
}
