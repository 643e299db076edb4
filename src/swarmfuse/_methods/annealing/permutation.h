// The moves of annealing on a permutation. Each changes one stretch of the current point, from `first` to `last`.
// Requires the state of `annealing_component`, and teams of one thread.
#include "numeric.h"

// A kind of move is twice one of these, plus 1 if its stretch is short.
enum {
  MOVE_SWAP,             // the two ends change places
  MOVE_INSERTION,        // the item at one end goes to the other
  MOVE_BLOCK_INSERTION,  // several items do, in their order or reversed
  MOVE_REVERSAL          // the stretch is reversed
};

#define ANNEALING_SHORT_STRETCH MIN(DIM - 1, 4 + DIM / 16)  // the greatest distance between its ends

INLINE bool annealing_move_is_simplest(int kind) { return kind / 2 == MOVE_SWAP; }

// Short moves are few, and often undo one another, so their success counts for less.
INLINE scalar annealing_move_weight(int kind) { return kind % 2 ? K(0.4) : 1; }

// Its ends are far enough apart that no other kind of move is a mere swap, and takes the credit for one.
INLINE void annealing_draw_stretch(Swarm *s, slot *first, slot *last) {
  const int least = MIN(MIN(s->annealing_move / 2 + 1, 3), DIM - 1);
  if (s->annealing_move % 2 || DIM == 1) {
    const slot distance = least + random_below(&s->rng, ANNEALING_SHORT_STRETCH - least + 1);
    *first = to_slot(random_unit(&s->rng) * slot_to_real(DIM - distance));
    *last = *first + distance;
    return;
  }
  const slot one = random_below(&s->rng, DIM - least + 1);
  const slot other = random_below(&s->rng, DIM - least);
  *first = pick_slot(one <= other, one, other);
  *last = pick_slot(one <= other, other, one - 1) + least;
}

INLINE void annealing_swap(Swarm *s, slot first, slot last) {
  const real first_item = READ_AT(s->annealing_x, first);
  const real last_item = READ_AT(s->annealing_x, last);
  EACH_DIM(j, d) OWN(s->x, j) = pick(first == d, last_item, pick(last == d, first_item, splat(s->annealing_x[d])));
}

// The `moved` items at the end of the stretch go to its start, or those at its start to its end.
INLINE void annealing_insert(Swarm *s, slot first, slot last, slot moved, mask to_start, mask reverses) {
  const slot head = pick_slot(to_start, moved, last - first + 1 - moved);  // the items that come from the end
  const slot cut = first + head;
  const mask head_reverses = reverses & to_start;
  const mask tail_reverses = reverses & NOT(to_start);
  EACH_DIM(j, d) {
    const slot in_head = pick_slot(head_reverses, first + last - d, last + 1 - cut + d);
    const slot in_tail = pick_slot(tail_reverses, first + last - d, d - head);
    const slot source = pick_slot(cut > d, in_head, in_tail);
    OWN(s->x, j) = READ_AT(s->annealing_x, pick_slot((first <= d) & (last >= d), source, splat_slot(d)));
  }
}

INLINE void annealing_make_move(Swarm *s) {
  const int move = s->annealing_move / 2;
  slot first, last;
  annealing_draw_stretch(s, &first, &last);
  if (move == MOVE_SWAP) {
    annealing_swap(s, first, last);
    return;
  }
  const slot choice = random_below(&s->rng, 4);
  const slot distance = last - first;
  slot moved = move == MOVE_REVERSAL ? distance + 1 : splat_slot(1);
  if (move == MOVE_BLOCK_INSERTION) {  // short blocks are the likeliest
    const real u = random_unit(&s->rng);
    moved = 2 + to_slot(u * u * u * K(0.5) * slot_to_real(distance));
    moved = pick_slot(moved > distance, distance, moved);
  }
  annealing_insert(s, first, last, moved, (choice & 1) == 0, splat_mask(move == MOVE_REVERSAL) | (choice >= 2));
}
