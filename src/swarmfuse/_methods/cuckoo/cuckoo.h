// The phases of Jovanovic and Tuba's parallel cuckoo search; the equations' numbers are theirs. `update` decides which
// nests are abandoned or blended. The next `propose` moves those, and that step evaluates them in place of their eggs.
// Requires the components that `Cuckoo.scheme` (cuckoo.py) joins for the rule "blend".
#include "levy.h"
#include "nests.h"

enum { CUCKOO_NO_SENDER = -1 };
enum { CUCKOO_FIRST_CYCLE = 32 };     // iterations
enum { CUCKOO_PAIRING_PURPOSE = 0 };  // for swarm_random

// ---- Particle phases

// One coordinate of a Levy flight, with a scale of a box widths. A discrete variable has a unit interval per value, so
// its scale stays at a share of that: shorter flights are wasted.
INLINE real cuckoo_flight(const Swarm *s, int j, int d, real a, real length) {
  const real width = HIGH(j, d) - LOW(j, d);
  if (IS_DISCRETE_VARIABLE(d)) a = pick(a > K(0), greater(a, s->job.least_step / width), a);
  return clamp_real(a * length, splat(-1), splat(1)) * width;  // a longer one ends on the bound anyway
}

INLINE void cuckoo_fly_along_one(Swarm *s, real a) {
  const slot chosen = random_below(&s->team_rng, DIM);
  const real length = levy_length(s, &s->team_rng);
  EACH_DIM(j, d) OWN(s->x, j) += pick(chosen == d, cuckoo_flight(s, j, d, a, length), splat(0));
}

INLINE void cuckoo_fly_along_all(Swarm *s, real a) {
  EACH_DIM(j, d) OWN(s->x, j) += cuckoo_flight(s, j, d, a, levy_length(s, &s->rng));
}

INLINE void cuckoo_propose(Swarm *s) {
  if (s->steps == 0) {
    start_point(s, MY_NUMBER);
    return;
  }
  const slot sender = MY_SLOT(s->senders);
  const mask blends = sender != CUCKOO_NO_SENDER;
  const mask abandoned = MY_SLOT(s->abandoned) != 0;
  const real a = s->step * pick(abandoned, splat(s->job.leap), pick(blends, splat(0), splat(1)));
  EACH_DIM(j, d) OWN(s->x, j) = MY_ROW(s->nests, j);
  if (CUCKOO_ALONG_ONE) cuckoo_fly_along_one(s, a);
  else cuckoo_fly_along_all(s, a);
  const slot source = pick_slot(blends, sender, splat_slot(0));
  EACH_DIM(j, d) {
    const real x = clamp_real(OWN(s->x, j), LOW(j, d), HIGH(j, d));
    const real blended = x + s->job.blend * (PEER(s->eggs, source, j) - x);  // equation 6: p y + (1 - p) x
    OWN(s->x, j) = pick(blends, clamp_real(blended, LOW(j, d), HIGH(j, d)), x);
  }
}

INLINE void cuckoo_accept(Swarm *s) {
  cuckoo_keep_eggs(s, (MY_SLOT(s->senders) != CUCKOO_NO_SENDER) | (MY_SLOT(s->abandoned) != 0));
  PUT_SCORE(s->nest_scores, OWN_SCORE(s->cuckoo_my_nest_score));
  EACH_DIM(j, d) MY_ROW(s->eggs, j) = OWN(s->x, j);
}

// ---- Swarm phases

// tau, the share of a cycle that has passed. In a cycle the step shrinks from its first size to its last. The budget is
// one cycle; with no end in sight, each cycle is twice as long as the one before.
INLINE scalar cuckoo_cycle_share(const Swarm *s) {
  const i64 affordable = s->budget / POPULATION - 1;
  i64 length = affordable < s->job.max_iters ? affordable : s->job.max_iters;
  i64 done = s->iteration;
  if (length > s->job.cuckoo_longest_cycle)
    for (length = CUCKOO_FIRST_CYCLE; done >= length; length *= 2) done -= length;
  return done < length ? (scalar)(done + 1) / (scalar)length : K(1);
}

// The paper's partial reduction: in each subset, whose members lie `subsets` apart, the worst nest is abandoned.
INLINE void cuckoo_choose_abandoned(Swarm *s, bool has_flown) {
  const int subsets = s->job.cuckoo_subsets;
  EACH_ITEM(first, subsets) {
    int worst = first;
    for (int i = first + subsets; i < POPULATION; i += subsets)
      if (!beats(SCORE_AT(s->nest_scores, i), SCORE_AT(s->nest_scores, worst))) worst = i;
    for (int i = first; i < POPULATION; i += subsets) s->abandoned[i] = has_flown & (i == worst);
  }
}

// Equations 3 to 5: nest k offers its egg to nest k + Dist, so that no nest gets two offers.
INLINE void cuckoo_choose_senders(Swarm *s, bool has_flown) {
  u32 words[4];
  swarm_random(s, CUCKOO_PAIRING_PURPOSE, 0, words);
  const u32 offset = high_product_u32(words[0], POPULATION);
  const u32 dist = 1 + high_product_u32(words[1], POPULATION / 2);
  EACH_ITEM(nest, POPULATION) {
    const u32 k = (nest + POPULATION - dist) % POPULATION;
    const bool sends = has_flown & ((k + offset) / dist % 2 == 0);
    s->senders[nest] = sends & beats(SCORE_AT(s->scores, k), SCORE_AT(s->nest_scores, nest)) ? (int)k : CUCKOO_NO_SENDER;
  }
}

INLINE void cuckoo_begin(Swarm *s) {}

INLINE bool cuckoo_update(Swarm *s) {
  const scalar exponent = pow(cuckoo_cycle_share(s), s->job.delay);    // tau^g
  s->step = s->job.first_step * exp(s->job.log_shrinkage * exponent);  // a = a0 (a1 / a0)^(tau^g)
  // No nest moves before its first flight. Skipping the loops instead makes PoCL 3.1 miscompile them.
  cuckoo_choose_abandoned(s, s->steps > 0);
  cuckoo_choose_senders(s, s->steps > 0);
  BARRIER;
  return true;
}
