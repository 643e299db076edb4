// One bounded Levenberg-Marquardt descent in each particle. The functions are named as in `solver.h`, but all run in
// particle phases. Requires the state of `levenberg_component`, and a scheme with `derivatives`.
//
// Near the iterate the loss is modelled as F + 2 g'h + h'A h, where A is the Gauss-Newton matrix. Symbols are Nielsen's.
// Every thread of a team holds the whole state and repeats the algebra; only the objective's loop is shared.
#include "linalg.h"
#include "numeric.h"

#define GRADIENT(d) OWN(s->levenberg_derivatives, d)
#define GAUSS_NEWTON(i, k) OWN(s->levenberg_derivatives, DIM + ((i) < (k) ? LOWER(k, i) : LOWER(i, k)))

#define LEVENBERG_TOLERANCE (DOUBLE ? K(1e-13) : K(2e-7))  // a descent has converged when it can gain only this share of F
#define LEVENBERG_FIRST_MU K(0.03)
#define LEVENBERG_FIRST_NU 3
#define LEVENBERG_LEAST_MU_FACTOR K(0.1)    // after an accepted step
#define LEVENBERG_MOST_MU_FACTOR 2
#define LEVENBERG_BOX_DAMPING K(0.3)        // keeps a variable that hardly matters yet from flying across the box
#define LEVENBERG_INTERIOR_STEPS K(6)       // the first steps, which stop short of the bounds
#define LEVENBERG_INTERIOR_MARGIN K(0.4)    // by this share of the distance
#define LEVENBERG_ACTIVE_SET_SOLVES 3       // the most for one step
#define LEVENBERG_LEAST_INFLUENCE K(1e-3)   // of a variable across its box, as a share of F, for it to be determined

// The `chosen` particles begin a new descent. Their start points must be in `levenberg_trial_x` before they next propose.
INLINE void levenberg_start(Swarm *s, mask chosen) {
  MINE(s->levenberg_iterations) = pick(chosen, splat(0), MINE(s->levenberg_iterations));
}

INLINE mask levenberg_is_starting(const Swarm *s) { return MINE(s->levenberg_iterations) == 0; }

INLINE void levenberg_propose(Swarm *s) {
  EACH_DIM(j, d) EACH_VARIABLE(k) if (k == d) OWN(s->x, j) = OWN(s->levenberg_trial_x, k);  // constant indices keep registers
}

// Make the trial point the iterate. A variable whose derivatives are not finite there sits out the next step.
INLINE void levenberg_move(Swarm *s, mask accepted) {
  real scale[DIM];
  mask finite[DIM];
  EACH_VARIABLE(i) {
    scale[i] = variable_derivative(s, i, OWN(s->levenberg_trial_x, i));
    const real g = OUTPUT_GRADIENT(i) * scale[i];
    finite[i] = sf_abs(g) + OUTPUT_GAUSS_NEWTON(i, i) * scale[i] * scale[i] < INF;
    OWN(s->levenberg_x, i) = pick(accepted, OWN(s->levenberg_trial_x, i), OWN(s->levenberg_x, i));
    GRADIENT(i) = pick(accepted, pick(finite[i], g, splat(0)), GRADIENT(i));
    EACH_BELOW(k, i + 1) {
      const real entry = OUTPUT_GAUSS_NEWTON(i, k) * scale[i] * scale[k];
      GAUSS_NEWTON(i, k) = pick(accepted, pick(finite[i] & finite[k], entry, splat(0)), GAUSS_NEWTON(i, k));
    }
  }
  SET_OWN_SCORE(s->levenberg_loss, pick_scores(accepted, s->score, OWN_SCORE(s->levenberg_loss)));
}

// Nielsen's rule, by the gain ratio rho: the actual reduction over the predicted one.
INLINE void levenberg_update_damping(Swarm *s, mask starting, mask accepted) {
  const real t = K(2) * (MINE(s->levenberg_loss) - s->score.value) / MINE(s->levenberg_predicted_reduction) - K(1);  // 2 rho - 1
  const real factor = clamp_real(K(1) - t * t * t, splat(LEVENBERG_LEAST_MU_FACTOR), splat(LEVENBERG_MOST_MU_FACTOR));
  const real mu = MINE(s->levenberg_mu) * pick(accepted, factor, MINE(s->levenberg_nu));
  MINE(s->levenberg_mu) = pick(starting, splat(LEVENBERG_FIRST_MU), greater(mu, splat(EPSILON)));
  MINE(s->levenberg_nu) = pick(accepted, splat(LEVENBERG_FIRST_NU), K(2) * MINE(s->levenberg_nu));
}

// Set the trial point and its predicted reduction. A variable that reaches a bound joins the active set, and stays there
// while the others are solved for again.
INLINE void levenberg_plan_trial(Swarm *s) {
  real damping[DIM], low[DIM], high[DIM], h[DIM];
  real correction[DIM];  // the right-hand side, and then the solution
  mask active[DIM];
  // Early steps stop short of the bounds: an amplitude of exactly 0 would hide every other parameter of its term.
  const real margin = pick(MINE(s->levenberg_iterations) <= LEVENBERG_INTERIOR_STEPS, splat(LEVENBERG_INTERIOR_MARGIN), splat(0));
  EACH_VARIABLE(d) {
    const real x = OWN(s->levenberg_x, d);
    const scalar width = s->high[d] - s->low[d];
    low[d] = s->low[d] + margin * (x - s->low[d]);
    high[d] = s->high[d] - margin * (s->high[d] - x);
    damping[d] = MINE(s->levenberg_mu) * (GAUSS_NEWTON(d, d) + MINE(s->levenberg_loss) * (LEVENBERG_BOX_DAMPING / width / width));
    active[d] = ((x <= low[d]) & (GRADIENT(d) >= 0)) | ((x >= high[d]) & (GRADIENT(d) <= 0));
    OWN(s->levenberg_trial_x, d) = x;
    correction[d] = -GRADIENT(d);
    damping[d] = pick(active[d], splat(0), damping[d]);
  }
  for (int solve = 0; solve < LEVENBERG_ACTIVE_SET_SOLVES; solve++) {
    mask blocked = splat_mask(false);
    ldl_solve(&GAUSS_NEWTON(0, 0), damping, active, correction);
    EACH_VARIABLE(d) {
      const real unbounded = OWN(s->levenberg_trial_x, d) + correction[d];
      const mask outside = (unbounded < low[d]) | (unbounded > high[d]);
      OWN(s->levenberg_trial_x, d) = pick(unbounded == unbounded, clamp_real(unbounded, low[d], high[d]), OWN(s->levenberg_x, d));
      h[d] = OWN(s->levenberg_trial_x, d) - OWN(s->levenberg_x, d);
      active[d] |= outside;
      blocked |= outside;
    }
    MINE(s->levenberg_predicted_reduction) = splat(0);
    EACH_VARIABLE(i) {
      real model_gradient = GRADIENT(i);  // g + A h
      EACH_VARIABLE(k) model_gradient += GAUSS_NEWTON(i, k) * h[k];
      MINE(s->levenberg_predicted_reduction) -= (GRADIENT(i) + model_gradient) * h[i];
      correction[i] = pick(blocked, -model_gradient - damping[i] * h[i], splat(0));
    }
    if (!any_lane(blocked)) break;
  }
}

// Take the trial point if it is better or a new start, and plan the next.
INLINE void levenberg_accept(Swarm *s) {
  const mask starting = levenberg_is_starting(s);
  const mask accepted = starting | better(s->score, OWN_SCORE(s->levenberg_loss));
  levenberg_update_damping(s, starting, accepted);
  MINE(s->levenberg_iterations) += K(1);
  levenberg_move(s, accepted);
  levenberg_plan_trial(s);
}

// How much the loss changes when the variables are rounded. Differences below it mean nothing.
INLINE real levenberg_rounding_noise(Swarm *s) {
  real square = splat(0);
  EACH_VARIABLE(d) {
    const real error = EPSILON * OWN(s->levenberg_x, d);
    square += GAUSS_NEWTON(d, d) * error * error;
  }
  return square + sf_sqrt(square) * sf_sqrt(sf_abs(MINE(s->levenberg_loss)));
}

// Whether every free variable matters at the iterate. Starts that lose a term of the model all end on one plateau, which
// proves nothing.
INLINE mask levenberg_is_determined(Swarm *s) {
  mask determined = splat_mask(true);
  EACH_VARIABLE(d) {
    const scalar width = s->high[d] - s->low[d];
    const bool is_free = s->low[d] < s->high[d] && !IS_DISCRETE_VARIABLE(d);
    if (is_free) determined &= GAUSS_NEWTON(d, d) * width * width > LEVENBERG_LEAST_INFLUENCE * MINE(s->levenberg_loss);
  }
  return determined;
}
