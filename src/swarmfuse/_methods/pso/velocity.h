// PSO's velocity update and bound handling, along one coordinate, for particle phases.
// Requires `velocity_component` (velocity.py). x is the position, v the velocity, p the personal best and g the
// neighbourhood best.

INLINE real pso_initial_velocity(Swarm *s, real x, real low, real high) {
  const real offset = (high - low) * random_unit(&s->rng);
  if (s->job.velocity_start == PSO_VELOCITY_START_ZERO) return splat(0);
  return s->job.velocity_start == PSO_VELOCITY_START_HALF ? (low + offset - x) * K(0.5) : offset - (high - low) * K(0.5);
}

INLINE real pso_cap_velocity(const Swarm *s, real v, real low, real high) {
  if (!PSO_CAPS_VELOCITY) return v;
  const real v_max = s->job.velocity_cap * (high - low);
  return clamp_real(v, -v_max, v_max);
}

// v <- w v + c1 r1 (p - x) + c2 r2 (g - x), with r1 and r2 uniform in [0, 1)
INLINE real pso_next_velocity(Swarm *s, real v, real x, real p, real g, real low, real high) {
  real c1_r1, c2_r2;
  random_scaled_pair(&s->rng, s->job.cognitive, s->job.social, &c1_r1, &c2_r2);
  v = s->job.inertia * v + c1_r1 * (p - x) + c2_r2 * (g - x);
  return pso_cap_velocity(s, flush_tiny(v), low, high);
}

// The position that the bound rule gives to a particle that has moved to x, perhaps outside the box. It may change *v.
INLINE real pso_apply_bounds(Swarm *s, real x, real *v, real low, real high) {
  const bool reflects = PSO_BOUND_RULE == PSO_BOUND_RULE_REFLECT;
  const real clipped = clamp_real(x, low, high);
  const mask inside = clipped == x;
  if (PSO_BOUND_RULE == PSO_BOUND_RULE_CLIP) return clipped;
  *v = pick(inside, *v, reflects ? -*v : splat(0));
  if (PSO_BOUND_RULE == PSO_BOUND_RULE_STOP) return clipped;
  const real repaired = reflects ? clipped + (clipped - x) : low + (high - low) * random_unit(&s->rng);
  return pick(inside, x, clamp_real(repaired, low, high));
}
