// How a coordinate becomes a variable. Each variable has a row of `Space.codes`. Requires the `Swarm` of `swarm.h`.
#define CODE_ROW(d) (s->codes + 5 * (d))
#define KIND_OF_VARIABLE(d) (HAS_CODED_VARIABLES ? (int)CODE_ROW(d)[0] : VARIABLE_PLAIN)  // a VARIABLE_ constant
#define IS_DISCRETE_VARIABLE(d) (HAS_DISCRETE_VARIABLES && CODE_ROW(d)[0] >= VARIABLE_GRID)
#define IS_OPEN_VARIABLE(d) (HAS_OPEN_VARIABLES && CODE_ROW(d)[0] < VARIABLE_PLAIN)  // it has an infinite bound
#define IS_STRETCHED_VARIABLE(d) (HAS_OPEN_VARIABLES && KIND_OF_VARIABLE(d) == VARIABLE_OPEN)
#define IS_LOGARITHMIC_VARIABLE(d) \
  (KIND_OF_VARIABLE(d) == VARIABLE_LOGARITHMIC || (HAS_OPEN_VARIABLES && KIND_OF_VARIABLE(d) == VARIABLE_OPEN_LOGARITHMIC))

// An open variable, in units of its scale, at the coordinate u. `space.py` has the host's twin.
INLINE real variable_stretch(real u) {
  const real t = sf_abs(u) - K(1);
  if (!any_lane(t > K(0))) return u;
  const real size = sf_exp(t + (scalar)VARIABLE_STRETCH * t * t);
  return pick(t > K(0), pick(u > K(0), size, -size), u);
}

// The derivative of variable d by its coordinate u. A discrete variable has none.
INLINE real variable_derivative(const Swarm *s, int d, real u) {
  if (IS_LOGARITHMIC_VARIABLE(d)) return sf_exp(u);
  if (!IS_STRETCHED_VARIABLE(d)) return splat(IS_DISCRETE_VARIABLE(d) ? 0 : 1);
  const real t = sf_abs(u) - K(1);
  const real slope = sf_abs(variable_stretch(u)) * (K(1) + (scalar)(2 * VARIABLE_STRETCH) * t);
  return CODE_ROW(d)[3] * pick(t > K(0), slope, splat(1));
}

// Random points spread from the first start over growing scales: in an open variable, a coordinate that was drawn evenly
// keeps only this share of its distance from the start. `draw` is one uniform random number for the whole point.
#define SPREAD_SHARE(d, draw) (IS_STRETCHED_VARIABLE(d) ? (draw) * (draw) : (draw) * (draw) * (draw) * (draw))
#define SPREAD_FROM_START(d, u, draw) \
  (IS_OPEN_VARIABLE(d) ? s->starts[d] + ((u) - s->starts[d]) * SPREAD_SHARE(d, draw) : (u))
