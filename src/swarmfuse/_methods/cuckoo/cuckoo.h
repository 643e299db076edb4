// Jovanovic and Tuba's parallel cuckoo search. `update` decides which nests move; the next `propose` moves them, and
// they spend that step on learning their new scores instead of on a flight.
#include "nests.h"

enum { NO_SENDER = -1, FIRST_SWEEP = 32 };

// tau, how far the step has gone from its first size to its last. With no end in sight, sweeps double in length.
INLINE scalar sweep_share(const Swarm *s) {
  const i64 affordable = s->budget / POPULATION - 1;
  i64 length = affordable < s->job.max_iters ? affordable : s->job.max_iters, done = s->iteration;
  if (length > s->job.longest_sweep)
    for (length = FIRST_SWEEP; done >= length; length *= 2) done -= length;
  return done < length ? (scalar)(done + 1) / (scalar)length : K(1);
}

// The partial reduction: in each group, whose members lie `groups` apart, the worst nest is abandoned.
INLINE void choose_abandoned(Swarm *s, bool flown) {
  const int groups = s->job.groups;
  EACH_ITEM(group, groups) {
    int worst = group;
    for (int i = group + groups; i < POPULATION; i += groups)
      if (!beats(SCORE_AT(s->nest_scores, i), SCORE_AT(s->nest_scores, worst))) worst = i;
    for (int i = group; i < POPULATION; i += groups) s->abandoned[i] = flown & (i == worst);
  }
}

// Equations 3 to 5: nest k offers its egg to nest k + Dist, so that no nest gets two offers.
INLINE void choose_senders(Swarm *s, bool flown) {
  u32 words[4];
  swarm_random(s, 0, 0, words);
  const u32 offset = high_product_u32(words[0], POPULATION), distance = 1 + high_product_u32(words[1], POPULATION / 2);
  EACH_ITEM(nest, POPULATION) {
    const u32 k = (nest + POPULATION - distance) % POPULATION;
    const bool sends = flown & ((k + offset) / distance % 2 == 0);
    s->senders[nest] = sends & beats(SCORE_AT(s->scores, k), SCORE_AT(s->nest_scores, nest)) ? (int)k : NO_SENDER;
  }
}

// A discrete variable has a unit interval per value, so its scale stays at a share of that: shorter flights are wasted.
INLINE real flight(const Swarm *s, int j, int d, real scale, real length) {
  const real width = HIGH(j, d) - LOW(j, d);
  if (CUCKOO_DISCRETE && s->codes[5 * d] >= 2) scale = pick(scale > K(0), greater(scale, s->job.least_step / width), scale);
  return clamp_real(scale * length, splat(-1), splat(1)) * width;  // a longer one ends at the wall anyway
}

INLINE void fly_along_one(Swarm *s, real scale) {
  const slot chosen = random_below(&s->team_rng, DIM);
  const real length = levy_length(s, &s->team_rng);
  EACH_DIM(j, d) OWN(s->x, j) += pick(chosen == d, flight(s, j, d, scale, length), splat(0));
}

INLINE void fly_along_all(Swarm *s, real scale) {
  EACH_DIM(j, d) OWN(s->x, j) += flight(s, j, d, scale, levy_length(s, &s->rng));
}

INLINE void cuckoo_begin(Swarm *s) {}

INLINE void cuckoo_propose(Swarm *s) {
  if (s->steps == 0) {
    start_point(s, MY_NUMBER);
    return;
  }
  const slot sender = MY_SLOT(s->senders);
  const mask blends = sender != NO_SENDER, abandoned = MY_SLOT(s->abandoned) != 0;
  const real scale = s->step * pick(abandoned, splat(s->job.leap), pick(blends, splat(0), splat(1)));
  EACH_DIM(j, d) OWN(s->x, j) = MY_ROW(s->nests, j);
  if (CUCKOO_ALONG_ONE) fly_along_one(s, scale);
  else fly_along_all(s, scale);
  const slot source = pick_slot(blends, sender, splat_slot(0));
  EACH_DIM(j, d) {
    const real x = clamp_real(OWN(s->x, j), LOW(j, d), HIGH(j, d));
    const real blended = x + s->job.blend * (PEER(s->eggs, source, j) - x);  // equation 6
    OWN(s->x, j) = pick(blends, clamp_real(blended, LOW(j, d), HIGH(j, d)), x);
  }
}

INLINE void cuckoo_accept(Swarm *s) {
  hatch(s, (MY_SLOT(s->senders) != NO_SENDER) | (MY_SLOT(s->abandoned) != 0));
  PUT_SCORE(s->nest_scores, OWN_SCORE(s->my_nest));
  EACH_DIM(j, d) MY_ROW(s->eggs, j) = OWN(s->x, j);
}

INLINE bool cuckoo_update(Swarm *s) {
  const scalar shrunk = pow(sweep_share(s), s->job.delay);
  s->step = s->job.first_step * exp(s->job.log_shrinkage * shrunk);  // a0 (a1 / a0)^(tau^g)
  // No nest moves before its first flight. Skipping the loops instead makes PoCL 3.1 miscompile them.
  choose_abandoned(s, s->steps > 0);
  choose_senders(s, s->steps > 0);
  BARRIER;
  return true;
}
