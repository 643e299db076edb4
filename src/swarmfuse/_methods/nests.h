// What both cuckoo rules share: a lane is a nest, and its trial point is an egg.

// A Levy-distributed length, by Mantegna's method: sigma N1 / |N2|^(1 / beta). It may be infinite, so clamp it.
// N1 and N2 are a Box-Muller pair, taken as squares so that one sine gives both, and the sign.
INLINE real levy_length(const Swarm *s, Rng *g) {
  const real radius_squared = K(-2) * sf_log(K(1) - random_unit(g));
  const real sine = sf_sin(K(3.141592653589793) * (random_unit(g) - K(0.5))), share = lesser(sine * sine, splat(1));
  const real n1 = sf_copysign(sf_sqrt(radius_squared * (K(1) - share)), sine);
  return s->job.levy_sigma * n1 * sf_exp(s->job.levy_power * sf_log(radius_squared * share));
}

// An egg takes its nest unless it is worse: ties let a nest drift over the plateaus of discrete variables.
INLINE void hatch(Swarm *s, mask forced) {
  const Scores held = OWN_SCORE(s->my_nest);
  const mask taken = forced | NOT(better(held, s->score)) | splat_mask(s->steps == 0);
  if (!any_lane(taken)) return;
  EACH_DIM(j, d) MY_ROW(s->nests, j) = pick(taken, OWN(s->x, j), MY_ROW(s->nests, j));
  SET_OWN_SCORE(s->my_nest, pick_scores(taken, s->score, held));
}
