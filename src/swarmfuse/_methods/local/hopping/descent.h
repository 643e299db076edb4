// One bounded L-BFGS descent in each of the wanted particles, on the exact gradient. It runs in `accept`, on
// the threads of each team that can join as one `Worker`. Requires the state of `hopping_component`. Symbols are Nocedal and Wright's, in box widths.
//
// The lanes keep step: each evaluates one trial point, and writes a pair (s, y) to the same place in its ring. A lane
// whose trial was no better gives that pair no weight, and shortens its next step.
#include "../../restarts/restart.h"

// A particle's vectors, and its numbers. All are interleaved by particle, in bulk memory.
enum { VECTOR_X, VECTOR_G, VECTOR_TRIAL, VECTOR_BASE, VECTOR_S, VECTOR_Y = VECTOR_S + DESCENT_M };
enum {
  DESCENT_VALUE,           // f at the iterate x
  DESCENT_PREDICTED,       // g's for the trial step
  DESCENT_LONGEST_STEP,    // the limit on the next step's largest entry
  DESCENT_GAMMA,           // H_0
  DESCENT_ITERATIONS,      // the points evaluated; 0 when the next is a new start
  DESCENT_FIRST_GRADIENT,  // the largest entry of g at the start
  DESCENT_WINDOW_VALUE,    // f when this window of iterations began
  DESCENT_END,             // a DESCENT_ENDED_ constant, in the step in which it ends
  DESCENT_UNCERTAINTY,     // then also how far f may be above the minimum
  DESCENT_RHO,
  DESCENT_NUMBERS = DESCENT_RHO + DESCENT_M
};
enum {
  DESCENT_GOES_ON,
  DESCENT_ENDED_EARLY,      // it was too slow to catch up with the prior, or had no usable start
  DESCENT_ENDED_STUCK,      // at a kink, on a plateau, or where the gradient is wrong
  DESCENT_ENDED_STATIONARY  // the gradient has vanished, apart from what pushes against a bound
};

// The threads that share a descent's coordinates. Each repeats the rest of its work, and the first stores its numbers.
#define DESCENT_MEMBERS (WARP > 1 ? TEAM : 1)
#define DESCENT_WORKER joined_workers(worker_of_group(s), DESCENT_MEMBERS)
#define DESCENT_SHARE CEILING(DIM, DESCENT_MEMBERS)
#define MY_PART(q, d) q[(d) / DESCENT_MEMBERS]

// The vectors of one register or warp lie together, so that its sweeps use all of each cache line.
#define VECTOR_BLOCK (IS_CPU ? WIDTH : DESCENT_MEMBERS >= 4 ? 1 : HOPPING_STRIDE)
#define VECTOR_BLOCK_AT(particle) ((particle) / VECTOR_BLOCK * VECTOR_BLOCK * (VECTOR_Y + DESCENT_M) * DIM)
#define VECTOR_OF(vector, d, particle) \
  (s->hopping_vectors + VECTOR_BLOCK_AT(particle) + (particle) % VECTOR_BLOCK)[((vector) * DIM + (d)) * VECTOR_BLOCK]
#define NUMBER_OF(number, particle) s->hopping_numbers[(number) * HOPPING_STRIDE + (particle)]
#define MY_VECTOR(vector, d) REGISTER_AT(&VECTOR_OF(vector, d, s->me))
#define MY_NUMBER_FOR(number) REGISTER_AT(&NUMBER_OF(number, s->me))
#if IS_CPU
#define EACH_COORDINATE(d) for (int d = 0; d < DIM; d++)
#else
#define EACH_COORDINATE(d) UNROLL_LOADS for (int d = MEMBER % DESCENT_MEMBERS; d < DIM; d += DESCENT_MEMBERS)
#endif

#define DESCENT_FIRST_STEP K(0.02)  // in box widths, when nothing is known of the second derivatives
#define DESCENT_STEP_LIMIT K(0.25)  // in box widths, along any coordinate
#define DESCENT_GROWTH K(3)         // of the step's limit after a success, and of H_0 where the curvature is negative
#define DESCENT_WINDOW 8            // iterations over which progress is judged
#define DESCENT_MOST_ITERATIONS (1000 + 30 * DIM)
#define DESCENT_STATIONARY (DOUBLE ? K(1e-4) : K(1e-2))  // the share of the first gradient that may be left

// Whether a bound keeps coordinate d from moving down the gradient.
INLINE mask descent_is_held(const Swarm *s, int d, real x, real g) {
  return ((x <= s->low[d]) & (g >= K(0))) | ((x >= s->high[d]) & (g <= K(0)));
}

// What one trial showed.
typedef struct {
  real s_y, y_y;
  real step;      // the largest entry of s
  real gradient;  // the largest entry of the projected gradient at the new iterate
} DescentTrial;

// Keep the pair, move the lanes that have `accepted`, and set q to minus the projected gradient.
INLINE DescentTrial descent_take_trial(Swarm *s, int newest, mask accepted, real *q) {
  DescentTrial trial = {splat(0), splat(0), splat(0), splat(0)};
  EACH_COORDINATE(d) {
    const scalar width = width_of(s, d);
    const real trial_x = MY_VECTOR(VECTOR_TRIAL, d);
    const real old_x = MY_VECTOR(VECTOR_X, d);
    const real old_g = MY_VECTOR(VECTOR_G, d);
    const real found = OUTPUT_GRADIENT(d) * (s->job.sign * width) * variable_derivative(s, d, trial_x);
    const real x = pick(accepted, trial_x, old_x);
    const real g = pick(accepted, pick(sf_abs(found) < LARGEST / 4, found, splat(0)), old_g);
    const mask is_held = descent_is_held(s, d, x, g);
    const real step = (trial_x - old_x) * s->hopping_inverse_widths[d];
    const real y = pick(is_held, splat(0), g - old_g);
    MY_PART(q, d) = pick(is_held, splat(0), -g);
    trial.s_y += step * y;
    trial.y_y += y * y;
    trial.step = greater(sf_abs(step), trial.step);
    trial.gradient = greater(sf_abs(MY_PART(q, d)), trial.gradient);
    MY_VECTOR(VECTOR_X, d) = x;
    MY_VECTOR(VECTOR_G, d) = g;
    MY_VECTOR(VECTOR_S + newest, d) = step;
    MY_VECTOR(VECTOR_Y + newest, d) = y;
  }
  trial.s_y = worker_sum(DESCENT_WORKER, trial.s_y);
  trial.y_y = worker_sum(DESCENT_WORKER, trial.y_y);
  trial.step = worker_max(DESCENT_WORKER, trial.step);
  trial.gradient = worker_max(DESCENT_WORKER, trial.gradient);
  return trial;
}

// q = H q by the two-loop recursion, algorithm 7.4. Each sweep finishes with one pair and begins with the next.
INLINE void descent_two_loop(Swarm *s, int newest, real *q) {
  real alpha[DESCENT_M];
  real weight = splat(0);
  int added = VECTOR_Y + newest;
  for (int k = 0; k <= 2 * DESCENT_M; k++) {
    const bool back = k < DESCENT_M;
    const int i = (back ? newest + DESCENT_M - k : newest + 1 + k) % DESCENT_M;
    const real rho = MY_NUMBER_FOR(DESCENT_RHO + i);
    if (k != DESCENT_M && k != 2 * DESCENT_M && !any_lane(rho > K(0))) continue;
    const real scale = k == DESCENT_M ? MY_NUMBER_FOR(DESCENT_GAMMA) : splat(1);
    const int dotted = (back ? VECTOR_S : VECTOR_Y) + i;
    real dot = splat(0);
    EACH_COORDINATE(d) {
      MY_PART(q, d) = scale * (MY_PART(q, d) + weight * MY_VECTOR(added, d));
      dot += MY_PART(q, d) * MY_VECTOR(dotted, d);
    }
    dot = worker_sum(DESCENT_WORKER, dot);
    if (back) alpha[i] = pick(rho > K(0), rho * dot, splat(0));
    weight = back ? -alpha[i] : pick(rho > K(0), alpha[i] - rho * dot, splat(0));
    added = (back ? VECTOR_Y : VECTOR_S) + i;
  }
}

// Set the trial point, along q and projected on the box, and its prediction. Returns the largest entry of the step.
INLINE real descent_plan_trial(Swarm *s, real *q) {
  real largest = splat(0);
  EACH_COORDINATE(d) {
    const mask is_held = descent_is_held(s, d, MY_VECTOR(VECTOR_X, d), MY_VECTOR(VECTOR_G, d));
    MY_PART(q, d) = pick(NOT(is_held) & (sf_abs(MY_PART(q, d)) < INF), MY_PART(q, d), splat(0));
    largest = greater(sf_abs(MY_PART(q, d)), largest);
  }
  largest = worker_max(DESCENT_WORKER, largest);
  const real length = lesser(MY_NUMBER_FOR(DESCENT_LONGEST_STEP) / largest, splat(1));
  real predicted = splat(0);
  EACH_COORDINATE(d) {
    const real x = MY_VECTOR(VECTOR_X, d);
    const real to = clamp_real(x + length * MY_PART(q, d) * width_of(s, d), splat(s->low[d]), splat(s->high[d]));
    predicted += MY_VECTOR(VECTOR_G, d) * ((to - x) * s->hopping_inverse_widths[d]);
    MY_VECTOR(VECTOR_TRIAL, d) = to;
  }
  predicted = worker_sum(DESCENT_WORKER, predicted);
  if (MEMBER == 0) MY_NUMBER_FOR(DESCENT_PREDICTED) = predicted;
  return length * largest;
}

// Weigh the newest pair, and set H_0 and the limit on the next step. A rejected step shrinks to the vertex of a parabola.
INLINE void descent_update_model(Swarm *s, int newest, DescentTrial trial, mask starting, mask accepted, real change) {
  const real gamma = trial.s_y / trial.y_y;
  const mask is_usable = NOT(starting) & (gamma > K(0)) & (gamma < INF) & (K(1) / trial.s_y < INF);
  const real old_gamma = MY_NUMBER_FOR(DESCENT_GAMMA);
  const real new_gamma = pick(is_usable, gamma, pick(accepted, DESCENT_GROWTH * old_gamma, old_gamma));
  const real predicted = MY_NUMBER_FOR(DESCENT_PREDICTED);
  const real vertex = clamp_real(predicted / (K(2) * (predicted - change)), splat(K(0.1)), splat(K(0.5)));
  const real grown = lesser(DESCENT_GROWTH * MY_NUMBER_FOR(DESCENT_LONGEST_STEP), splat(DESCENT_STEP_LIMIT));
  if (any_lane(starting))
    for (int i = 0; i < DESCENT_M; i++) MY_NUMBER_FOR(DESCENT_RHO + i) = pick(starting, splat(0), MY_NUMBER_FOR(DESCENT_RHO + i));
  MY_NUMBER_FOR(DESCENT_RHO + newest) = pick(is_usable, K(1) / trial.s_y, splat(0));
  MY_NUMBER_FOR(DESCENT_GAMMA) = lesser(pick(starting, DESCENT_FIRST_STEP / trial.gradient, new_gamma), splat(LARGEST));
  MY_NUMBER_FOR(DESCENT_LONGEST_STEP) = pick(starting, splat(DESCENT_STEP_LIMIT), pick(accepted, grown, vertex * trial.step));
  MY_NUMBER_FOR(DESCENT_FIRST_GRADIENT) = pick(starting, trial.gradient, MY_NUMBER_FOR(DESCENT_FIRST_GRADIENT));
}

// Set DESCENT_END. Nothing here changes when the objective is shifted or scaled.
INLINE void descent_judge(Swarm *s, mask starting, real gradient, real step, real least_progress) {
  const real value = MY_NUMBER_FOR(DESCENT_VALUE);
  const real iterations = MY_NUMBER_FOR(DESCENT_ITERATIONS) + K(1);
  const real gain = sf_abs(MY_NUMBER_FOR(DESCENT_PREDICTED));
  const mask has_converged = (gain <= (DOUBLE ? 4 : 1) * EPSILON * sf_abs(value)) | (step <= s->job.restart_tol_x);
  const mask is_stationary = gradient < DESCENT_STATIONARY * MY_NUMBER_FOR(DESCENT_FIRST_GRADIENT);
  const mask ends_window = iterations == DESCENT_WINDOW * sf_floor(iterations / DESCENT_WINDOW);
  const real progress = MY_NUMBER_FOR(DESCENT_WINDOW_VALUE) - value;
  const mask is_hopeless = (ends_window & (progress < least_progress * (value - s->restart_prior_value))) | NOT(value < LARGEST);
  const mask is_over = (has_converged | (iterations >= DESCENT_MOST_ITERATIONS)) & (value < LARGEST);
  const real last = pick(has_converged & is_stationary, splat(DESCENT_ENDED_STATIONARY), splat(DESCENT_ENDED_STUCK));
  MY_NUMBER_FOR(DESCENT_END) = pick(is_over, last, pick(is_hopeless, splat(DESCENT_ENDED_EARLY), splat(DESCENT_GOES_ON)));
  MY_NUMBER_FOR(DESCENT_UNCERTAINTY) = pick(has_converged, gain, progress);
  MY_NUMBER_FOR(DESCENT_WINDOW_VALUE) = pick(starting | ends_window, value, MY_NUMBER_FOR(DESCENT_WINDOW_VALUE));
  MY_NUMBER_FOR(DESCENT_ITERATIONS) = pick(is_over | is_hopeless, splat(0), iterations);
}

// Take the trial point if it is better or a new start, and plan the next. A descent ends early if it closes less than the
// share `least_progress` of its gap to the prior in a window.
INLINE void descent_accept(Swarm *s, real least_progress) {
  SCRATCH(real, q, DESCENT_SHARE);
  const int newest = s->hopping_newest;
  const mask starting = MY_NUMBER_FOR(DESCENT_ITERATIONS) == K(0);
  const real change = s->score.value - MY_NUMBER_FOR(DESCENT_VALUE);
  const mask accepted = starting | (change < K(0));
  const DescentTrial trial = descent_take_trial(s, newest, accepted, q);
  WORKER_SYNC(DESCENT_WORKER);
  if (MEMBER == 0) {
    MY_NUMBER_FOR(DESCENT_VALUE) = pick(accepted, s->score.value, MY_NUMBER_FOR(DESCENT_VALUE));
    descent_update_model(s, newest, trial, starting, accepted, change);
  }
  WORKER_SYNC(DESCENT_WORKER);
  descent_two_loop(s, newest, q);
  const real step = descent_plan_trial(s, q);
  if (MEMBER == 0) descent_judge(s, starting, trial.gradient, step, least_progress);
  WORKER_SYNC(DESCENT_WORKER);
}
