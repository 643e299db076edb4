// CMA-ES's first distribution and its strategy parameters, as in table 1 of Hansen's tutorial. Each function is a pass.
// Requires the state of `cma_component`.
#include "bounds.h"
#include "state.h"

// Go on with a population of `lambda`.
INLINE int cma_resize(Swarm *s, int lambda) {
  s->cma_lambda = lambda;
  EACH_ENTRY(rank, lambda) CMA_RAW_WEIGHTS(s)[rank] = log((scalar)(lambda + 1) / (scalar)(2 * rank + 2));
  return CMA_PASS_SET_PARAMETERS;
}

SELDOM_CALLED int cma_initialise(Swarm *s) {
  EACH_ENTRY(d, DIM) {
    const scalar deviation = s->cma_sigma_0 * width_of(s, d);
    s->cma_mean[d] = cma_from_box(s->restart_x[d], s->low[d], s->high[d]);
    s->cma_deviation[d] = IS_DISCRETE_VARIABLE(d) ? MAX(deviation, CMA_FIRST_DISCRETE_DEVIATION) : deviation;
    s->cma_p_c[d] = 0;
    s->cma_p_sigma[d] = 0;
  }
#if CMA_FULL
  EACH_ENTRY(k, DIM * STRIDE) {
    s->cma_correlation[k] = 0;
    s->cma_factor[k] = k % (STRIDE + 1) == 0;
  }
#endif
  s->cma_generation = 0;
  s->cma_p_sigma_bias = 1;
  return cma_resize(s, s->cma_lambda);
}

SELDOM_CALLED int cma_set_parameters(Swarm *s) {
  scalar positive_sum = 0;
  scalar positive_squares = 0;
  scalar negative_sum = 0;
  scalar negative_squares = 0;
  for (int rank = 0; rank < s->cma_lambda; rank++) {
    const scalar w = CMA_RAW_WEIGHTS(s)[rank];
    if (w > 0) {
      positive_sum += w;
      positive_squares += w * w;
    } else {
      negative_sum -= w;
      negative_squares += w * w;
    }
  }
  const scalar n = DIM;
  const scalar mu_eff = positive_sum * positive_sum / positive_squares;        // the variance effective selection mass
  const scalar mu_eff_minus = negative_sum * negative_sum / negative_squares;  // that of the negative weights

  // The covariance. A diagonal has fewer entries to learn, but at the full rate a large population would learn its noise.
  const scalar sep_factor = CMA_CORRELATES ? 1 : 1 + (n - 1) / 3 * fmin(K(1), CMA_LARGE_MU_EFF / mu_eff);
  const scalar c_1 = sep_factor * 2 / ((n + K(1.3)) * (n + K(1.3)) + mu_eff);      // the rank-one update's learning rate
  const scalar c_mu =                                                              // the rank-mu update's
      fmin(1 - c_1, sep_factor * 2 * (mu_eff + 1 / mu_eff - K(1.75)) / ((n + 2) * (n + 2) + mu_eff));
  s->cma_mu_eff = mu_eff;
  s->cma_c_1 = c_1;
  s->cma_c_mu = c_mu;
  s->cma_c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n);  // the learning rate of p_c
  s->cma_lazy_gap = 1 + (int)(K(0.2) / (n * (c_1 + c_mu)));  // C changes little in so many generations

  // The positive weights sum to 1, and the negative ones to -alpha.
  const scalar alpha_mu = 1 + c_1 / c_mu;                           // at which the old C does not decay
  const scalar alpha_mu_eff = 1 + 2 * mu_eff_minus / (mu_eff + 2);  // bounds the negative update by its selection mass
  const scalar alpha_posdef = (1 - c_1 - c_mu) / (n * c_mu);        // keeps C positive definite
  const scalar alpha = fmin(fmin(alpha_mu, alpha_mu_eff), alpha_posdef);
  s->cma_positive_scale = 1 / positive_sum;
  s->cma_negative_scale = alpha / negative_sum;
  s->cma_base_decay = 1 - c_1 - c_mu * (1 - alpha);

  // The step size
  s->cma_c_sigma = (mu_eff + 2) / (n + mu_eff + 3);                                        // the learning rate of p_sigma
  s->cma_d_sigma = 1 + s->cma_c_sigma + 2 * fmax(K(0), sqrt((mu_eff - 1) / (n + 1)) - 1);  // the damping

  point_list_request(s, 0, s->cma_lambda);
  return PASS_READY;
}
