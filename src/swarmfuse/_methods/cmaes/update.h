// One CMA-ES search. The covariance sigma^2 C is kept as a deviation per coordinate and a matrix of correlations
// R = U'U, so no entry can overflow whatever the box. The diagonal form leaves R out. A sample is
// mean + deviation * y with y = U'z, folded into the box. Symbols are those of Hansen's tutorial.
#include "bounds.h"
#include "ranking.h"

enum {
  CMA_COLLECT = CMA_PASSES,
  CMA_START, CMA_TUNE,                                                              // a search's start
  CMA_RANK, CMA_GATHER, CMA_ADAPT, CMA_CORRELATE, CMA_FACTOR, CMA_NOTE, CMA_JUDGE  // a generation
};

#define CMA_WIDEST K(0.4)  // deviation, in box widths
#if CMA_FULL
#define CMA_Z s->cma_z
#else
#define CMA_Z s->cma_y
#endif
#ifdef CMA_ONLY_POLISH_CORRELATES  // until then R stays the identity
#define CMA_CORRELATES s->polishing
#else
#define CMA_CORRELATES CMA_FULL
#endif
#define CMA_MEAN_WEIGHTS(s) ((s)->cma_weights + SEARCH_ROOM)
#define CMA_RANK_WEIGHTS(s) ((s)->cma_weights + 2 * SEARCH_ROOM)
#define CMA_SQUARES CMA_RANK_WEIGHTS  // |z|^2 of each sample, until its weight replaces it

// The least deviation. A discrete variable's neighbours must still be tried.
INLINE scalar cma_narrowest(const Swarm *s, int d, scalar mean) {
  return is_discrete(s, d) ? K(0.2) : EPSILON * fabs(mean);
}

// ---- The particle phase

// Samples are stored a row each, so that the swarm's sums run along coordinates.
INLINE void cma_store(const Swarm *s, GLOBAL scalar *rows, int d, real a) {
  GLOBAL scalar *place = rows + (s->search_done + s->me) * STRIDE + d;
  UNROLL for (int i = 0; i < WIDTH; i++) place[i * STRIDE] = LANE_OF(a, i);
}

#if CMA_FULL
// Put y = U'z in x. Every thread of a team draws all of z, four numbers for each trip through x.
INLINE void cma_draw_correlated(Swarm *s) {
  real squares = splat(0);
  EACH_DIM(j, d) OWN(s->x, j) = splat(0);
  for (int k = 0; k < DIM; k += 4) {
    real z[4] = {splat(0), splat(0), splat(0), splat(0)};
    random_normal_pair(&s->team_rng, z, z + 1);
    if (k + 2 < DIM) random_normal_pair(&s->team_rng, z + 2, z + 3);
    UNROLL for (int i = 0; i < 4; i++) if (k + i < DIM) {
        squares += z[i] * z[i];
        if (MEMBER == 0) cma_store(s, s->cma_z, k + i, z[i]);
      }
    GLOBAL const scalar *u = s->cma_factor + k * STRIDE;  // rows of zeros follow the last
    EACH_DIM_FROM(j, d, k)
      OWN(s->x, j) = OWN(s->x, j) + u[d] * z[0] + u[STRIDE + d] * z[1] + u[2 * STRIDE + d] * z[2] + u[3 * STRIDE + d] * z[3];
  }
  PUT(CMA_SQUARES(s) + s->search_done, squares);
}
#endif

INLINE void cma_propose(Swarm *s) {
  if (!search_lists_me(s)) return;
  real z, spare = splat(0);
#if CMA_FULL
  cma_draw_correlated(s);
#endif
  EACH_DIM(j, d) {
    if (CMA_FULL) z = OWN(s->x, j);
    else if (j % 2) z = spare;
    else random_normal_pair(&s->rng, &z, &spare);
    cma_store(s, s->cma_y, d, z);
    OWN(s->x, j) = cma_fold(s->cma_mean[d] + s->cma_deviation[d] * z, s->low[d], s->high[d]);
  }
}

// ---- The start

// A search of `size` samples around `search_x`, with a deviation of `sigma` box widths. Returns its first pass.
INLINE int cma_plan(Swarm *s, int size, scalar sigma) {
  s->cma_size = size, s->cma_sigma = sigma;
  return CMA_START;
}

// Go on with `size` samples. Returns the next pass.
INLINE int cma_resize(Swarm *s, int size) {
  s->cma_size = size;
  EACH_ENTRY(rank, size) s->cma_weights[rank] = log((scalar)(size + 1) / (scalar)(2 * rank + 2));  // w'
  return CMA_TUNE;
}

INLINE int cma_start(Swarm *s) {
  EACH_ENTRY(d, DIM) {
    const scalar deviation = s->cma_sigma * width_of(s, d);
    s->cma_mean[d] = cma_unfold(s->search_x[d], s->low[d], s->high[d]);
    s->cma_deviation[d] = is_discrete(s, d) ? MAX(deviation, K(0.4)) : deviation;
    s->cma_sigma_path[d] = s->cma_path[d] = 0;
  }
#if CMA_FULL
  EACH_ENTRY(k, DIM * STRIDE) s->cma_correlation[k] = 0, s->cma_factor[k] = k % (STRIDE + 1) == 0;
#endif
  s->cma_generation = 0, s->cma_unfilled = 1;
  return cma_resize(s, s->cma_size);
}

// The learning rates, and the scales of the positive and the negative weights.
INLINE int cma_tune(Swarm *s) {
  scalar good = 0, good_squares = 0, bad = 0, bad_squares = 0;
  for (int rank = 0; rank < s->cma_size; rank++) {
    const scalar w = s->cma_weights[rank];
    if (w > 0) good += w, good_squares += w * w;
    else bad -= w, bad_squares += w * w;
  }
  const scalar n = DIM, mu = good * good / good_squares, bad_mu = bad * bad / bad_squares;
  const scalar haste = CMA_CORRELATES ? 1 : (n + 2) / 3;  // a diagonal has fewer entries to learn
  const scalar c1 = haste * 2 / ((n + K(1.3)) * (n + K(1.3)) + mu);
  const scalar cmu = fmin(1 - c1, haste * 2 * (mu + 1 / mu - K(1.75)) / ((n + 2) * (n + 2) + mu));
  const scalar negative = fmin(fmin(1 + c1 / cmu, 1 + 2 * bad_mu / (mu + 2)), (1 - c1 - cmu) / (n * cmu));
  s->cma_mu = mu, s->cma_c1 = c1, s->cma_cmu = cmu;
  s->cma_good = 1 / good, s->cma_bad = negative / bad, s->cma_kept = 1 - c1 - cmu * (1 - negative);
  s->cma_cc = (4 + mu / n) / (n + 4 + 2 * mu / n), s->cma_cs = (mu + 2) / (n + mu + 3);
  s->cma_damping = 1 + s->cma_cs + 2 * fmax(K(0), sqrt((mu - 1) / (n + 1)) - 1);
  s->cma_laziness = 1 + (int)(K(0.2) / (n * (c1 + cmu)));
  search_list(s, 0, s->cma_size);
  return READY;
}

// ---- A generation

// Of a row of DIM numbers, and zeros up to the stride.
INLINE scalar cma_squared_length(GLOBAL const scalar *row) {
  real squares = splat(0);
  for (int d = 0; d < DIM; d += WIDTH) squares += REGISTER_AT(row + d) * REGISTER_AT(row + d);
  return sum_of_lanes(squares);
}

// Give each sample its weight in the mean and in the covariance.
INLINE int cma_rank(Swarm *s) {
  cma_tighten(s);
  EACH_REGISTER(first, s->cma_size) {
    for (int k = first; !CMA_FULL && k < MIN(first + WIDTH, s->cma_size); k++)
      CMA_SQUARES(s)[k] = cma_squared_length(s->cma_y + k * STRIDE);
    const real w = READ_AT(s->cma_weights, cma_ranks(s, first)), squares = REGISTER_AT(CMA_SQUARES(s) + first);
    const real scale = pick(w > K(0), splat(s->cma_good), s->cma_bad * DIM / (squares + EPSILON));
    REGISTER_AT(CMA_MEAN_WEIGHTS(s) + first) = greater(w, splat(0)) * s->cma_good;
    REGISTER_AT(CMA_RANK_WEIGHTS(s) + first) = s->cma_cmu * w * scale;
  }
  return CMA_GATHER;
}

// The weighted sums of the samples, and the path p_sigma.
INLINE int cma_gather(Swarm *s) {
  const scalar cs = s->cma_cs, gain = sqrt(cs * (2 - cs) * s->cma_mu);
  EACH_REGISTER(first, DIM) {
    real mean_y = splat(0), mean_z = mean_y, variance = mean_y;
    for (int k = 0; k < s->cma_size; k++) {
      const real y = REGISTER_AT(s->cma_y + k * STRIDE + first);
      mean_y += CMA_MEAN_WEIGHTS(s)[k] * y, variance += CMA_RANK_WEIGHTS(s)[k] * y * y;
      mean_z += CMA_MEAN_WEIGHTS(s)[k] * REGISTER_AT(CMA_Z + k * STRIDE + first);
    }
    REGISTER_AT(s->cma_shift + first) = mean_y, REGISTER_AT(s->cma_rescale + first) = variance;
    REGISTER_AT(s->cma_sigma_path + first) = (1 - cs) * REGISTER_AT(s->cma_sigma_path + first) + gain * mean_z;
  }
  return CMA_ADAPT;
}

// Move the mean, the path p_c and the deviations. `cma_rescale` becomes what returns the new diagonal of C to 1.
INLINE int cma_adapt(Swarm *s) {
  const scalar n = DIM, cs = s->cma_cs, cc = s->cma_cc, length = sqrt(cma_squared_length(s->cma_sigma_path));
  const scalar expected = sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
  const scalar exponent = cs / s->cma_damping * (length / expected - 1), growth = exp(MIN(exponent, 1));
  s->cma_unfilled = s->cma_unfilled > EPSILON ? s->cma_unfilled * (1 - cs) * (1 - cs) : 0;
  const bool steady = length < (K(1.4) + 2 / (n + 1)) * expected * sqrt(1 - s->cma_unfilled);  // h_sigma
  const scalar gain = steady ? sqrt(cc * (2 - cc) * s->cma_mu) : 0;
  s->cma_decay = s->cma_kept + (steady ? 0 : s->cma_c1 * cc * (2 - cc));
  EACH_ENTRY(d, DIM) {
    const scalar shift = s->cma_shift[d], path = (1 - cc) * s->cma_path[d] + gain * shift;
    const scalar variance = s->cma_decay + s->cma_c1 * path * path + s->cma_rescale[d];
    const scalar scale = sqrt(MAX(variance, EPSILON));
    const scalar mean = s->cma_mean[d] + s->cma_deviation[d] * shift, deviation = s->cma_deviation[d] * scale * growth;
    const scalar least = cma_narrowest(s, d, mean), most = CMA_WIDEST * width_of(s, d);
    s->cma_mean[d] = mean, s->cma_deviation[d] = MIN(MAX(deviation, least), most);
    s->cma_path[d] = path / scale, s->cma_rescale[d] = 1 / scale;
  }
  s->cma_generation++;
  return CMA_CORRELATES ? CMA_CORRELATE : CMA_NOTE;
}

#if CMA_FULL
#define CMA_REGISTERS CEILING(DIM, WIDTH)
#define CMA_TILE MIN(MIN(WIDTH, 8), DIM)

// The rank-one and rank-mu updates, above the diagonal. On a CPU, a tile of rows shares each load of a sample.
INLINE int cma_correlate(Swarm *s) {
  EACH_ENTRY(item, CEILING(DIM, CMA_TILE) * CMA_REGISTERS) {
    const int top = item / CMA_REGISTERS * CMA_TILE, first = item % CMA_REGISTERS * WIDTH;
    if (first + WIDTH <= top + 1) continue;
    real sums[CMA_TILE];
    UNROLL for (int i = 0; i < CMA_TILE; i++) sums[i] = splat(0);
    for (int k = 0; k < s->cma_size; k++) {
      GLOBAL const scalar *y = s->cma_y + k * STRIDE;
      const real weighted = CMA_RANK_WEIGHTS(s)[k] * REGISTER_AT(y + first);
      UNROLL for (int i = 0; i < CMA_TILE; i++) sums[i] += y[top + i] * weighted;
    }
    UNROLL for (int i = 0, row = top; i < CMA_TILE; i++, row++) {
      if (row >= DIM) continue;
      GLOBAL scalar *entries = s->cma_correlation + row * STRIDE + first;
      real sum = (s->cma_decay * REGISTER_AT(entries) + sums[i]) * s->cma_rescale[row] * REGISTER_AT(s->cma_rescale + first);
      sum += s->cma_c1 * s->cma_path[row] * REGISTER_AT(s->cma_path + first);
      REGISTER_AT(entries) = pick(first + lane_numbers() > row, clamp_real(sum, splat(-1), splat(1)), splat(0));
    }
  }
  s->cma_row = 0;
  return s->cma_generation % s->cma_laziness ? CMA_NOTE : CMA_FACTOR;
}

// One row of the Cholesky factor. A little is added to the diagonal, against rounding.
INLINE int cma_factor(Swarm *s) {
  const int row = s->cma_row++;
  GLOBAL const scalar *column = s->cma_factor + row;
  scalar pivot = 1 + 4 * EPSILON;
  for (int k = 0; k < row; k++) pivot -= column[k * STRIDE] * column[k * STRIDE];
  const scalar root = sqrt(MAX(pivot, 4 * EPSILON)), inverse = pivot > 2 * EPSILON ? 1 / root : 0;
  EACH_REGISTER(first, DIM) {
    if (first + WIDTH <= row) continue;
    real sum = REGISTER_AT(s->cma_correlation + row * STRIDE + first);
    for (int k = 0; k < row; k++) sum -= column[k * STRIDE] * REGISTER_AT(s->cma_factor + k * STRIDE + first);
    const slot d = first + lane_numbers();
    const real entries = pick(d > row, clamp_real(sum * inverse, splat(-1), splat(1)), splat(0));
    REGISTER_AT(s->cma_factor + row * STRIDE + first) = pick(d == row, splat(root), entries);
  }
  return row + 1 < DIM ? CMA_FACTOR : CMA_NOTE;
}
#endif

INLINE int cma_note(Swarm *s) {
  const int leader = search_best_listed(s);
  const Score best = LISTED_SCORE(leader);
  search_list(s, 0, s->cma_size);
  if (s->cma_tightened || !search_note(s, best, best, 10 + 20 * DIM / s->cma_size)) return READY;
  EACH_ENTRY(d, DIM) {
    const real x = cma_fold(splat(s->cma_mean[d]), s->low[d], s->high[d]);
    s->search_x[d] = LANE_OF(x, 0);
  }
  return CMA_JUDGE;
}

// The largest deviation, in box widths, among those that could still shrink.
INLINE scalar cma_extent(const Swarm *s) {
  scalar extent = 0;
  for (int d = 0; d < DIM; d++) {
    const scalar least = cma_narrowest(s, d, s->cma_mean[d]), deviation = s->cma_deviation[d];
    if (deviation > K(1.5) * least && deviation > extent * width_of(s, d)) extent = deviation / width_of(s, d);
  }
  return extent;
}

INLINE int cma_pass(Swarm *s, int pass) {
  switch (pass) {
    case CMA_COLLECT: return search_list_is_done(s) ? CMA_RANK : READY;
    case CMA_START: return cma_start(s);
    case CMA_TUNE: return cma_tune(s);
    case CMA_RANK: return cma_rank(s);
    case CMA_GATHER: return cma_gather(s);
    case CMA_ADAPT: return cma_adapt(s);
#if CMA_FULL
    case CMA_CORRELATE: return cma_correlate(s);
    case CMA_FACTOR: return cma_factor(s);
#endif
    case CMA_NOTE: return cma_note(s);
    default: return (s->search_verdict = search_judge(s, cma_extent(s))) ? FINISHED : READY;
  }
}
