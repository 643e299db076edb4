// The phases of simulated annealing, with a Markov chain for each particle.
// Requires the fields and options that `Annealing.scheme` (own_method.py) declares.
INLINE void annealing_begin(Swarm *s) { s->heat = 1; }

INLINE void annealing_propose(Swarm *s) {
  if (s->steps == 0) {
    start_point(s, MY_NUMBER);
  } else {
    EACH_DIM(j, d) {
      const real step = K(0.2) * sqrt(s->heat) * (HIGH(j, d) - LOW(j, d)) * random_normal(&s->rng);
      OWN(s->x, j) = clamp_real(OWN(s->current_x, j) + step, LOW(j, d), HIGH(j, d));
    }
  }
  // Metropolis's rule. The threads of a team must agree, so this draw comes from the team's stream.
  MINE(s->allowed_rise) = -s->job.temperature * s->heat * sf_log(K(1) - random_unit(&s->team_rng));
}

INLINE void annealing_accept(Swarm *s) {
  const Scores current = OWN_SCORE(s->current_score);
  const Scores threshold = make_scores(current.value + MINE(s->allowed_rise), current.violation);
  const mask accepted = better(s->score, threshold) | splat_mask(s->steps == 0);
  EACH_DIM(j, d) OWN(s->current_x, j) = pick(accepted, OWN(s->x, j), OWN(s->current_x, j));
  SET_OWN_SCORE(s->current_score, pick_scores(accepted, s->score, current));
}

INLINE bool annealing_update(Swarm *s) {
  s->heat *= s->job.cooling;
  return true;
}
