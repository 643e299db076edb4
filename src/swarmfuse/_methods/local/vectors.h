// Vectors of DIM entries that one thread works on, a register at a time. Their padding, up to STRIDE, holds zeros.
#include "numeric.h"

#define EACH_VECTOR_REGISTER(first) for (int first = 0; first < DIM; first += WIDTH)
#define MATRIX_ROW(matrix, i) ((matrix) + (i) * STRIDE)

INLINE scalar vector_dot(GLOBAL const scalar *a, GLOBAL const scalar *b) {
  real sum = splat(0);
  EACH_VECTOR_REGISTER(first) sum += REGISTER_AT(a + first) * REGISTER_AT(b + first);
  return sum_of_lanes(sum);
}

// a += weight b
INLINE void vector_add(GLOBAL scalar *a, scalar weight, GLOBAL const scalar *b) {
  EACH_VECTOR_REGISTER(first) REGISTER_AT(a + first) += weight * REGISTER_AT(b + first);
}

INLINE void vector_scale(GLOBAL scalar *a, scalar factor) { EACH_VECTOR_REGISTER(first) REGISTER_AT(a + first) *= factor; }
INLINE void vector_clear(GLOBAL scalar *a) { EACH_VECTOR_REGISTER(first) REGISTER_AT(a + first) = splat(0); }

INLINE scalar vector_largest(GLOBAL const scalar *a) {
  scalar largest = 0;
  for (int d = 0; d < DIM; d++) largest = MAX(fabs(a[d]), largest);
  return largest;
}
