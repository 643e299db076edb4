// The genetic operators for coordinates in a box.
// Requires `ga_component` (ga.py) and `ga_draw_cuts` (ga.h).

INLINE void ga_initialise(Swarm *s) { start_point(s, MY_NUMBER); }

// One bit of a random word, as the toss of a coin.
INLINE mask ga_coin(word bits, u32 which) { return word_mask((bits & which) != 0); }

// U^power, for U uniform in (0, 1]. The lowest bits of the word hardly count, so they may serve as coins.
INLINE real ga_random_power(word bits, real power) { return sf_exp2(power * sf_log2(K(1) - unit(bits))); }

#if GA_CROSSOVER_KIND == GA_CROSSOVER_KIND_SBX
// Simulated binary crossover. Half of the genes are the mother's. The others lie beta times as far from the parents'
// middle as the parents do, on either side, where beta = U^(+-1 / (eta + 1)).
INLINE void ga_cross(Swarm *s, slot mother, slot father) {
  const real power = splat(s->job.crossover_power);
  EACH_DIM(j, d) {
    const word bits = random_word(&s->rng);
    const real maternal = PEER(s->parents, mother, j);
    const real half_way = (PEER(s->parents, father, j) - maternal) * K(0.5);
    const real beta = ga_random_power(bits, pick(ga_coin(bits, 1), power, -power));
    const real blend = maternal + half_way * (K(1) + pick(ga_coin(bits, 2), beta, -beta));
    OWN(s->x, j) = pick(ga_coin(bits, 4), clamp_real(blend, LOW(j, d), HIGH(j, d)), maternal);
  }
}
#else
// One-point, two-point and uniform crossover, which take each gene from one of the parents.
INLINE void ga_cross(Swarm *s, slot mother, slot father) {
  slot first, second;
  if (GA_CROSSOVER_KIND != GA_CROSSOVER_KIND_UNIFORM) ga_draw_cuts(s, &first, &second);
  EACH_DIM(j, d) {
    const mask paternal = GA_CROSSOVER_KIND == GA_CROSSOVER_KIND_UNIFORM ? ga_coin(random_word(&s->rng), 1) : (first <= d) ^ (second <= d);
    OWN(s->x, j) = PEER(s->parents, pick_slot(paternal, father, mother), j);
  }
}
#endif

#if GA_MUTATION_KIND == GA_MUTATION_KIND_POLYNOMIAL
// Polynomial mutation: a step of +-(1 - U^(1 / (eta + 1))) box widths. A discrete variable moves by at least one value.
INLINE real ga_mutation_step(Swarm *s, int d, real width) {
  const mask mutating = random_unit(&s->rng) < s->job.gene_rate;
  if (!any_lane(mutating)) return splat(0);
  const word bits = random_word(&s->rng);
  real size = width * (K(1) - ga_random_power(bits, splat(s->job.mutation_power)));
  if (IS_DISCRETE_VARIABLE(d)) size = greater(size, splat(1));
  return pick(mutating, pick(ga_coin(bits, 1), size, -size), splat(0));
}
#else
// Uniform mutation: a step of U(-1, 1) times `mutation_step`, or times the box's width if that is less.
INLINE real ga_mutation_step(Swarm *s, int d, real width) {
  real chance, amount;
  random_unit_pair(&s->rng, &chance, &amount);
  return pick(chance < s->job.gene_rate, (K(2) * amount - K(1)) * lesser(width, splat(s->job.mutation_step)), splat(0));
}
#endif

INLINE void ga_mutate(Swarm *s) {
  EACH_DIM(j, d) {
    const real low = LOW(j, d);
    const real high = HIGH(j, d);
    OWN(s->x, j) = clamp_real(OWN(s->x, j) + ga_mutation_step(s, d, high - low), low, high);
  }
}
