// How a particle moves along one coordinate. Every method with PSO in it uses these.
enum { WALL_STOP, WALL_CLIP, WALL_REFLECT, WALL_RANDOM };
enum { START_HALF, START_ZERO, START_UNIFORM };

INLINE real first_velocity(Swarm *s, real x, real low, real high) {
  const real offset = (high - low) * random_unit(&s->rng);
  if (s->job.velocity_start == START_ZERO) return splat(0);
  return s->job.velocity_start == START_HALF ? (low + offset - x) * K(0.5) : offset - (high - low) * K(0.5);
}

INLINE real cap_velocity(const Swarm *s, real v, real low, real high) {
  if (!FLIGHT_CAPPED) return v;
  const real cap = s->job.velocity_cap * (high - low);
  return clamp_real(v, -cap, cap);
}

// v <- w v + U(0, c1) (p - x) + U(0, c2) (g - x)
INLINE real next_velocity(Swarm *s, real v, real x, real own_best, real guide, real low, real high) {
  real own_pull, guide_pull;
  random_scaled_pair(&s->rng, s->job.cognitive, s->job.social, &own_pull, &guide_pull);
  v = s->job.inertia * v + own_pull * (own_best - x) + guide_pull * (guide - x);
  return cap_velocity(s, flush_tiny(v), low, high);
}

// Where a particle that heads for `aim` with velocity *v ends up. The wall may change *v.
INLINE real meet_wall(Swarm *s, real aim, real *v, real low, real high) {
  const real wall = clamp_real(aim, low, high);
  const mask inside = wall == aim;
  if (FLIGHT_WALL == WALL_CLIP) return wall;
  *v = pick(inside, *v, FLIGHT_WALL == WALL_REFLECT ? -*v : splat(0));
  if (FLIGHT_WALL == WALL_STOP) return wall;
  const real other = FLIGHT_WALL == WALL_REFLECT ? wall + (wall - aim) : low + (high - low) * random_unit(&s->rng);
  return pick(inside, aim, clamp_real(other, low, high));
}
