// How CMA-ES draws a generation, in the particle phase. Requires the state of `cma_component`.
#include "bounds.h"
#include "state.h"

// Samples are stored a row each, so that the swarm's sums run along coordinates.
INLINE void cma_store(const Swarm *s, GLOBAL scalar *rows, int d, real a) {
  GLOBAL scalar *place = rows + (s->point_list_done + s->me) * STRIDE + d;
  UNROLL for (int i = 0; i < WIDTH; i++) place[i * STRIDE] = LANE_OF(a, i);
}

#if CMA_FULL
// Put y = U'z in x. Every thread of a team draws all of z, four numbers for each trip through x.
INLINE void cma_draw_correlated(Swarm *s) {
  real squared_norm = splat(0);
  EACH_DIM(j, d) OWN(s->x, j) = splat(0);
  for (int k = 0; k < DIM; k += 4) {
    real z[4] = {splat(0), splat(0), splat(0), splat(0)};
    random_normal_pair(&s->team_rng, z, z + 1);
    if (k + 2 < DIM) random_normal_pair(&s->team_rng, z + 2, z + 3);
    UNROLL for (int i = 0; i < 4; i++) if (k + i < DIM) {
        squared_norm += z[i] * z[i];
        if (MEMBER == 0) cma_store(s, s->cma_z, k + i, z[i]);
      }
    GLOBAL const scalar *u = s->cma_factor + k * STRIDE;  // rows of zeros follow the last
    EACH_DIM_FROM(j, d, k)
      OWN(s->x, j) = OWN(s->x, j) + u[d] * z[0] + u[STRIDE + d] * z[1] + u[2 * STRIDE + d] * z[2] + u[3 * STRIDE + d] * z[3];
  }
  PUT(CMA_SQUARED_NORMS(s) + s->point_list_done, squared_norm);
}
#endif

INLINE void cma_propose(Swarm *s) {
  if (!point_list_includes_me(s)) return;
  real y;
  real spare = splat(0);  // the second of a pair of normal numbers
#if CMA_FULL
  cma_draw_correlated(s);
#endif
  EACH_DIM(j, d) {
    if (CMA_FULL) y = OWN(s->x, j);
    else if (j % 2) y = spare;
    else random_normal_pair(&s->rng, &y, &spare);
    cma_store(s, s->cma_y, d, y);
    OWN(s->x, j) = cma_into_box(s->cma_mean[d] + s->cma_deviation[d] * y, s->low[d], s->high[d]);
  }
}
