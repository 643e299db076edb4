// The mutation, crossover and selection of differential evolution. Member i is particle i, and row DE_ARCHIVE_ROW + i
// of `de_x` holds its last replaced parent. Requires the state of `de_component`.
#include "adaptation.h"

#define DE_ROWS ((1 + DE_HAS_ARCHIVE) * DE_ARCHIVE_ROW)
#define DE_MOST_IMPROVEMENT K(1e30)  // keeps the weighted sums of the memory finite

// In a swarm phase: the next step scatters `size` members. A barrier must come before the step after that.
INLINE void de_start(Swarm *s, int size, scalar m_cr) {
  s->wanted = size;
  s->de_is_initialising = 1;
  EACH_ENTRY(k, DE_MEMORY_SIZE) {
    DE_M_F(s)[k] = DE_FIRST_M_F;
    DE_M_CR(s)[k] = m_cr;
  }
}

INLINE slot de_wrap(slot member, int size) { return pick_slot(member >= size, member - size, member); }
INLINE slot de_skip(slot drawn, slot taken) { return pick_slot(drawn >= taken, drawn + 1, drawn); }

// The member "pbest": the winner among a few at equal distances, which needs no sort.
INLINE slot de_tournament(Swarm *s, int size) {
  slot entrant = random_below(&s->team_rng, size);
  slot winner = entrant;
  const slot gap = random_below(&s->team_rng, size - 1) + 1;
  Scores best = PEER_SCORE(s->de_scores, winner);
  for (int k = 1; k < MIN(s->job.de_tournament_size, size / 2); k++) {
    entrant = de_wrap(entrant + gap, size);
    const Scores score = PEER_SCORE(s->de_scores, entrant);
    const mask wins = better(score, best);
    winner = pick_slot(wins, entrant, winner);
    best = pick_scores(wins, score, best);
  }
  return winner;
}

// Members that differ from each other and from this one, drawn as distances from it. Only rand/1 needs the third.
INLINE void de_draw_others(Swarm *s, int size, slot *r1, slot *r2, slot *r3) {
  const slot next = pick_slot(ACTIVE, ME + 1, splat_slot(0));
  const slot a = random_below(&s->team_rng, size - 1);
  const slot b = de_skip(random_below(&s->team_rng, size - 2), a);
  *r1 = de_wrap(next + a, size);
  *r2 = de_wrap(next + b, size);
  *r3 = *r1;
  if (DE_STRATEGY != DE_STRATEGY_RAND) return;
  const slot c = de_skip(de_skip(random_below(&s->team_rng, size - 3), pick_slot(a < b, a, b)), pick_slot(a < b, b, a));
  *r3 = de_wrap(next + c, size);
}

// Mutation, v = base + F (x_r1 - x_r2), and binomial crossover. A coordinate that leaves the box goes half way to the bound.
INLINE void de_make_trials(Swarm *s) {
  if (s->de_is_initialising) {
    start_point(s, s->steps ? splat_slot(s->job.start_count) : MY_NUMBER);
    return;
  }
  if (!any_lane(ACTIVE)) return;
  SET_OWN_SCORE(s->de_parent_score, MY_SCORE(s->de_scores));  // de_select cannot read what another thread of the team writes
  real f, cr;
  slot r1, r2, base;
  de_draw_rates(s, &f, &cr);
  de_draw_others(s, s->wanted, &r1, &r2, &base);
  if (DE_STRATEGY == DE_STRATEGY_CURRENT_TO_PBEST) base = de_tournament(s, s->wanted);
  if (DE_HAS_ARCHIVE) r2 += random_below(&s->team_rng, 2) * DE_ARCHIVE_ROW;
  const slot j_rand = random_below(&s->team_rng, DIM);  // the coordinate that always comes from the mutant
  EACH_DIM(j, d) {
    const real parent = MY_ROW(s->de_x, j);
    const real low = LOW(j, d);
    const real high = HIGH(j, d);
    real v = DE_STRATEGY == DE_STRATEGY_BEST ? splat(s->incumbent_x[d]) : PEER(s->de_x, base, j);
    if (DE_STRATEGY == DE_STRATEGY_CURRENT_TO_PBEST) v = parent + f * (v - parent);
    v += f * (PEER(s->de_x, r1, j) - PEER_AMONG(s->de_x, DE_ROWS, r2, j));
    const real clipped = clamp_real(v, low, high);
    v = pick(clipped == v, v, parent + K(0.5) * (clipped - parent));
    OWN(s->x, j) = pick((random_unit(&s->rng) < cr) | (j_rand == d), v, parent);
  }
}

// A trial replaces its parent unless it is worse, so that a population can cross a plateau.
INLINE void de_select(Swarm *s) {
  const mask initialising = splat_mask(s->de_is_initialising);
  const Scores parent = OWN_SCORE(s->de_parent_score);
  const mask replaces = ACTIVE & (initialising | NOT(better(parent, s->score)));
  if (DE_ADAPTS) {
    const real in_violation = parent.violation - s->score.violation;
    const real improvement = pick(in_violation == K(0), parent.value - s->score.value, in_violation);
    const real weight = clamp_real(improvement, splat(0), splat(DE_MOST_IMPROVEMENT));
    PUT(DE_IMPROVEMENT(s), pick(replaces & NOT(initialising), weight, splat(0)));
  }
  if (!any_lane(replaces)) return;
  PUT_SCORE(s->de_scores, pick_scores(replaces, s->score, parent));
  EACH_DIM(j, d) {
    const real trial = OWN(s->x, j);
    const real old = MY_ROW(s->de_x, j);
    MY_ROW(s->de_x, j) = pick(replaces, trial, old);
#if DE_HAS_ARCHIVE
    SHARED gene *archive = s->de_x + DE_ARCHIVE_ROW * TEAM * DIMS;
    MY_ROW(archive, j) = pick(replaces, pick(initialising, trial, old), MY_ROW(archive, j));
#endif
  }
}
