// What the sequential baselines share: random numbers and test functions. Build with -Dreal=float -DFUNCTION=sphere.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

#define MOST_DIMS 128
#define MOST_POINTS 100
#define PI ((real)3.14159265358979323846)

// A converged search is full of subnormal numbers, which would slow a baseline many times over on some processors.
#ifdef __SSE__
#include <xmmintrin.h>
#define FLUSH_SUBNORMALS const unsigned saved_mode = _mm_getcsr(); _mm_setcsr(saved_mode | 0x8040)
#define RESTORE_SUBNORMALS _mm_setcsr(saved_mode)
#else
#define FLUSH_SUBNORMALS
#define RESTORE_SUBNORMALS
#endif

// ---- MWC64X

static uint64_t seeded(long seed) { return (uint64_t)(seed + 1) * 0x9E3779B97F4A7C15u >> 1 | 1; }

static inline uint32_t next_word(uint64_t *state) {
  const uint32_t x = (uint32_t)*state, c = (uint32_t)(*state >> 32);
  *state = x * (uint64_t)4294883355u + c;
  return x ^ c;
}
static inline real uniform(uint64_t *state) { return (real)(next_word(state) >> 8) * (real)0x1p-24; }
static inline int below(uint64_t *state, int n) { return (int)((uint64_t)next_word(state) * n >> 32); }

// ---- The functions of swarmfuse.functions

typedef struct {
  int dim;
  real weight[MOST_DIMS], frequency[MOST_DIMS];
} Problem;

static Problem problem_of(int dim) {
  Problem p = {dim};
  for (int d = 0; d < dim; d++) {
    p.weight[d] = pow(1e6, dim > 1 ? d / (dim - 1.0) : 0.0);
    p.frequency[d] = 1 / sqrt(d + 1.0);
  }
  return p;
}

#define SUM(count, term)                           \
  ({                                               \
    real sum = 0;                                  \
    for (int d = 0; d < (count); d++) sum += term; \
    sum;                                           \
  })

static inline real square(real a) { return a * a; }
static inline real sphere(const Problem *p, const real *x) { return SUM(p->dim, square(x[d])); }
static inline real elliptic(const Problem *p, const real *x) { return SUM(p->dim, p->weight[d] * square(x[d])); }
static inline real schwefel(const Problem *p, const real *x) { return -SUM(p->dim, x[d] * sin(sqrt(fabs(x[d])))); }

static inline real rastrigin(const Problem *p, const real *x) {
  return SUM(p->dim, square(x[d]) - 10 * cos(2 * PI * x[d]) + 10);
}

static inline real rosenbrock(const Problem *p, const real *x) {
  return SUM(p->dim - 1, 100 * square(square(x[d]) - x[d + 1]) + square(x[d] - 1));
}

static inline real griewank(const Problem *p, const real *x) {
  real product = 1;
  for (int d = 0; d < p->dim; d++) product *= cos(p->frequency[d] * x[d]);
  return sphere(p, x) / 4000 + (1 - product);
}

static inline real ackley(const Problem *p, const real *x) {
  const real radius = sqrt(sphere(p, x) / p->dim), ripple = SUM(p->dim, cos(2 * PI * x[d]) - 1) / p->dim;
  return 20 * (1 - exp(-radius / 5)) + exp((real)1) * (1 - exp(ripple));
}
