// Small arithmetic on scalars and on registers. Requires only the kernel language.
#define EPSILON (DOUBLE ? K(0x1p-52) : K(0x1p-23))  // the machine epsilon of `scalar`
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#if IS_CPU  // a true lane of a CPU's mask is -1
#define ONE_IF(m) (-(m))
#else
#define ONE_IF(m) ((slot)(m))
#endif

// The WIDTH numbers that start at `place`, to read or to assign.
#define REGISTER_AT(place) LANES_OF(real, place)

INLINE scalar sum_of_lanes(real a) {
  scalar sum = 0;
  UNROLL for (int i = 0; i < WIDTH; i++) sum += LANE_OF(a, i);
  return sum;
}

// How far apart two values near `value` can be through rounding alone.
INLINE scalar rounding_near(scalar value) { return (DOUBLE ? 32 : 2) * EPSILON * fabs(value); }
