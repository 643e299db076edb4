// The polish for bits and permutations: try the incumbent's neighbours in turn, until a whole round finds no better one.
// A neighbour has one bit flipped; or two places swapped, or the stretch between them reversed.
#if PACKED
#define NEIGHBOURS DIM

INLINE void polish_propose(Swarm *s) {
  const slot bit = (s->polish_next + ME) % DIM;
  const word flipped = splat_word(1) << slot_to_word(bit & 31);
  EACH_DIM(j, d) OWN(s->x, j) = s->incumbent_x[d] ^ pick_word((bit >> 5) == d, flipped, splat_word(0));
}

#else
#define NEIGHBOURS (POLISH_MOVES * DIM * POLISH_SPANS)

INLINE void polish_propose(Swarm *s) {
  const slot move = (s->polish_next + ME) % NEIGHBOURS, pair = move / POLISH_MOVES;
  const slot one = pair % DIM, other = (one + 1 + pair / DIM) % DIM;
  const slot first = pick_slot(one < other, one, other), last = one + other - first;
  const mask reverses = move % POLISH_MOVES == 1;
  EACH_DIM(j, d) {
    const mask moved = (first == d) | (last == d) | (reverses & (first < d) & (last > d));
    OWN(s->x, j) = READ_AT(s->incumbent_x, pick_slot(moved, first + last - d, splat_slot(d)));
  }
}
#endif

INLINE void polish_accept(Swarm *s) {}

INLINE bool polish_update(Swarm *s) {
  s->polish_left = s->polishing == 1 || s->improved ? NEIGHBOURS : s->polish_left - s->wanted;
  s->polish_next = (s->polish_next + s->wanted) % NEIGHBOURS;
  const int most = POPULATION < s->job.polish_step ? POPULATION : s->job.polish_step;
  s->wanted = s->polish_left < most ? s->polish_left : most;
  s->has_converged = s->polish_left == 0;
  return true;
}
