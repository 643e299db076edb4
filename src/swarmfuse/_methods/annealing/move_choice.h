// Which kind of move a step of annealing makes. A kind's share of the steps follows the square root of its recent success:
// how far its accepted moves changed the energy, up or down. Requires the state of `annealing_component`.
#include "numeric.h"
#if PACKED
#include "bits.h"
#else
#include "permutation.h"
#endif

#define ANNEALING_EVEN_SHARE K(0.15)  // of the steps, which all kinds divide equally, so that none is forgotten
#define ANNEALING_WINDOWS 64  // in a restart. After each the shares are set, and the past is discounted.
#define ANNEALING_MEMORY K(0.75)
#define ANNEALING_LEAST_WINDOW (2 * ANNEALING_MOVE_KINDS)  // in steps
#define ANNEALING_LONGEST_WINDOW 65536

#define EACH_MOVE_KIND(kind) for (int kind = 0; kind < ANNEALING_MOVE_KINDS; kind++)

// For one thread.
INLINE void annealing_set_shares(Swarm *s) {
  scalar total = 0;
  EACH_MOVE_KIND(kind) {
    s->annealing_shares[kind] = annealing_move_weight(kind) * sqrt(s->annealing_successes[kind] / (s->annealing_tries[kind] + 1));
    total += s->annealing_shares[kind];
    s->annealing_successes[kind] = s->annealing_successes[kind] > EPSILON ? ANNEALING_MEMORY * s->annealing_successes[kind] : 0;
    s->annealing_tries[kind] *= ANNEALING_MEMORY;
  }
  const scalar even = total > 0 ? ANNEALING_EVEN_SHARE : 1;
  EACH_MOVE_KIND(kind)
    s->annealing_shares[kind] = even / ANNEALING_MOVE_KINDS + (total > 0 ? (1 - even) * s->annealing_shares[kind] / total : 0);
}

INLINE void annealing_credit_move(Swarm *s, scalar success) {
  const i64 steps = ++s->annealing_window_steps;
  const bool is_long = steps * s->wanted * ANNEALING_WINDOWS >= s->annealing_length || steps >= ANNEALING_LONGEST_WINDOW;
  if (is_long && steps >= ANNEALING_LEAST_WINDOW) s->annealing_window_steps = 0;
  if (MY_THREAD != 0) return;
  s->annealing_tries[s->annealing_move] += 1;
  s->annealing_successes[s->annealing_move] += success;
  if (s->annealing_window_steps == 0) annealing_set_shares(s);
}

// Multiples of the golden ratio spread the kinds over the steps more evenly than random numbers would.
INLINE int annealing_next_move(const Swarm *s) {
  scalar u = (scalar)((u32)s->steps * 0x9E3779B9u >> 8) * K(0x1p-24);
  if (s->annealing_shares[0] == 0) return (int)(s->steps % ANNEALING_MOVE_KINDS);
  int move = 0;
  for (int kind = 0; kind < ANNEALING_MOVE_KINDS - 1; kind++) {
    u -= s->annealing_shares[kind];
    move += u >= 0;
  }
  return move;
}
