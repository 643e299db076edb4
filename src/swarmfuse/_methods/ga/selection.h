// Tournament selection among the parents, for particle phases.
// Requires `ga_component` (ga.py).

// The stream for choices that concern a whole child, on which the threads of a team must agree.
#if TEAM_RANDOM
#define GA_CHILD_RNG (&s->team_rng)
#else
#define GA_CHILD_RNG (&s->rng)
#endif

// The entrants are the leading digits, in base POPULATION, of a random fraction: a word holds several.
#define GA_ENTRANTS_PER_WORD (POPULATION <= 128 ? 4 : POPULATION <= 16384 ? 2 : 1)

// The best of GA_TOURNAMENT parents, drawn with replacement. The earlier entrant wins a tie.
INLINE slot ga_tournament(Swarm *s) {
  word fraction = random_word(GA_CHILD_RNG);
  slot winner = word_to_slot(high_product(fraction, POPULATION));
  Scores best = PEER_SCORE(s->parent_scores, winner);
  for (int k = 1; k < GA_TOURNAMENT; k++) {
    fraction = k % GA_ENTRANTS_PER_WORD ? fraction * (u32)POPULATION : random_word(GA_CHILD_RNG);
    const slot entrant = word_to_slot(high_product(fraction, POPULATION));
    const Scores score = PEER_SCORE(s->parent_scores, entrant);
    const mask wins = better(score, best);
    winner = pick_slot(wins, entrant, winner);
    best = pick_scores(wins, score, best);
  }
  return winner;
}
