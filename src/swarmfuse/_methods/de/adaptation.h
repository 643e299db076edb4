// L-SHADE's two adaptations: the success history of the rates F and CR, and the linear reduction of the population.
// Symbols are those of Tanabe and Fukunaga (2014). Requires the state of `de_component`.
#include "numeric.h"
#include "passes.h"

// The parts of `de_memory`, and of `de_rates`.
#define DE_M_F(s) (s)->de_memory
#define DE_M_CR(s) ((s)->de_memory + DE_MEMORY_SIZE)
#define DE_MEMORY_INDEX(s) (s)->de_memory[2 * DE_MEMORY_SIZE]
#define DE_F(s) (s)->de_rates
#define DE_CR(s) ((s)->de_rates + PADDED)
#define DE_IMPROVEMENT(s) ((s)->de_rates + 2 * PADDED)

#define DE_FIRST_M_F K(0.5)
#define DE_F_SCALE K(0.1)          // of F's Cauchy distribution
#define DE_CR_HALF_WIDTH K(0.245)  // of CR's triangular distribution, for a standard deviation of 0.1
#define DE_SAMPLE 256              // members that stand for a larger population, so that a swarm phase costs no more for it
#define DE_REMOVAL_SAMPLE 64       // the most members among which the worst is sought

// In the particle phase: draw F and CR around one entry of the memory, unless the user fixed them.
INLINE void de_draw_rates(Swarm *s, real *f, real *cr) {
  *f = splat(s->job.de_mutation);
  *cr = splat(s->job.de_crossover);
  if (!DE_ADAPTS) return;
  real choice, t, u, v;
  random_unit_pair(&s->team_rng, &choice, &t);
  random_unit_pair(&s->team_rng, &u, &v);
  const slot r = to_slot(choice * K(DE_MEMORY_SIZE - 0.001));
  t = K(1.9999) * t - K(0.99995);                                            // strictly between -1 and 1
  const real cauchy = t * (K(1.5708) - K(0.2976) * t * t) / (K(1) - t * t);  // tan(pi t / 2), within 0.2%
  const real m_f = READ_AT(DE_M_F(s), r);
  const real drawn = m_f + DE_F_SCALE * cauchy;
  if (s->job.de_mutation < 0) *f = pick(drawn > K(0), lesser(drawn, splat(1)), m_f);
  if (s->job.de_crossover < 0) *cr = clamp_real(READ_AT(DE_M_CR(s), r) + DE_CR_HALF_WIDTH * (u - v), splat(0), splat(1));
  PUT(DE_F(s), *f);
  PUT(DE_CR(s), *cr);
}

// Remember the Lehmer means of the rates that succeeded, weighted by their improvements.
INLINE void de_update_memory(Swarm *s) {
  if (!DE_ADAPTS || MY_THREAD != 0) return;
  real sum_f = splat(0);
  real squares_f = splat(0);
  real sum_cr = splat(0);
  real squares_cr = splat(0);
  for (int first = 0; first < MIN(s->wanted, DE_SAMPLE); first += WIDTH) {
    const real f = REGISTER_AT(DE_F(s) + first);
    const real cr = REGISTER_AT(DE_CR(s) + first);
    const real w = REGISTER_AT(DE_IMPROVEMENT(s) + first);
    sum_f += w * f;
    squares_f += w * f * f;
    sum_cr += w * cr;
    squares_cr += w * cr * cr;
  }
  const scalar total_f = sum_of_lanes(sum_f);
  const scalar total_cr = sum_of_lanes(sum_cr);
  if (!(total_f > 0)) return;
  const int k = (int)DE_MEMORY_INDEX(s);
  DE_M_F(s)[k] = sum_of_lanes(squares_f) / total_f;
  DE_M_CR(s)[k] = total_cr > 0 ? sum_of_lanes(squares_cr) / total_cr : 0;
  DE_MEMORY_INDEX(s) = (scalar)((k + 1) % DE_MEMORY_SIZE);
}

// Move the size linearly from `n_init` to `n_min`. A member beyond it replaces the worst of its own sample, if better.
INLINE void de_reduce_population(Swarm *s, int n_init, int n_min, scalar progress) {
  const int planned = n_init - (int)((scalar)(n_init - n_min) * MIN(progress, 1) + K(0.5));
  const int size = MAX(MAX(planned, n_min), (s->wanted + 1) / 2);
  const int leaving = s->wanted - size;
  if (leaving <= 0) return;
  EACH_ENTRY(k, leaving) {
    int worst = k;
    const int gap = leaving * (1 + size / leaving / DE_REMOVAL_SAMPLE);
    for (int i = k + gap; i < size; i += gap)
      if (beats(SCORE_AT(s->de_scores, worst), SCORE_AT(s->de_scores, i))) worst = i;
    if (!beats(SCORE_AT(s->de_scores, size + k), SCORE_AT(s->de_scores, worst))) continue;
    SET_SCORE(s->de_scores, worst, SCORE_AT(s->de_scores, size + k));
    for (int d = 0; d < DIM; d++) ROW_ENTRY(s->de_x, worst, d) = ROW_ENTRY(s->de_x, size + k, d);
  }
  s->wanted = size;
}

// The last pass after a step. `progress` runs from 0 to 1 over the population's life.
INLINE void de_end_generation(Swarm *s, int n_init, int n_min, scalar progress) {
  s->de_is_initialising = 0;
  de_update_memory(s);
  de_reduce_population(s, n_init, n_min, progress);
}
