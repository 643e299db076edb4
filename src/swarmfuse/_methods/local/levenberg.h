// One bounded Levenberg-Marquardt descent per lane. Near `here` the loss is taken to be height + 2 g.d + d.H d.
// Every thread of a team holds the whole state and repeats the algebra; only the objective's loop is shared.
#if DIM <= 8
#define UNROLL_FEW UNROLL
#else
#define UNROLL_FEW
#endif
#define EACH_VARIABLE(d) UNROLL_FEW for (int d = 0; d < DIM; d++)
#define EACH_BELOW(k, d) UNROLL_FEW for (int k = 0; k < DIM; k++) if (k < (d))
#define LOWER(i, k) ((i) * ((i) + 1) / 2 + (k))
#define GRADIENT(d) OWN(s->slopes, d)
#define CURVATURE(i, k) OWN(s->slopes, DIM + ((i) < (k) ? LOWER(k, i) : LOWER(i, k)))

#define EPSILON (DOUBLE ? K(0x1p-52) : K(0x1p-23))
#define TOLERANCE (DOUBLE ? K(1e-13) : K(2e-7))  // a descent has converged when it can gain only this share of the loss
#define FIRST_DAMPING K(0.03)
#define BOX_DAMPING K(0.3)
#define CAUTIOUS_STEPS K(6)
#define PASSES 3

// The slope of a variable by its coordinate. A discrete variable has none, so that a descent leaves it alone.
INLINE real coordinate_scale(const Swarm *s, int d, real x) {
  const int kind = LEVENBERG_CODED ? (int)s->codes[5 * d] : 0;
  return kind == 1 ? sf_exp(x) : splat(kind == 0 ? 1 : 0);
}

INLINE bool is_adjustable(const Swarm *s, int d) {
  return s->low[d] < s->high[d] && !(LEVENBERG_CODED && s->codes[5 * d] >= 2);
}

// Stand on the trial point. A variable whose derivatives are not finite there sits out the next step.
INLINE void move_to_trial(Swarm *s, mask moved) {
  real scale[DIM];
  mask sound[DIM];
  EACH_VARIABLE(i) {
    scale[i] = coordinate_scale(s, i, OWN(s->trial, i));
    const real slope = OUTPUT_GRADIENT(i) * scale[i];
    sound[i] = sf_abs(slope) + OUTPUT_GAUSS_NEWTON(i, i) * scale[i] * scale[i] < INF;
    OWN(s->here, i) = pick(moved, OWN(s->trial, i), OWN(s->here, i));
    GRADIENT(i) = pick(moved, pick(sound[i], slope, splat(0)), GRADIENT(i));
    EACH_BELOW(k, i + 1) {
      const real entry = OUTPUT_GAUSS_NEWTON(i, k) * scale[i] * scale[k];
      CURVATURE(i, k) = pick(moved, pick(sound[i] & sound[k], entry, splat(0)), CURVATURE(i, k));
    }
  }
  SET_OWN_SCORE(s->height, pick_scores(moved, s->score, OWN_SCORE(s->height)));
}

// Take the trial point if it is better or a new start, and adapt lambda to the gain ratio rho.
INLINE void judge_trial(Swarm *s) {
  const mask fresh = MINE(s->age) == 0, moved = fresh | better(s->score, OWN_SCORE(s->height));
  const real excess = K(2) * (MINE(s->height) - s->score.value) / MINE(s->promised) - K(1);  // 2 rho - 1
  const real relief = clamp_real(K(1) - excess * excess * excess, splat(K(0.1)), splat(2));
  const real damping = MINE(s->damping) * pick(moved, relief, MINE(s->growth));
  MINE(s->damping) = pick(fresh, splat(FIRST_DAMPING), greater(damping, splat(EPSILON)));
  MINE(s->growth) = pick(moved, splat(3), K(2) * MINE(s->growth));
  MINE(s->age) += K(1);
  move_to_trial(s, moved);
}

// Solve (H + diag(added)) v = rhs in place, as L D L^T, for the variables that are not held. The others get 0.
INLINE void solve_damped(Swarm *s, const real *added, const mask *held, real *v) {
  real lower[LOWER(DIM, 0)], inverse[DIM];
  EACH_VARIABLE(i) {
    real row[DIM], pivot = CURVATURE(i, i) + added[i];
    EACH_BELOW(k, i) {
      row[k] = CURVATURE(i, k);
      EACH_BELOW(m, k) row[k] -= row[m] * lower[LOWER(k, m)];
      lower[LOWER(i, k)] = row[k] * inverse[k];
      pivot -= row[k] * lower[LOWER(i, k)];
      v[i] -= lower[LOWER(i, k)] * v[k];
    }
    const real reciprocal = K(1) / greater(pivot, added[i]);  // only rounding could make the pivot the lesser
    inverse[i] = pick(held[i] | NOT(reciprocal < INF), splat(0), reciprocal);
  }
  EACH_VARIABLE(i) v[i] *= inverse[i];
  EACH_VARIABLE(last) EACH_BELOW(k, DIM - 1 - last) v[k] -= lower[LOWER(DIM - 1 - last, k)] * v[DIM - 1 - last];
}

// Set `trial` and the decrease that it promises. A variable that meets a bound is held there, and the rest solved again.
INLINE void plan_trial(Swarm *s) {
  real added[DIM], low[DIM], high[DIM], step[DIM], pull[DIM];
  mask held[DIM];
  // Early steps stop short of the bounds: an amplitude of exactly 0 would hide every other parameter of its term.
  const real margin = pick(MINE(s->age) <= CAUTIOUS_STEPS, splat(K(0.4)), splat(0));
  EACH_VARIABLE(d) {
    const real x = OWN(s->here, d);
    const scalar width = s->high[d] - s->low[d];
    low[d] = s->low[d] + margin * (x - s->low[d]), high[d] = s->high[d] - margin * (s->high[d] - x);
    // The second term keeps a variable that hardly matters yet from flying across the box.
    added[d] = MINE(s->damping) * (CURVATURE(d, d) + MINE(s->height) * (BOX_DAMPING / width / width));
    held[d] = ((x <= low[d]) & (GRADIENT(d) >= 0)) | ((x >= high[d]) & (GRADIENT(d) <= 0));
    OWN(s->trial, d) = x, pull[d] = -GRADIENT(d);
    added[d] = pick(held[d], splat(0), added[d]);
  }
  for (int pass = 0; pass < PASSES; pass++) {
    mask blocked = splat_mask(false);
    solve_damped(s, added, held, pull);
    EACH_VARIABLE(d) {
      const real aim = OWN(s->trial, d) + pull[d];
      const mask outside = (aim < low[d]) | (aim > high[d]);
      OWN(s->trial, d) = pick(aim == aim, clamp_real(aim, low[d], high[d]), OWN(s->here, d));
      step[d] = OWN(s->trial, d) - OWN(s->here, d);
      held[d] |= outside, blocked |= outside;
    }
    MINE(s->promised) = splat(0);
    EACH_VARIABLE(i) {
      real slope = GRADIENT(i);
      EACH_VARIABLE(k) slope += CURVATURE(i, k) * step[k];
      MINE(s->promised) -= (GRADIENT(i) + slope) * step[i];
      pull[i] = pick(blocked, -slope - added[i] * step[i], splat(0));
    }
    if (!any_lane(blocked)) break;
  }
}

// How much the loss changes when the variables are rounded. Differences below it mean nothing.
INLINE real rounding_noise(Swarm *s) {
  real square = splat(0);
  EACH_VARIABLE(d) {
    const real error = EPSILON * OWN(s->here, d);
    square += CURVATURE(d, d) * error * error;
  }
  return square + sf_sqrt(square) * sf_sqrt(sf_abs(MINE(s->height)));
}

// Whether every variable matters here. Starts that lose a term of the model all end on one plateau, which proves nothing.
INLINE mask is_determined(Swarm *s) {
  mask determined = splat_mask(true);
  EACH_VARIABLE(d) {
    const scalar width = s->high[d] - s->low[d];
    if (is_adjustable(s, d)) determined &= CURVATURE(d, d) * width * width > K(1e-3) * MINE(s->height);
  }
  return determined;
}
