// The search direction of L-BFGS, p = -H g, by algorithm 7.4 of Nocedal and Wright. One thread does it all, and it does
// not matter where the gradient came from. Requires the state of `lbfgs_component`.
#include "../restarts/restart.h"
#include "vectors.h"

#define LBFGS_S(i) (s->lbfgs_s + (i) % LBFGS_M * STRIDE)
#define LBFGS_Y(i) (s->lbfgs_y + (i) % LBFGS_M * STRIDE)
#define LBFGS_RHO(i) s->lbfgs_coefficients[(i) % LBFGS_M]
#define LBFGS_ALPHA(i) s->lbfgs_coefficients[LBFGS_M + (i) % LBFGS_M]
#define LBFGS_GAMMA s->lbfgs_coefficients[2 * LBFGS_M]

#define LBFGS_FIRST_STEP K(0.02)    // in box widths, when nothing is known of the second derivatives
#define LBFGS_LONGEST_STEP K(0.25)  // in box widths, along any coordinate
#define LBFGS_GAMMA_GROWTH 4        // after a pair that fails the curvature condition

// Take in the newest pair. One that fails the curvature condition s'y > 0 gets no weight, and the steps grow instead.
INLINE void lbfgs_add_pair(Swarm *s) {
  const int i = s->lbfgs_pairs - 1;
  real y_h0_y = splat(0);
  EACH_VECTOR_REGISTER(first) {
    const real y = REGISTER_AT(LBFGS_Y(i) + first);
    y_h0_y += y * REGISTER_AT(s->lbfgs_h0 + first) * y;
  }
  const scalar s_y = vector_dot(LBFGS_S(i), LBFGS_Y(i));
  const scalar gamma = s_y / sum_of_lanes(y_h0_y);
  const bool usable = gamma > 0 && gamma < INF && 1 / s_y < INF;
  LBFGS_RHO(i) = usable ? 1 / s_y : 0;
  LBFGS_GAMMA = usable ? gamma : LBFGS_GAMMA_GROWTH * LBFGS_GAMMA;
}

// The two-loop recursion, as one loop that runs back through the pairs, applies H_0, and runs forth again.
INLINE void lbfgs_two_loop(Swarm *s, GLOBAL scalar *q) {
  const int kept = MIN(s->lbfgs_pairs, LBFGS_M);
  for (int k = -kept; k <= kept; k++) {
    if (k == 0) {
      EACH_VECTOR_REGISTER(first) REGISTER_AT(q + first) *= LBFGS_GAMMA * REGISTER_AT(s->lbfgs_h0 + first);
      continue;
    }
    const bool back = k < 0;
    const int i = s->lbfgs_pairs - kept - 1 + (back ? -k : k);
    const scalar alpha_or_beta = LBFGS_RHO(i) * vector_dot(back ? LBFGS_S(i) : LBFGS_Y(i), q);
    if (back) LBFGS_ALPHA(i) = alpha_or_beta;
    const scalar weight = back ? -alpha_or_beta : LBFGS_ALPHA(i) - alpha_or_beta;
    vector_add(q, weight, back ? LBFGS_Y(i) : LBFGS_S(i));
  }
}

// Set `lbfgs_direction`, in the units of the coordinates. Fixed variables stay where they are.
INLINE void lbfgs_find_direction(Swarm *s) {
  GLOBAL scalar *p = s->lbfgs_direction;
  scalar largest = 0;
  for (int d = 0; d < DIM; d++) {
    p[d] = s->lbfgs_h0[d] > 0 ? -s->lbfgs_gradient[d] : 0;
    largest = MAX(fabs(p[d]), largest);
  }
  if (s->lbfgs_pairs == 0) LBFGS_GAMMA = s->difference_is_central || largest == 0 ? 1 : LBFGS_FIRST_STEP / largest;
  else if (s->lbfgs_has_new_s) lbfgs_add_pair(s);
  lbfgs_two_loop(s, p);
  largest = LBFGS_LONGEST_STEP;
  for (int d = 0; d < DIM; d++) {
    if (!(s->lbfgs_h0[d] > 0 && fabs(p[d]) < INF)) p[d] = 0;
    largest = MAX(fabs(p[d]), largest);
  }
  for (int d = 0; d < DIM; d++) p[d] *= LBFGS_LONGEST_STEP / largest * width_of(s, d);
}
