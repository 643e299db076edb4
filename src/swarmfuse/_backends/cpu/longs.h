// Lanes of 64 bits in either precision, and of float32 in a float64 kernel. They are macros, because few kernels use
// them, and a vector that is wider than a register cannot be passed to a function on every platform.
typedef u64 longs __attribute__((vector_size(8 * WIDTH), aligned(8)));
typedef i64 signed_longs __attribute__((vector_size(8 * WIDTH), aligned(8)));
typedef float singles __attribute__((vector_size(4 * WIDTH), aligned(4)));

#define CONVERT __builtin_convertvector
#define splat_long(a) ((u64)(a) + (longs){0})
#define slot_to_long(a) ((longs)CONVERT(a, signed_longs))
#define real_to_long(a) ((longs)CONVERT(a, signed_longs))
#define signed_to_real(a) CONVERT((signed_longs)(a), real)
#define unsigned_to_real(a) CONVERT(a, real)
#define long_less(a, b) CONVERT((a) < (b), mask)
#define long_equal(a, b) CONVERT((a) == (b), mask)
#define pick_long(m, a, b) ((slot_to_long(m) & (a)) | (~slot_to_long(m) & (b)))
#define long_quotient(a, b) ((a) / ((b) - (longs)((b) == splat_long(0))))
#define to_single(a) CONVERT(CONVERT(a, singles), real)
