// A population that evolves by differences. Member i is lane i; row DE_SHELF + i holds its last replaced parent.
#include "passes.h"

enum { DE_RAND, DE_BEST, DE_PBEST };
enum { DE_REVIEW = DE_PASSES, DE_JUDGE, DE_RENEW };
#define DE_ROWS ((1 + DE_ARCHIVE) * DE_SHELF)
#define DE_SAMPLE 256  // members that speak for a larger population, so that a swarm phase costs no more for it
#define DE_MEAN_F(s) (s)->de_memory
#define DE_MEAN_CR(s) ((s)->de_memory + DE_MEMORY)
#define DE_CURSOR(s) (s)->de_memory[2 * DE_MEMORY]

// The next step scatters `size` members. A barrier must come before the step after that.
INLINE void de_start(Swarm *s, int size, scalar crossover) {
  s->wanted = size, s->de_fresh = 1;
  EACH_ENTRY(k, DE_MEMORY) DE_MEAN_F(s)[k] = K(0.5), DE_MEAN_CR(s)[k] = crossover;
}

// ---- Particle phases

INLINE slot de_wrap(slot member, int size) { return pick_slot(member >= size, member - size, member); }
INLINE slot de_skip(slot drawn, slot taken) { return pick_slot(drawn >= taken, drawn + 1, drawn); }

// F is Cauchy and CR bell-shaped, each of scale 0.1, around one of the remembered means.
INLINE void de_draw_rates(Swarm *s, real *f, real *cr) {
  *f = splat(s->job.de_mutation), *cr = splat(s->job.de_crossover);
  if (!DE_ADAPTS) return;
  real choice, t, u, v;
  random_unit_pair(&s->team_rng, &choice, &t);
  random_unit_pair(&s->team_rng, &u, &v);
  const slot entry = to_slot(choice * K(DE_MEMORY - 0.001));
  t = K(1.9999) * t - K(0.99995);
  const real tangent = t * (K(1.5708) - K(0.2976) * t * t) / (K(1) - t * t);  // tan(pi t / 2), within 0.2%
  const real mean = READ_AT(DE_MEAN_F(s), entry), drawn = mean + K(0.1) * tangent;
  if (s->job.de_mutation < 0) *f = pick(drawn > K(0), lesser(drawn, splat(1)), mean);
  if (s->job.de_crossover < 0) *cr = clamp_real(READ_AT(DE_MEAN_CR(s), entry) + K(0.245) * (u - v), splat(0), splat(1));
  PUT(s->de_rates, *f);
  PUT(s->de_rates + PADDED, *cr);
}

// One of the better members: the winner among a few at equal distances, which needs no sort.
INLINE slot de_tournament(Swarm *s, int size) {
  slot entrant = random_below(&s->team_rng, size), winner = entrant;
  const slot gap = random_below(&s->team_rng, size - 1) + 1;
  Scores best = PEER_SCORE(s->de_scores, winner);
  for (int round = 1; round < MIN(s->job.de_entrants, size / 2); round++) {
    entrant = de_wrap(entrant + gap, size);
    const Scores score = PEER_SCORE(s->de_scores, entrant);
    const mask wins = better(score, best);
    winner = pick_slot(wins, entrant, winner), best = pick_scores(wins, score, best);
  }
  return winner;
}

// Three members that differ from each other and from this one, drawn as distances from it.
INLINE void de_draw_others(Swarm *s, int size, slot *first, slot *second, slot *third) {
  const slot next = pick_slot(ACTIVE, ME + 1, splat_slot(0));
  const slot a = random_below(&s->team_rng, size - 1), b = de_skip(random_below(&s->team_rng, size - 2), a);
  *first = de_wrap(next + a, size), *second = de_wrap(next + b, size), *third = *first;
  if (DE_STRATEGY != DE_RAND) return;
  const slot c = de_skip(de_skip(random_below(&s->team_rng, size - 3), pick_slot(a < b, a, b)), pick_slot(a < b, b, a));
  *third = de_wrap(next + c, size);
}

INLINE void de_make_trials(Swarm *s) {
  if (s->de_fresh) {
    start_point(s, s->steps ? splat_slot(s->job.start_count) : MY_NUMBER);
    return;
  }
  if (!any_lane(ACTIVE)) return;
  SET_OWN_SCORE(s->de_parent, MY_SCORE(s->de_scores));  // de_select cannot read what another thread of the team writes
  real f, cr;
  slot plus, minus, base;
  de_draw_rates(s, &f, &cr);
  de_draw_others(s, s->wanted, &plus, &minus, &base);
  if (DE_STRATEGY == DE_PBEST) base = de_tournament(s, s->wanted);
  if (DE_ARCHIVE) minus += random_below(&s->team_rng, 2) * DE_SHELF;
  const slot forced = random_below(&s->team_rng, DIM);
  EACH_DIM(j, d) {
    const real parent = MY_ROW(s->de_x, j), low = LOW(j, d), high = HIGH(j, d);
    real mutant = DE_STRATEGY == DE_BEST ? splat(s->incumbent_x[d]) : PEER(s->de_x, base, j);
    if (DE_STRATEGY == DE_PBEST) mutant = parent + f * (mutant - parent);
    mutant += f * (PEER(s->de_x, plus, j) - PEER_AMONG(s->de_x, DE_ROWS, minus, j));
    const real wall = clamp_real(mutant, low, high);
    mutant = pick(wall == mutant, mutant, parent + K(0.5) * (wall - parent));
    OWN(s->x, j) = pick((random_unit(&s->rng) < cr) | (forced == d), mutant, parent);
  }
}

// A trial replaces its parent unless it is worse, so that a population can cross a plateau.
INLINE void de_select(Swarm *s) {
  const mask fresh = splat_mask(s->de_fresh);
  const Scores parent = OWN_SCORE(s->de_parent);
  const mask replaces = ACTIVE & (fresh | NOT(better(parent, s->score)));
  if (DE_ADAPTS) {
    const real relief = parent.violation - s->score.violation;
    const real gain = pick(relief == K(0), parent.value - s->score.value, relief);
    PUT(s->de_rates + 2 * PADDED, pick(replaces & NOT(fresh), clamp_real(gain, splat(0), splat(K(1e30))), splat(0)));
  }
  if (!any_lane(replaces)) return;
  PUT_SCORE(s->de_scores, pick_scores(replaces, s->score, parent));
  EACH_DIM(j, d) {
    const real trial = OWN(s->x, j), old = MY_ROW(s->de_x, j);
    MY_ROW(s->de_x, j) = pick(replaces, trial, old);
#if DE_ARCHIVE
    SHARED gene *shelf = s->de_x + DE_SHELF * TEAM * DIMS;
    MY_ROW(shelf, j) = pick(replaces, pick(fresh, trial, old), MY_ROW(shelf, j));
#endif
  }
}

// ---- Swarm phases, without barriers

// Remember the Lehmer means of the rates that succeeded, weighted by their gains.
INLINE void de_learn(Swarm *s) {
  s->de_fresh = 0;
  if (!DE_ADAPTS || MY_THREAD != 0) return;
  real sum_f = splat(0), squares_f = sum_f, sum_cr = sum_f, squares_cr = sum_f;
  for (int first = 0; first < MIN(s->wanted, DE_SAMPLE); first += WIDTH) {
    const real f = REGISTER_AT(s->de_rates + first), cr = REGISTER_AT(s->de_rates + PADDED + first);
    const real gain = REGISTER_AT(s->de_rates + 2 * PADDED + first);
    sum_f += gain * f, squares_f += gain * f * f, sum_cr += gain * cr, squares_cr += gain * cr * cr;
  }
  const scalar total_f = sum_of_lanes(sum_f), total_cr = sum_of_lanes(sum_cr);
  if (!(total_f > 0)) return;
  const int entry = (int)DE_CURSOR(s);
  DE_MEAN_F(s)[entry] = sum_of_lanes(squares_f) / total_f;
  DE_MEAN_CR(s)[entry] = total_cr > 0 ? sum_of_lanes(squares_cr) / total_cr : 0;
  DE_CURSOR(s) = (scalar)((entry + 1) % DE_MEMORY);
}

// Move the size linearly from `first` to `last`. A member beyond it replaces the worst of its own few, if better.
INLINE void de_shrink(Swarm *s, int first, int last, scalar progress) {
  const int planned = first - (int)((scalar)(first - last) * MIN(progress, 1) + K(0.5));
  const int size = MAX(MAX(planned, last), (s->wanted + 1) / 2), leaving = s->wanted - size;
  if (leaving <= 0) return;
  EACH_ENTRY(k, leaving) {
    int worst = k;
    const int gap = leaving * (1 + size / leaving / 64);
    for (int i = k + gap; i < size; i += gap)
      if (beats(SCORE_AT(s->de_scores, worst), SCORE_AT(s->de_scores, i))) worst = i;
    if (!beats(SCORE_AT(s->de_scores, size + k), SCORE_AT(s->de_scores, worst))) continue;
    SET_SCORE(s->de_scores, worst, SCORE_AT(s->de_scores, size + k));
    for (int d = 0; d < DIM; d++) ROW_ENTRY(s->de_x, worst, d) = ROW_ENTRY(s->de_x, size + k, d);
  }
  s->wanted = size;
}

typedef struct {
  Score best, worst;
  int leader;
} Survey;

INLINE Survey de_survey(const Swarm *s) {
  Survey survey = {SCORE_AT(s->de_scores, 0), SCORE_AT(s->de_scores, 0), 0};
  for (int i = 1; i < MIN(s->wanted, DE_SAMPLE); i++) {
    const Score score = SCORE_AT(s->de_scores, i);
    if (beats(score, survey.best)) survey.best = score, survey.leader = i;
    if (beats(survey.worst, score)) survey.worst = score;
  }
  return survey;
}

// How far the first few members lie from the leader, in box widths.
INLINE scalar de_extent(const Swarm *s, int leader) {
  scalar extent = 0;
  for (int d = 0; d < DIM; d++) {
    const scalar width = s->high[d] - s->low[d], centre = ROW_ENTRY(s->de_x, leader, d);
    for (int i = 0; i < MIN(s->wanted, 8); i++) {
      const scalar distance = fabs(ROW_ENTRY(s->de_x, i, d) - centre) - 2 * EPSILON * fabs(centre);
      if (distance > extent * width) extent = distance / width;
    }
  }
  return extent;
}
