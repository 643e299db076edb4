// CMA-ES's update of the mean, the step size and the covariance, from a generation that has its scores:
//
//   C <- decay C + c_1 p_c p_c' + c_mu sum_i w_i y_i y_i'
//
// `cma_update_diagonal` and `cma_update_correlations` compute it between them, since `state.h` keeps the two apart. The
// passes run in the order in which they stand here. Requires the state of `cma_component`.
#include "sums.h"

// Under CMA_AVERAGES: shorten the step `y_w` of these coordinates, and return it. Where it is held back, the variance
// shrinks, so that the mean still reaches a minimum on the bound. A discrete variable never narrows, so it is left free.
INLINE real cma_avoid_bounds(const Swarm *s, int first, real y_w, real *rank_mu) {
  const slot d = pick_slot(first + lane_numbers() < DIM, first + lane_numbers(), splat_slot(0));
  mask applies = first + lane_numbers() < DIM;
  if (HAS_DISCRETE_VARIABLES) applies &= READ_AT(s->codes, 5 * d) < (scalar)VARIABLE_GRID;
  const real y = cma_keep_clear(y_w, READ_AT(s->cma_mean, d), READ_AT(s->cma_deviation, d), READ_AT(s->low, d), READ_AT(s->high, d));
  const real neutral = splat(1 - s->cma_base_decay - s->cma_c_1);  // the rank-mu update that changes nothing
  *rank_mu = pick(applies & (y != y_w), lesser(*rank_mu, neutral) - CMA_NARROWING * sf_abs(y_w - y), *rank_mu);
  return pick(applies, y, y_w);
}

// Recombination: the weighted sums of the samples, and the evolution path p_sigma.
INLINE int cma_recombine(Swarm *s) {
  const scalar c_sigma = s->cma_c_sigma;
  const scalar normaliser = sqrt(c_sigma * (2 - c_sigma) * s->cma_mu_eff);
  EACH_REGISTER(first, DIM) {
    CmaSums sums = cma_sums(s, first);
    if (CMA_AVERAGES(s)) sums.z_w = sums.y_w = cma_avoid_bounds(s, first, sums.y_w, &sums.rank_mu);
    REGISTER_AT(s->cma_y_w + first) = sums.y_w;
    REGISTER_AT(s->cma_rescale + first) = sums.rank_mu;
    REGISTER_AT(s->cma_p_sigma + first) = (1 - c_sigma) * REGISTER_AT(s->cma_p_sigma + first) + normaliser * sums.z_w;
  }
  return CMA_PASS_UPDATE_DIAGONAL;
}

// The mean, the evolution path p_c, and the deviations, which take up both the step size and the diagonal of C.
// `cma_rescale` becomes the factor that returns that diagonal to 1.
INLINE int cma_update_diagonal(Swarm *s) {
  const scalar n = DIM;
  const scalar c_sigma = s->cma_c_sigma;
  const scalar c_c = s->cma_c_c;
  const scalar c_m = CMA_AVERAGES(s) ? CMA_AVERAGING_C_M : 1;  // the learning rate of the mean

  // Cumulative step-size adaptation
  const scalar p_sigma_norm = sqrt(cma_squared_norm(s->cma_p_sigma, joined_workers(worker_of_group(s), DIM > 32 ? WARP : 1)));
  const scalar chi_n = sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));  // the expected norm of a standard normal vector
  const scalar exponent = c_sigma / s->cma_d_sigma * (p_sigma_norm / chi_n - 1);
  const scalar sigma_factor = exp(MIN(exponent, 1));

  // h_sigma stalls p_c while p_sigma is long, and the decay makes up for the variance that this loses.
  s->cma_p_sigma_bias = s->cma_p_sigma_bias > EPSILON ? s->cma_p_sigma_bias * (1 - c_sigma) * (1 - c_sigma) : 0;
  const bool h_sigma = p_sigma_norm < (K(1.4) + 2 / (n + 1)) * chi_n * sqrt(1 - s->cma_p_sigma_bias);
  const scalar normaliser = h_sigma ? sqrt(c_c * (2 - c_c) * s->cma_mu_eff) : 0;
  s->cma_decay = s->cma_base_decay + (h_sigma ? 0 : s->cma_c_1 * c_c * (2 - c_c));

  EACH_ENTRY(d, DIM) {
    const scalar y_w = s->cma_y_w[d];
    const scalar p_c = (1 - c_c) * s->cma_p_c[d] + normaliser * y_w;
    const scalar variance = s->cma_decay + s->cma_c_1 * p_c * p_c + s->cma_rescale[d];  // the new C_dd, where the old is 1
    const scalar scale = sqrt(MAX(variance, EPSILON));
    const scalar mean = s->cma_mean[d] + c_m * s->cma_deviation[d] * y_w;
    const scalar deviation = s->cma_deviation[d] * scale * sigma_factor;
    const scalar least = cma_min_deviation(s, d, mean);
    const scalar most = CMA_MAX_DEVIATION * width_of(s, d);
    s->cma_mean[d] = mean;
    s->cma_deviation[d] = MIN(MAX(deviation, least), most);
    s->cma_p_c[d] = p_c / scale;
    s->cma_rescale[d] = 1 / scale;
  }
  s->cma_generation++;
  return CMA_CORRELATES ? CMA_PASS_UPDATE_CORRELATIONS : CMA_PASS_OBSERVE;
}

#if CMA_FULL
// The rank-one and rank-mu updates, above the diagonal.
INLINE int cma_update_correlations(Swarm *s) {
  EACH_ENTRY(tile, CMA_TILES) {
    CMA_LOCATE_TILE(tile);
    real rank_mu[CMA_TILE];
#if CMA_SUMS_PRODUCTS
    UNROLL for (int i = 0; i < CMA_TILE; i++) rank_mu[i] = REGISTER_AT(s->cma_products + MIN(top + i, DIM - 1) * STRIDE + first);
#else
    cma_sum_products(s, top, first, rank_mu);
#endif
    UNROLL for (int i = 0; i < CMA_TILE; i++) {
      const int row = top + i;
      if (row >= DIM) continue;
      GLOBAL scalar *entries = s->cma_correlation + row * STRIDE + first;
      real r = (s->cma_decay * REGISTER_AT(entries) + rank_mu[i]) * s->cma_rescale[row] * REGISTER_AT(s->cma_rescale + first);
      r += s->cma_c_1 * s->cma_p_c[row] * REGISTER_AT(s->cma_p_c + first);  // p_c is rescaled already
      REGISTER_AT(entries) = pick(first + lane_numbers() > row, clamp_real(r, splat(-1), splat(1)), splat(0));
    }
  }
  s->cma_factor_row = 0;
  return s->cma_generation % s->cma_lazy_gap ? CMA_PASS_OBSERVE : CMA_PASS_FACTORISE;
}

// One row of the Cholesky factor. A little is added to the diagonal, against rounding.
INLINE int cma_factorise(Swarm *s) {
  const int row = s->cma_factor_row++;
  GLOBAL const scalar *column = s->cma_factor + row;
  scalar pivot = 1 + 4 * EPSILON;
  for (int k = 0; k < row; k++) pivot -= column[k * STRIDE] * column[k * STRIDE];
  const scalar root = sqrt(MAX(pivot, 4 * EPSILON));
  const scalar inverse = pivot > 2 * EPSILON ? 1 / root : 0;
  EACH_REGISTER(first, DIM) {
    if (first + WIDTH <= row) continue;
    real sum = REGISTER_AT(s->cma_correlation + row * STRIDE + first);
    for (int k = 0; k < row; k++) sum -= column[k * STRIDE] * REGISTER_AT(s->cma_factor + k * STRIDE + first);
    const slot d = first + lane_numbers();
    const real entries = pick(d > row, clamp_real(sum * inverse, splat(-1), splat(1)), splat(0));
    REGISTER_AT(s->cma_factor + row * STRIDE + first) = pick(d == row, splat(root), entries);
  }
  return row + 1 < DIM ? CMA_PASS_FACTORISE : CMA_PASS_OBSERVE;
}
#endif
