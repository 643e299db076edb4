// Sequential quadratic programming, as a solver with the interface of `solver.h`. Requires the state of `sqp_component`.
//
// It works on the constraint vector c(x) <= 0, in which an equality is the two edges of its band. An iteration takes the
// derivatives, solves a quadratic programme for the step p (`step.h`), and searches along it on an l1 merit function. The
// iterates approach a curved constraint from outside, so a descent ends by restoring feasibility to the last bit.
// Steps and derivatives are in box widths. Discrete variables stay as they are.
#include "../../restarts/agreement.h"
#include "../finite_differences.h"
#include "step.h"

enum {
  SQP_PASS_BEGIN_ITERATION = FIRST_SOLVER_PASS,
  SQP_PASS_DERIVATIVES,
  SQP_PASS_FIND_STEP,
  SQP_PASS_TAKE_REPORT,
  SQP_PASS_JUDGE_TRIAL,
  SQP_PASS_MOVE,
  SQP_PASS_END
};

#define SQP_ARMIJO K(0.01)            // the share of the predicted reduction that a step must achieve
#define SQP_MOST_TRIALS 8             // in one line search
#define SQP_MOST_RESTORATIONS 10      // steps
#define SQP_MOST_FUTILE_ITERATIONS 3  // in a row, with inconsistent constraints or without hope of reaching the prior
#define SQP_SHORT_STEP (DOUBLE ? K(1e-5) : K(3e-3))  // in box widths; a failure of a shorter step is put down to rounding
#define SQP_NOISE_WIDENING (DOUBLE ? 250 : 4)  // of central differences
#define SQP_MOST_ITERATIONS (100 + 6 * DIM)

// Exact derivatives come with each trial point. They take the place of forward differences, so central ones follow a failure.
#define SQP_IS_EXACT (DERIVATIVES_ON_REQUEST && !s->difference_is_central)

INLINE int sqp_try(Swarm *s, int trial) {
  s->sqp_trial = trial;
  s->sqp_is_differencing = 0;
  point_list_request(s, 0, 1);
  return PASS_READY;
}

INLINE int sqp_start(Swarm *s, bool is_near_minimum) {
  difference_start(s, !DOUBLE && !DERIVATIVES_ON_REQUEST);
  s->sqp_is_near_minimum = is_near_minimum;
  s->sqp_iterations = 0;
  s->sqp_futile_iterations = 0;
  s->sqp_restorations = 0;
  s->sqp_has_hessian = 0;
  s->sqp_has_step = 0;
  return sqp_try(s, SQP_TRIAL_START);
}

INLINE scalar sqp_trial_coordinate(const Swarm *s, int d) {
  if (s->sqp_trial == SQP_TRIAL_START) return s->restart_x[d];
  const scalar p = s->sqp_direction[d];
  const scalar step = s->sqp_alpha * (p + s->sqp_alpha * (s->sqp_corrected[d] - p));
  const scalar x = s->restart_x[d] + step * width_of(s, d);
  return x > s->high[d] ? s->high[d] : x > s->low[d] ? x : s->low[d];
}

INLINE void sqp_propose(Swarm *s) {
  EACH_DIM(j, d) OWN(s->x, j) = s->sqp_is_differencing ? difference_point(s, MY_LIST_INDEX, d) : splat(sqp_trial_coordinate(s, d));
}

INLINE void sqp_accept(Swarm *s) {
  if (!point_list_includes_me(s)) return;
  const mask usable = s->score.value < LARGEST;
  point_list_accept(s);
  for (int i = 0; i < SQP_ROWS; i++) PUT(&SQP_LISTED(i, s->point_list_done), OUTPUT_CONSTRAINT(i));
  PUT(&SQP_LISTED(SQP_OBJECTIVE, s->point_list_done), pick(usable, s->score.value, splat(NOT_A_NUMBER)));
  for (int d = 0; SQP_IS_EXACT && d < DIM; d++) {  // where the probes would be; each register overwrites the last one's spare lanes
    const real scale = variable_derivative(s, d, splat(sqp_trial_coordinate(s, d))) * width_of(s, d);
    for (int i = 0; i < SQP_ROWS; i++) PUT(&SQP_LISTED(i, 1 + d), scale * OUTPUT_JACOBIAN(i, d));
    PUT(&SQP_LISTED(SQP_OBJECTIVE, 1 + d), scale * s->job.sign * OUTPUT_GRADIENT(d));
  }
}

// End the descent, after a restoration if that could give a point worth having.
INLINE int sqp_end(Swarm *s, int verdict) {
  s->restart_verdict = verdict;
  const bool has_model = s->sqp_has_hessian && s->restart_best_value < LARGEST;
  const bool is_behind = s->restart_prior_violation == 0 && s->restart_best_value > s->restart_prior_value;
  const bool restores = has_model && s->restart_best_violation > 0 && (verdict == VERDICT_CONVERGED || !is_behind);
  if (!restores || s->sqp_restorations++ == SQP_MOST_RESTORATIONS) return SQP_PASS_END;
  s->sqp_trial = SQP_TRIAL_RESTORATION;
  return SQP_PASS_FIND_STEP;
}

INLINE int sqp_begin_iteration(Swarm *s, i64 allowance) {
  const bool is_spent = restart_evals(s) > allowance || s->sqp_iterations >= SQP_MOST_ITERATIONS;
  if (s->sqp_iterations && is_spent) return sqp_end(s, VERDICT_STAGNATED);
  if (SQP_IS_EXACT) return SQP_PASS_DERIVATIVES;
  s->sqp_is_differencing = 1;
  difference_request(s);
  return PASS_READY;
}

// The Jacobian, and y: the change in the gradient of the Lagrangian.
INLINE int sqp_take_derivatives(Swarm *s) {
  EACH_ENTRY(d, DIM) {
    scalar y = 0;
    for (int i = 0; i <= SQP_OBJECTIVE; i++) {
      const scalar one_way = SQP_LISTED(i, 1 + d) - s->sqp_values[i];
      const scalar other_way = SQP_LISTED(i, 1 + DIM + d) - s->sqp_values[i];
      const scalar found = SQP_IS_EXACT ? SQP_LISTED(i, 1 + d) : difference_parabola(s, d, one_way, other_way).slope;
      GLOBAL scalar *entry = MATRIX_ROW(s->sqp_jacobian, i) + d;
      const scalar unknown = s->job.sqp_margin > 0 && s->sqp_iterations ? *entry : 0;  // a probe was not evaluated
      const scalar derivative = IS_DISCRETE_VARIABLE(d) ? 0 : fabs(found) < INF ? found : unknown;
      y += (i == SQP_OBJECTIVE ? 1 : s->sqp_multipliers[i]) * (derivative - *entry);
      *entry = derivative;
    }
    s->sqp_y[d] = y;
  }
  s->sqp_trial = SQP_TRIAL_STEP;
  return SQP_PASS_FIND_STEP;
}

// No step helps. Central differences, a fresh B, and wider differences for noise each get a turn, unless the step was too
// short to matter.
INLINE int sqp_fail(Swarm *s, bool is_short) {
  const bool is_behind = merit_gap(make_score(s->restart_best_value, 0), restart_prior(s)) > s->restart_range;
  const bool had_hessian = s->sqp_has_step;
  if (is_short && (s->difference_is_central || SQP_IS_EXACT || is_behind || !s->job.sqp_refines)) return sqp_end(s, VERDICT_CONVERGED);
  const bool widens = s->difference_is_central && !had_hessian;
  if (widens && s->difference_step_scale > 1) return sqp_end(s, VERDICT_STAGNATED);
  if (widens) s->difference_step_scale = SQP_NOISE_WIDENING;
  s->difference_is_central = 1;
  s->sqp_has_hessian = is_short;
  s->sqp_has_step = 0;
  return SQP_PASS_BEGIN_ITERATION;
}

// Apply the termination rules to a new step, and begin its line search.
INLINE int sqp_begin_line_search(Swarm *s) {
  s->sqp_has_hessian = 1;
  s->sqp_iterations++;
  const bool is_flat = s->restart_best_violation == 0 && vector_largest(SQP_GRADIENT) == 0;  // or its digits are too few
  if (SQP_RELAXATION < 0 || is_flat) return sqp_fail(s, false);
  const scalar gain = fabs(SQP_SLOPE);
  const scalar gap = merit_gap(make_score(s->restart_best_value, 0), restart_prior(s));
  const bool is_consistent = SQP_RELAXATION == 1;
  s->restart_range = gain;
  if (is_consistent && gain <= rounding_near(s->restart_best_value)) return sqp_end(s, VERDICT_CONVERGED);
  if (is_consistent && SQP_LENGTH <= s->job.sqp_tol_x) {  // this last step needs no line search
    s->restart_verdict = VERDICT_CONVERGED;
    return sqp_try(s, SQP_TRIAL_RESTORATION);
  }
  const bool is_futile = is_consistent ? gain < s->job.restart_least_progress * gap : SQP_RELAXATION < K(0.1);
  s->sqp_futile_iterations = is_futile ? s->sqp_futile_iterations + 1 : 0;
  if (s->sqp_futile_iterations >= SQP_MOST_FUTILE_ITERATIONS) return sqp_end(s, VERDICT_TERMINATED_EARLY);
  s->sqp_trials = 0;
  return sqp_try(s, SQP_TRIAL_STEP);
}

INLINE int sqp_take_report(Swarm *s) {
  s->sqp_alpha = 1;
  if (s->sqp_trial == SQP_TRIAL_STEP) return sqp_begin_line_search(s);
  if (SQP_RELAXATION >= 0) return sqp_try(s, s->sqp_trial);
  if (s->sqp_trial == SQP_TRIAL_RESTORATION) return sqp_holds_bounds(s) ? sqp_end(s, s->restart_verdict) : SQP_PASS_END;
  s->sqp_alpha = K(0.3);  // there is no correction, so the search goes on along p
  return sqp_try(s, SQP_TRIAL_CORRECTED);
}

// Accept the trial point, correct the step for the curvature of the constraints, or shorten it.
INLINE int sqp_judge_trial(Swarm *s) {
  const bool is_usable = LISTED_SCORE(0).value < LARGEST;
  if (s->sqp_trial == SQP_TRIAL_START || s->sqp_trial == SQP_TRIAL_RESTORATION) return is_usable ? SQP_PASS_MOVE : SQP_PASS_END;
  scalar penalty_change = 0;
  for (int i = 0; i < SQP_ROWS; i++)
    if (s->sqp_penalties[i] > 0) penalty_change += s->sqp_penalties[i] * (MAX(SQP_LISTED(i, 0), 0) - MAX(s->sqp_values[i], 0));
  const scalar change = SQP_LISTED(SQP_OBJECTIVE, 0) - s->restart_best_value + penalty_change;
  const scalar predicted = s->sqp_alpha * SQP_SLOPE;
  if (change < 0 && change <= SQP_ARMIJO * predicted) return SQP_PASS_MOVE;
  const bool is_short = s->restart_range <= K(1e3) * rounding_near(s->restart_best_value) || SQP_LENGTH < SQP_SHORT_STEP;
  if (++s->sqp_trials >= (is_short ? 3 : SQP_MOST_TRIALS)) return sqp_fail(s, is_short);
  if (s->sqp_trials == 1 && is_usable && LISTED_SCORE(0).violation > 0 && SQP_RELAXATION == 1) {
    s->sqp_trial = SQP_TRIAL_CORRECTED;
    return SQP_PASS_FIND_STEP;
  }
  const scalar vertex = predicted / (2 * (predicted - change));  // of the parabola through what is known
  s->sqp_alpha *= vertex > K(0.1) ? MIN(vertex, K(0.5)) : K(0.1);
  return sqp_try(s, s->sqp_trial);
}

// Make the trial point the iterate.
INLINE int sqp_move(Swarm *s) {
  EACH_ENTRY(d, DIM) {
    const scalar x = sqp_trial_coordinate(s, d);
    s->sqp_s[d] = x == s->restart_x[d] ? 0 : (x - s->restart_x[d]) / width_of(s, d);
    s->restart_x[d] = x;
  }
  EACH_ENTRY(i, SQP_OBJECTIVE + 1) s->sqp_values[i] = SQP_LISTED(i, 0);
  if (s->sqp_trial == SQP_TRIAL_RESTORATION) s->restart_range += fabs(LISTED_SCORE(0).value - s->restart_best_value);
  restart_set_best(s, LISTED_SCORE(0));
  s->sqp_has_step = s->sqp_trial != SQP_TRIAL_START;
  return s->sqp_trial == SQP_TRIAL_RESTORATION ? sqp_end(s, s->restart_verdict) : SQP_PASS_BEGIN_ITERATION;
}

// `allowance` is the number of evaluations after which it starts no new iteration.
NOINLINE_ON_CPU int sqp_pass(Swarm *s, int pass, i64 allowance) {
  switch (pass) {
    case PASS_RESUME:
      if (!point_list_advance(s)) return PASS_READY;
      return s->sqp_is_differencing ? SQP_PASS_DERIVATIVES : SQP_PASS_JUDGE_TRIAL;
    case SQP_PASS_DERIVATIVES: return sqp_take_derivatives(s);
    case SQP_PASS_FIND_STEP:
      if (MY_THREAD == 0) sqp_find_step(s);
      return SQP_PASS_TAKE_REPORT;
    case SQP_PASS_TAKE_REPORT: return sqp_take_report(s);
    case SQP_PASS_JUDGE_TRIAL: return sqp_judge_trial(s);
    case SQP_PASS_MOVE: return sqp_move(s);
    case SQP_PASS_END: {  // the tolerance of an agreement is in values, so it means nothing at an infeasible point
      const bool has_failed = s->restart_verdict == VERDICT_NONE || (s->restart_verdict == VERDICT_CONVERGED && s->restart_best_violation > 0);
      return restart_finish(s, has_failed ? VERDICT_TERMINATED_EARLY : s->restart_verdict);
    }
    default: return sqp_begin_iteration(s, allowance);
  }
}
