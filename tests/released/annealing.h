// Simulated annealing, a chain per lane.
INLINE void annealing_begin(Swarm *s) { s->heat = 1; }

INLINE void annealing_propose(Swarm *s) {
  if (s->steps == 0) {
    start_point(s, MY_NUMBER);
  } else {
    EACH_DIM(j, d) {
      const real stride = K(0.2) * sqrt(s->heat) * (HIGH(j, d) - LOW(j, d)) * random_normal(&s->rng);
      OWN(s->x, j) = clamp_real(OWN(s->place, j) + stride, LOW(j, d), HIGH(j, d));
    }
  }
  // Metropolis's rule. The threads of a team must agree, so this draw comes from the team's stream.
  MINE(s->slack) = -s->job.temperature * s->heat * sf_log(K(1) - random_unit(&s->team_rng));
}

INLINE void annealing_accept(Swarm *s) {
  const Scores held = OWN_SCORE(s->place_score);
  const mask moves = better(s->score, make_scores(held.value + MINE(s->slack), held.violation)) | splat_mask(s->steps == 0);
  EACH_DIM(j, d) OWN(s->place, j) = pick(moves, OWN(s->x, j), OWN(s->place, j));
  SET_OWN_SCORE(s->place_score, pick_scores(moves, s->score, held));
}

INLINE bool annealing_update(Swarm *s) {
  s->heat *= s->job.cooling;
  return true;
}
