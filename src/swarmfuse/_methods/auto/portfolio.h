// Which search a swarm of the portfolio runs next, and what it learns from one that has ended.
#include "../de/operators.h"
#include "../local/refine.h"

// Quasi-Newton; CMA-ES with a growing population; differential evolution; CMA-ES with a small population and deviation.
enum { LOCAL_KIND, WIDE_KIND, DE_KIND, NARROW_KIND, KINDS };

#define AUTO_SCORE(name) make_score(s->auto_##name##_value, s->auto_##name##_violation)
#define SET_AUTO_SCORE(name) \
  (s->auto_##name##_value = s->search_top_value, s->auto_##name##_violation = s->search_top_violation)
#define AUTO_HAS_TRIED(kind) (s->auto_tried >> (kind) & 1)

// About how many evaluations are left.
INLINE scalar auto_left(const Swarm *s) {
  const scalar evals = (scalar)(s->budget - s->evals), steps = (scalar)(s->job.max_iters - s->iteration + 1);
  return MAX(MIN(evals, steps * (POPULATION / 4)), 2);
}

// The kind that set the incumbent gets more. So do local searches, as long as their best beats the worst wide search.
INLINE scalar auto_share(const Swarm *s, int kind) {
  const bool promising = s->auto_locals < 3 || beats(AUTO_SCORE(local), AUTO_SCORE(wide));
  const scalar share = kind == LOCAL_KIND  ? s->job.auto_local_share * (promising ? 4 : 1)
                       : kind == WIDE_KIND ? s->job.auto_wide_share
                       : kind == DE_KIND   ? s->job.auto_de_share
                                           : s->job.auto_narrow_share;
  return kind == s->auto_favourite ? s->job.auto_favour * share : share;
}

INLINE int auto_next_kind(const Swarm *s) {
  if (s->polishing) return NARROW_KIND;
  if (s->auto_unfinished) return LOCAL_KIND;
  int next = s->swarm % KINDS;
  for (int kind = 0; kind < KINDS; kind++)
    if (s->auto_spent[kind] * auto_share(s, next) < s->auto_spent[next] * auto_share(s, kind)) next = kind;
  return next;
}

// The population of a kind's search number `turn`, an even number. It grows by `growth` three times, and then by half,
// until it has filled the `room`. After that it is any size.
INLINE int auto_size(int first, scalar growth, int turn, int room, scalar affordable, scalar chance) {
  scalar size = first;
  bool filled = false;
  for (int k = 0; k < turn && !filled; k++) filled = size >= room, size *= k < 3 ? growth : K(1.5);
  if (filled) size = room * (K(0.1) + K(0.9) * chance);
  size = MIN(MIN(size, affordable), room);
  return MAX((int)size / 2 * 2, first);
}

// A search starts at the incumbent, anywhere, or a hop from the incumbent: a random distance, or anywhere in a few
// coordinates. Returns whether it hops.
INLINE bool auto_place(Swarm *s, int kind) {
  scalar choice, distance;
  search_random(s, DIM + 1, &choice, &distance);
  const bool wide = kind == WIDE_KIND, follows_x0 = wide && s->auto_wide == 0 && s->job.start_count > 0;
  const bool stays = s->auto_searches == 0 || s->auto_unfinished || follows_x0;
  const scalar wide_hops = s->auto_wide < 2 ? 0 : seeks_agreement(s) ? K(0.4) : K(0.8);
  const bool hops = !stays && s->incumbent_value < LARGEST && choice < (kind == DE_KIND ? 0 : wide ? wide_hops : K(0.5));
  const bool in_few = hops && !wide && choice < K(0.25);
  const scalar chance = stays ? 0 : in_few ? (1 + 3 * distance) / (DIM + 2) : 1;
  search_open(s, chance, hops && !in_few ? K(0.02) + K(0.3) * distance * distance : 1);
  s->auto_independent = !hops && !s->auto_unfinished;
  return hops;
}

// Populations start with a low crossover rate and a high one in turn. Later ones may also live longer.
INLINE void auto_start_de(Swarm *s, scalar size_chance, scalar life_chance) {
  const scalar left = auto_left(s), generations = s->job.auto_de_generations;
  s->auto_de_size = auto_size(s->job.auto_de_first, 2, s->auto_de, POPULATION, left / generations, size_chance);
  const scalar life = generations * s->auto_de_size * (s->auto_de > 4 ? 1 + 4 * life_chance : 1);
  s->auto_allowance = MIN(K(0.8) * left, life);
  de_start(s, s->auto_de_size, s->auto_de++ % 2 ? K(0.8) : K(0.2));
}

// Start the search of the kind that is furthest behind its share, and return its first pass.
INLINE int auto_choose(Swarm *s) {
  scalar u, v;
  search_random(s, DIM, &u, &v);
  const int kind = s->auto_kind = auto_next_kind(s), usual = s->job.cma_first_size;
  const bool hops = auto_place(s, kind);
  s->refine_newton = kind == LOCAL_KIND;
  if (kind == LOCAL_KIND) {
    s->auto_allowance = MIN(auto_left(s) / 2, K(DIM + 8) * (60 + 10 * DIM));
    return newton_start(s, false);
  }
  if (kind == DE_KIND) return auto_start_de(s, u, v), READY;
  if (kind == NARROW_KIND)
    return cma_plan(s, usual + (int)(usual * u * u) * 2, (hops ? K(0.06) : K(0.2)) * (K(0.03) + K(0.97) * v * v * v));
  // A large population that starts too wide spans a mirror image of the box, and is drawn to the wall between them.
  const int size = auto_size(usual, 3, s->auto_wide, CMA_ROOM, auto_left(s) / (100 + 15 * DIM), u);
  return cma_plan(s, size, s->auto_wide++ < 2 ? K(0.2) : K(0.1));
}

// Once searches have disagreed, more evaluations must pass: a fixed number, and twice those that the incumbent took.
INLINE bool auto_is_sure(const Swarm *s, int agreed, bool contested, i64 found_at) {
  const scalar patience = contested ? s->job.auto_patience + 2 * (scalar)found_at : s->job.auto_patience / 16;
  return seeks_agreement(s) && agreed >= s->job.auto_quorum && (scalar)s->evals >= patience;
}

// What `auto_share` goes by.
INLINE void auto_keep_accounts(Swarm *s, int kind, int outcome) {
  if (MY_THREAD == 0) s->auto_spent[kind] += (scalar)(s->evals - s->search_began);
  if (outcome == BETTER) s->auto_favourite = s->auto_searches >= KINDS - 1 ? kind : KINDS;
  const Score top = SEARCH_SCORE(top);
  if (kind == LOCAL_KIND && s->auto_independent && (s->auto_locals++ == 0 || beats(top, AUTO_SCORE(local))))
    SET_AUTO_SCORE(local);
  if (kind == WIDE_KIND && (!AUTO_HAS_TRIED(kind) || beats(AUTO_SCORE(wide), top))) SET_AUTO_SCORE(wide);
  s->auto_searches++, s->auto_tried |= 1 << kind;
}

INLINE void auto_conclude(Swarm *s) {
  const int kind = s->auto_kind;
  const bool thorough = kind != LOCAL_KIND;  // a local search may stop at a mere kink
  const bool was_resolved = s->search_resolved;
  const int outcome = search_conclude(s, s->auto_independent, thorough);
  const bool disagrees = outcome == WORSE ? thorough : outcome == BETTER && was_resolved;
  const bool plateau = thorough && s->search_windows == 1 && s->search_range == 0;  // agreement there proves nothing
  s->auto_contested |= disagrees || plateau || incumbent_of(s).violation > 0;
  s->auto_unfinished = kind == DE_KIND && outcome == BETTER && !s->search_resolved;
  if (outcome == BETTER) s->auto_found_at = s->evals;
  auto_keep_accounts(s, kind, outcome);
  const bool unanimous = !s->auto_contested && s->search_matches >= 3 * s->job.auto_quorum;
  const bool varied = AUTO_HAS_TRIED(WIDE_KIND) && (AUTO_HAS_TRIED(DE_KIND) || unanimous);
  s->has_converged = !SYNCHRONISES && varied && auto_is_sure(s, s->search_matches, s->auto_contested, s->auto_found_at);
}
