// Operations on SIMD lanes. The few x86 instructions that compilers do not find by themselves are written as inline
// assembly: <immintrin.h> would add 0.4 s to every build.
#if defined(__AVX512DQ__) && VECTOR_BYTES == 64
#define X86_BYTES 64
#elif defined(__AVX2__) && (VECTOR_BYTES == 32 || VECTOR_BYTES == 16)
#define X86_BYTES VECTOR_BYTES
#else
#define X86_BYTES 0
#endif
#if DOUBLE
#define X86_PACKED "pd"
#define X86_WHOLE "q"
#else
#define X86_PACKED "ps"
#define X86_WHOLE "d"
#endif

#define NOT(m) (~(m))
#define LANE_OF(a, i) ((a)[i])
#define LANES_OF(type, place) (*(type *)(place))
#define splat_slot splat_integer
#define pick_slot pick_integer
#define pick_mask pick_integer
#define slot_to_real to_real
#define to_slot to_integer
#define integer_to_slot(a) (a)
#define slot_to_integer(a) (a)

INLINE real splat(scalar a) { return a - (real){0}; }  // subtraction keeps the sign of zero
INLINE integer splat_integer(whole a) { return a + (integer){0}; }
INLINE word splat_word(u32 a) { return a + (word){0}; }
INLINE mask splat_mask(bool a) { return splat_integer(-(whole)a); }

INLINE slot lane_numbers(void) {
  static const whole numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return LANES_OF(const slot, numbers);
}

// From 32-bit lanes to those of `real`. GCC would widen each half of a register by itself, and join them.
#if DOUBLE && X86_BYTES >= 32
#define WIDEN(type, instruction, a)                            \
  ({                                                           \
    type wide_;                                                \
    __asm__(instruction " %1, %0" : "=v"(wide_) : "v"(a));     \
    wide_;                                                     \
  })
#else
#define WIDEN(type, instruction, a) __builtin_convertvector(a, type)
#endif

INLINE integer real_bits(real a) { return (integer)a; }
INLINE real bits_real(integer a) { return (real)a; }
INLINE real to_real(integer a) { return __builtin_convertvector(a, real); }
INLINE integer to_integer(real a) { return __builtin_convertvector(a, integer); }
INLINE slot word_to_slot(word a) { return WIDEN(slot, "vpmovzxdq", a); }
INLINE word slot_to_word(slot a) { return __builtin_convertvector(a, word); }
INLINE mask word_mask(int_lanes m) { return WIDEN(mask, "vpmovsxdq", m); }
INLINE slot load_slot(const int *place) { return WIDEN(slot, "vpmovsxdq", LANES_OF(const int_lanes, place)); }
INLINE void store_slot(int *place, slot a) { LANES_OF(int_lanes, place) = __builtin_convertvector(a, int_lanes); }

INLINE integer pick_integer(mask m, integer a, integer b) { return (m & a) | (~m & b); }
INLINE real pick(mask m, real a, real b) { return (real)pick_integer(m, (integer)a, (integer)b); }
INLINE word pick_word(mask m, word a, word b) { return (slot_to_word(m) & a) | (~slot_to_word(m) & b); }

INLINE bool any_lane(mask m) {
  unsigned bits = 0;
#if X86_BYTES == 64
  unsigned short signs;
  __asm__("vpmov" X86_WHOLE "2m %1, %0" : "=k"(signs) : "v"(m));
  bits = signs;
#elif X86_BYTES
  __asm__("vmovmsk" X86_PACKED " %1, %0" : "=r"(bits) : "x"(m));
#else
  EACH_LANE(i) bits |= (unsigned)m[i];
#endif
  return bits != 0;
}

#if X86_BYTES
INLINE real lesser(real a, real b) {
  __asm__("vmin" X86_PACKED " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  return a;
}
INLINE real greater(real a, real b) {
  __asm__("vmax" X86_PACKED " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
  return a;
}
#else
INLINE real lesser(real a, real b) { return pick(a < b, a, b); }
INLINE real greater(real a, real b) { return pick(a > b, a, b); }
#endif
INLINE real clamp_real(real a, real low, real high) { return lesser(greater(a, low), high); }

// Arithmetic on subnormal numbers is many times slower on Intel cores, so methods drop steps that small.
INLINE real flush_tiny(real a) {
  const scalar tiny = DOUBLE ? K(1e-290) : K(1e-32);
  const integer magnitude = ~(integer)splat(K(-0.0));
  return (real)((integer)a & ((real)((integer)a & magnitude) >= tiny));
}

// The top bits of a word as a number in [0, 1).
INLINE real unit(word a) {
  return WIDEN(real, "vcvtdq2pd", (int_lanes)(a >> (DOUBLE ? 1 : 8))) * (DOUBLE ? K(0x1p-31) : K(0x1p-24));
}

// `scale` times the high or low half of a word, read as a fraction.
INLINE real scaled_half(word a, bool high, scalar scale) {
  return WIDEN(real, "vcvtdq2pd", (int_lanes)(high ? a >> 16 : a & 0xffff)) * (scale * K(0x1p-16));
}

INLINE u32 high_product_u32(u32 a, u32 b) { return (u32)((uint64_t)a * b >> 32); }
INLINE word high_product(word a, u32 b) {
#if defined(__AVX2__) && WIDTH >= 4
  typedef uint64_t pairs __attribute__((vector_size(4 * WIDTH)));
  pairs even, odd;
  __asm__("vpmuludq %2, %1, %0" : "=v"(even) : "v"(a), "v"(splat_word(b)));
  __asm__("vpmuludq %2, %1, %0" : "=v"(odd) : "v"((pairs)a >> 32), "v"(splat_word(b)));
  return (word)(even >> 32 | (odd & 0xffffffff00000000u));
#else
  EACH_LANE(i) a[i] = high_product_u32(a[i], b);
  return a;
#endif
}

// The two halves of a * b + c.
INLINE void multiply_wide(word a, u32 b, word c, word *low, word *high) {
  *low = a * b + c;
  *high = high_product(a, b) - (word)(*low < c);
}

INLINE word popcount_word(word a) {
#if defined(__AVX512VPOPCNTDQ__) && defined(__AVX512VL__) && WIDTH >= 4
  __asm__("vpopcntd %1, %0" : "=v"(a) : "v"(a));
  return a;
#else
  a -= a >> 1 & 0x55555555u;
  a = (a & 0x33333333u) + (a >> 2 & 0x33333333u);
  return ((a + (a >> 4)) & 0x0f0f0f0fu) * 0x01010101u >> 24;
#endif
}

// ---- Gathers

#define GATHER_AS(type, element, index)            \
  ({                                               \
    type gathered_;                                \
    const slot at_ = (index);                      \
    EACH_LANE(lane_) gathered_[lane_] = (element); \
    gathered_;                                     \
  })
#define READ_AT(array, index) GATHER_AS(real, (array)[at_[lane_]], index)
#define READ_INTEGER_AT(array, index) GATHER_AS(integer, (array)[at_[lane_]], index)
#define READ_SLOT_AT READ_INTEGER_AT
#define READ_WORD_AT(array, index) GATHER_AS(word, (array)[at_[lane_]], index)
#define LANES_AT(array, index) GATHER_AS(real, ((const scalar *)(array))[at_[lane_] * WIDTH + lane_], index)
#define INTEGER_LANES_AT(array, index) GATHER_AS(integer, ((const whole *)(array))[at_[lane_] * WIDTH + lane_], index)
#define WORD_LANES_AT(array, index) GATHER_AS(word, ((const u32 *)(array))[at_[lane_] * WIDTH + lane_], index)
#define SET_LANES_AT(array, index, value, where)                                  \
  do {                                                                            \
    const slot at_ = (index);                                                     \
    const mask where_ = (where);                                                  \
    const __typeof__((array)[0]) value_ = (value);                                \
    EACH_LANE(lane_) if (where_[lane_]) (array)[at_[lane_]][lane_] = value_[lane_]; \
  } while (0)

// Lane i of the result is entry index[i] of a row that is stored as `blocks` runs of WIDTH entries, `stride` apart.
// For a short row, permutes and blends beat one load per lane.
INLINE real gather_blocked(const scalar *row, slot index, int blocks, int stride) {
#if X86_BYTES >= 32
  if (blocks <= 8) {
    real result = {0};
#if X86_BYTES == 64
    UNROLL for (int k = 0; k < blocks; k += 2) {
      real part = LANES_OF(const real, row + k * stride);
      const real next = LANES_OF(const real, row + (k + 1 < blocks ? k + 1 : k) * stride);
      __asm__("vpermt2" X86_PACKED " %2, %1, %0" : "+v"(part) : "v"(index), "vm"(next));
      result = k ? pick(index >= k * WIDTH, part, result) : part;
    }
#else
    const slot halves = DOUBLE ? (index * 2 | (index * 2 + 1) << (DOUBLE * 32)) : index;  // AVX2 permutes 32 bits
    UNROLL for (int k = 0; k < blocks; k++) {
      real part;
      __asm__("vpermps %2, %1, %0" : "=x"(part) : "x"(halves), "xm"(LANES_OF(const real, row + k * stride)));
      result = k ? pick(index >= k * WIDTH, part, result) : part;
    }
#endif
    return result;
  }
#endif
  return READ_AT(row, (index >> __builtin_ctz(WIDTH)) * stride + (index & (WIDTH - 1)));
}
#define GATHER_BLOCKED gather_blocked
#define GATHER_BLOCKED_WORDS(row, index, blocks, stride) \
  READ_WORD_AT(row, ((index) >> __builtin_ctz(WIDTH)) * (stride) + ((index) & (WIDTH - 1)))
