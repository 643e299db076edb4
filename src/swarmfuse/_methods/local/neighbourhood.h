// Neighbourhood search, the polish for bits and permutations: try the incumbent's neighbours in turn, until none is better.
// A neighbour has one bit flipped; or two places swapped, or the stretch between them reversed. The functions are named as
// in `solver.h`. Requires the state of `neighbourhood_component`.
#include "passes.h"

#if PACKED
#define NEIGHBOURS DIM

INLINE void neighbourhood_propose(Swarm *s) {
  const slot bit = (s->neighbourhood_next + ME) % DIM;
  const word flipped = splat_word(1) << slot_to_word(bit & 31);
  EACH_DIM(j, d) OWN(s->x, j) = s->incumbent_x[d] ^ pick_word((bit >> 5) == d, flipped, splat_word(0));
}

#else
#define NEIGHBOURS (NEIGHBOURHOOD_MOVES * DIM * NEIGHBOURHOOD_DISTANCES)

INLINE void neighbourhood_propose(Swarm *s) {
  const slot move = (s->neighbourhood_next + ME) % NEIGHBOURS;
  const slot pair = move / NEIGHBOURHOOD_MOVES;
  const slot one = pair % DIM;
  const slot other = (one + 1 + pair / DIM) % DIM;
  const slot first = pick_slot(one < other, one, other);
  const slot last = one + other - first;
  const mask reverses = move % NEIGHBOURHOOD_MOVES == 1;
  EACH_DIM(j, d) {
    const mask moved = (first == d) | (last == d) | (reverses & (first < d) & (last > d));
    OWN(s->x, j) = READ_AT(s->incumbent_x, pick_slot(moved, first + last - d, splat_slot(d)));
  }
}
#endif

// Turn to the next neighbours, of which `untried` are left.
INLINE int neighbourhood_advance(Swarm *s, int untried) {
  const int most = POPULATION < s->job.neighbourhood_per_step ? POPULATION : s->job.neighbourhood_per_step;
  s->neighbourhood_untried = untried;
  s->neighbourhood_next = (s->neighbourhood_next + s->wanted) % NEIGHBOURS;
  s->wanted = untried < most ? untried : most;
  return untried ? PASS_READY : PASS_FINISHED;
}

INLINE int neighbourhood_start(Swarm *s) { return neighbourhood_advance(s, NEIGHBOURS); }

// Its one pass, which follows each step. It changes only uniform fields, so it needs no barrier.
INLINE int neighbourhood_pass(Swarm *s) {
  return neighbourhood_advance(s, s->improved ? NEIGHBOURS : s->neighbourhood_untried - s->wanted);
}

// ---- The phases of the polish

INLINE void polish_propose(Swarm *s) { neighbourhood_propose(s); }

INLINE void polish_accept(Swarm *s) {}  // the driver keeps the incumbent, which is all that this solver needs

INLINE bool polish_update(Swarm *s) {
  const int next = s->polishing == POLISH_STARTING ? neighbourhood_start(s) : neighbourhood_pass(s);
  s->has_converged = next == PASS_FINISHED;
  return true;
}
