// The steps of SQP: the quasi-Newton model, and its quadratic programmes. One thread does it all, and leaves a report for
// the others. Requires the state of `sqp_component`. Symbols are those of Nocedal and Wright, chapter 18.
#include "../../restarts/restart.h"
#include "qp.h"

// The objective is kept as one more row after the constraints, with a multiplier of 1.
#define SQP_OBJECTIVE SQP_ROWS
#define SQP_GRADIENT MATRIX_ROW(s->sqp_jacobian, SQP_OBJECTIVE)
#define SQP_LISTED(i, k) s->sqp_listed[(i) * SQP_LIST_CAPACITY + (k)]  // row i at point k of the list

// What a trial point is for.
enum {
  SQP_TRIAL_START,
  SQP_TRIAL_STEP,        // the line search, along p
  SQP_TRIAL_CORRECTED,   // the same along an arc, after a second-order correction
  SQP_TRIAL_RESTORATION  // the shortest way into the feasible set, at the end
};

// The entries of `sqp_report`.
#define SQP_RELAXATION s->sqp_report[0]  // the share of each violation that the step removes; negative if there is no step
#define SQP_SLOPE s->sqp_report[1]       // the merit function's derivative along p
#define SQP_LENGTH s->sqp_report[2]      // the largest entry of the step, in box widths

#define SQP_FIRST_STEP K(0.5)           // in box widths, of the first step along the gradient
#define SQP_NEAR_STEP K(0.01)           // the same, from a good point
#define SQP_LEAST_FIRST_SCALING K(0.2)  // of B, before its first update
#define SQP_LEAST_SCALING K(0.5)        // and before later ones
#define SQP_DAMPING K(0.2)              // Powell's: an update leaves at least this share of the curvature along s
#define SQP_PENALTY_MARGIN K(1.2)       // of a constraint's penalty over its multiplier
#define SQP_MARGIN_IN_BAND K(2e-7)      // the most that steps keep inside, where the two edges of an equality must leave room
#define SQP_RELAXATIONS 5               // tries: inconsistent constraints are relaxed to 1/3, 1/9 and so on, and last to 0

INLINE void sqp_reset_hessian(Swarm *s) {
  const scalar curvature = vector_largest(SQP_GRADIENT) / (s->sqp_is_near_minimum ? SQP_NEAR_STEP : SQP_FIRST_STEP);
  for (int i = 0; i < DIM; i++) {
    vector_clear(MATRIX_ROW(s->sqp_hessian, i));
    MATRIX_ROW(s->sqp_hessian, i)[i] = curvature > 8 / LARGEST && curvature < INF ? curvature : 1;
  }
}

// The damped BFGS update, procedure 18.2. It overwrites y with r. BFGS is slow to correct a B that is too large, so such a
// B is scaled down first, as in Oren and Luenberger's self-scaling.
INLINE void sqp_update_hessian(Swarm *s) {
  GLOBAL scalar *b_s = s->qp_z;
  vector_clear(b_s);
  for (int i = 0; i < DIM; i++) vector_add(b_s, s->sqp_s[i], MATRIX_ROW(s->sqp_hessian, i));
  const scalar s_y = vector_dot(s->sqp_s, s->sqp_y);
  const scalar ratio = s_y / vector_dot(s->sqp_s, b_s);
  if (ratio < 1) {
    const scalar tau = MAX(ratio, s->sqp_iterations == 1 ? SQP_LEAST_FIRST_SCALING : SQP_LEAST_SCALING);
    for (int i = 0; i < DIM; i++) vector_scale(MATRIX_ROW(s->sqp_hessian, i), tau);
    vector_scale(b_s, tau);
  }
  const scalar s_b_s = vector_dot(s->sqp_s, b_s);
  const scalar theta = s_y >= SQP_DAMPING * s_b_s ? 1 : (1 - SQP_DAMPING) * s_b_s / (s_b_s - s_y);
  const scalar s_r = theta * s_y + (1 - theta) * s_b_s;
  if (!(s_b_s > 8 / LARGEST && s_r < INF)) return;
  for (int i = 0; i < DIM; i++) s->sqp_y[i] = theta * s->sqp_y[i] + (1 - theta) * b_s[i];
  for (int i = 0; i < DIM; i++) {
    vector_add(MATRIX_ROW(s->sqp_hessian, i), s->sqp_y[i] / s_r, s->sqp_y);
    vector_add(MATRIX_ROW(s->sqp_hessian, i), -b_s[i] / s_b_s, b_s);
  }
}

// Bring B and its factor up to date with new derivatives. A B that rounding has spoilt starts afresh.
INLINE void sqp_update_model(Swarm *s) {
  for (int i = 0; i < SQP_ROWS; i++) {
    GLOBAL const scalar *a = MATRIX_ROW(s->sqp_jacobian, i);
    s->sqp_norms[i] = fabs(s->sqp_values[i]) < LARGEST ? sqrt(vector_dot(a, a)) : 0;
  }
  if (s->sqp_has_step) sqp_update_hessian(s);
  for (int attempt = !s->sqp_has_hessian; attempt < 2; attempt++) {
    if (attempt) sqp_reset_hessian(s);
    if (qp_factorise(s)) break;
  }
}

// The first steps of a restoration leave a variable that is on a bound exactly there.
INLINE bool sqp_holds_bounds(const Swarm *s) { return s->sqp_trial == SQP_TRIAL_RESTORATION && s->sqp_restorations <= 3; }

// How far rounding can move constraint i.
INLINE scalar sqp_rounding(const Swarm *s, int i) {
  scalar size = 0;
  for (int d = 0; d < DIM; d++)
    if (width_of(s, d) > 0) size += fabs(MATRIX_ROW(s->sqp_jacobian, i)[d] * s->restart_x[d]) / width_of(s, d);
  return EPSILON * size;
}

// The value that the linearisation of constraint i starts from.
INLINE scalar sqp_offset(const Swarm *s, int i, scalar relaxation) {
  const scalar c = s->sqp_values[i];
  if (s->sqp_trial == SQP_TRIAL_RESTORATION) {  // aim inside, by more each time
    const scalar margin = s->sqp_restorations * s->sqp_restorations * (sqp_rounding(s, i) + K(0.01) * MAX(c, 0));
    return c + margin;
  }
  const scalar aimed = c + MIN(s->job.sqp_margin * s->sqp_norms[i], s->job.cma_has_equalities ? SQP_MARGIN_IN_BAND : LARGEST);
  const scalar relaxed = aimed > 0 ? relaxation * aimed : aimed;
  if (s->sqp_trial == SQP_TRIAL_STEP) return relaxed;
  return relaxed + (SQP_LISTED(i, 0) - c - qp_along_normal(s, i, s->sqp_direction));  // what the full step met beyond it
}

// Powell's penalties, one for each constraint, so that their scales do not matter. Also the slope that they give.
INLINE void sqp_update_penalties(Swarm *s) {
  scalar slope = vector_dot(SQP_GRADIENT, s->sqp_direction);
  for (int i = 0; i < SQP_ROWS; i++) {
    const scalar least = SQP_PENALTY_MARGIN * s->qp_multipliers[i];
    const scalar mean = s->sqp_iterations ? (s->sqp_penalties[i] + least) / 2 : 0;
    s->sqp_multipliers[i] = s->qp_multipliers[i];
    s->sqp_penalties[i] = MAX(least, mean);
    if (s->sqp_norms[i] > 0 && s->sqp_values[i] > 0) slope -= SQP_RELAXATION * s->sqp_penalties[i] * s->sqp_values[i];
  }
  SQP_SLOPE = slope;
}

// Find the step for the trial of the kind `sqp_trial`, and report on it. A trial is at alpha p + alpha^2 (corrected - p).
NOINLINE_ON_CPU void sqp_find_step(Swarm *s) {
  const bool is_new = s->sqp_trial == SQP_TRIAL_STEP;
  if (is_new) sqp_update_model(s);
  for (int d = 0; d < DIM; d++) {
    const scalar x = s->restart_x[d];
    const bool is_held = s->low[d] == s->high[d] || (sqp_holds_bounds(s) && (x == s->low[d] || x == s->high[d]));
    s->qp_offsets[SQP_ROWS + d] = is_held ? 0 : (x - s->high[d]) / width_of(s, d);
    s->qp_offsets[SQP_ROWS + DIM + d] = is_held ? 0 : (s->low[d] - x) / width_of(s, d);
  }
  scalar relaxation = s->sqp_trial == SQP_TRIAL_CORRECTED ? SQP_RELAXATION : 1;
  for (int left = is_new ? SQP_RELAXATIONS : 1; relaxation >= 0; relaxation = --left > 1 ? relaxation / 3 : left - 1) {
    for (int i = 0; i < SQP_ROWS; i++)
      if (s->sqp_norms[i] > 0) s->qp_offsets[i] = sqp_offset(s, i, relaxation);
    if (qp_solve(s, s->sqp_trial != SQP_TRIAL_RESTORATION, SQP_GRADIENT, s->sqp_corrected)) break;
  }
  for (int d = 0; d < DIM; d++) {
    scalar p = s->sqp_corrected[d];  // a variable at an active bound must land on it exactly
    if (s->qp_multipliers[SQP_ROWS + d] > 0) p = -s->qp_offsets[SQP_ROWS + d] * (1 + 4 * EPSILON);
    if (s->qp_multipliers[SQP_ROWS + DIM + d] > 0) p = s->qp_offsets[SQP_ROWS + DIM + d] * (1 + 4 * EPSILON);
    const bool is_still = IS_DISCRETE_VARIABLE(d) || s->qp_offsets[SQP_ROWS + d] + s->qp_offsets[SQP_ROWS + DIM + d] == 0;
    s->sqp_corrected[d] = relaxation < 0 ? s->sqp_direction[d] : is_still ? 0 : p;
    if (s->sqp_trial != SQP_TRIAL_CORRECTED) s->sqp_direction[d] = s->sqp_corrected[d];
  }
  SQP_RELAXATION = relaxation;
  SQP_LENGTH = vector_largest(s->sqp_corrected);
  if (is_new && relaxation >= 0) sqp_update_penalties(s);
}
