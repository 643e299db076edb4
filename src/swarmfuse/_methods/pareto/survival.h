// Which points of the pool survive a generation: sort it, let a measure of diversity order the last front that fits,
// and note whether the front has improved. Requires `pool_component`, and before this file a measure of diversity:
//
//   DIVERSITY_START                         its first pass
//   diversity_pair_pass(s, pass, first)     the work of one of its pair passes, for one register. With
//                                           DIVERSITY_JOINS_WORKERS it also takes a `Worker` of several members.
//   diversity_pass(s, pass)                 runs a pass of its own, or follows a pair pass, and returns the next. After
//                                           SURVIVAL_PLACE, the points of the last front with the highest keys survive.
//
// Where the driver has a wide phase, each pair pass takes a step without points. Otherwise the group runs them all.
#include "progress.h"
#include "sorting.h"
#include "stages.h"

// A worker's part of a pair pass. In those that can, `members` threads share the comparisons of each point.
INLINE void survival_pair_pass(Swarm *s, int pass, Worker alone, int members) {
  const Worker worker = joined_workers(alone, members);
#define EACH_PAIR_REGISTER(worker) EACH_OF_WORKER(k, CEILING(PLACES, WIDTH), worker)
  if (pass == SURVIVAL_COUNT_DOMINATORS) EACH_PAIR_REGISTER(worker) sort_count_dominators(s, k * WIDTH, worker);
  else if (pass == SURVIVAL_REMOVE_FRONT) EACH_PAIR_REGISTER(worker) sort_remove_front(s, k * WIDTH, worker);
  else if (pass == SURVIVAL_PLACE) EACH_PAIR_REGISTER(worker) sort_place_survivors(s, k * WIDTH, worker);
  else if (pass == SURVIVAL_COMPARE) EACH_PAIR_REGISTER(alone) progress_compare(s, k * WIDTH);
#ifdef DIVERSITY_JOINS_WORKERS
  else EACH_PAIR_REGISTER(worker) diversity_pair_pass(s, pass, k * WIDTH, worker);
#else
  else EACH_PAIR_REGISTER(alone) diversity_pair_pass(s, pass, k * WIDTH);
#endif
}

// Fronts are listed until there are enough points. If the ranked ones run out first, the unranked ones follow.
INLINE int survival_list(Swarm *s) {
  const int count = sort_list(s);
  if (s->sort_listing == LIST_REST) return DIVERSITY_START;
  if (s->sort_listing == LIST_FRONT && count == 0) {
    s->sort_listing = LIST_UNRANKED;
    return SURVIVAL_COUNT_TAKEN;
  }
  s->sort_last_start = s->sort_last_end;
  s->sort_last_end += count;
  if (s->sort_listing == LIST_FRONT) {
    if (s->sort_fronts++ == 0) s->sort_first_size = count;
    s->sort_ranked = s->sort_last_end;
  }
  if (s->sort_last_end < POPULATION) return SURVIVAL_REMOVE_FRONT;
  s->sort_listing = LIST_REST;
  return SURVIVAL_COUNT_TAKEN;
}

// Run a pass of the group, or follow a pair pass that has been run. Returns the next pass.
INLINE int survival_pass(Swarm *s, int pass) {
  if (pass == SURVIVAL_COUNT_DOMINATORS || pass == SURVIVAL_REMOVE_FRONT || pass == SURVIVAL_COUNT_TAKEN) {
    sort_count_taken(s);
    return SURVIVAL_LIST;
  }
  if (pass == SURVIVAL_LIST) return survival_list(s);
  if (pass == SURVIVAL_PLACE) {
    s->front_size = MIN(s->sort_first_size, POPULATION);
    if (!progress_is_watched(s)) s->progress_at = s->iteration;
    if (progress_is_watched(s) || SURVIVAL_NEEDS_RANGES) progress_find_ranges(s);
    return progress_is_watched(s) ? SURVIVAL_COMPARE : PASS_READY;
  }
  if (pass == SURVIVAL_COMPARE) {
    if (progress_has_gained(s)) progress_remember(s);
    return PASS_READY;
  }
  return diversity_pass(s, pass);
}

// A pair pass is two links of the chain, its work and what follows, with a barrier between them.
#define SURVIVAL_WORK 1000  // added to a pair pass for the first link

NOINLINE_ON_CPU int survival_link(Swarm *s, int link) {
  if (link >= SURVIVAL_WORK) {
    survival_pair_pass(s, link - SURVIVAL_WORK, worker_of_group(s), THREADS >= 4 * PLACES ? 4 : THREADS >= 2 * PLACES ? 2 : 1);
    return link - SURVIVAL_WORK;
  }
  const int next = link == PASS_START ? SURVIVAL_COUNT_DOMINATORS : survival_pass(s, link);
  if (next < FIRST_PAIR_PASS) return next;
  if (!HAS_WIDE_PHASE) return next + SURVIVAL_WORK;
  s->survival_wide_pass = next;
  return PASS_READY;
}

INLINE void survival_wide(Swarm *s, Worker worker) {
  if (s->survival_wide_pass) survival_pair_pass(s, s->survival_wide_pass, worker, POOL_PAIR_THREADS);
}

// The `update` phase. Returns whether the generation is complete.
INLINE bool survival_update(Swarm *s) {
  const int resumed = s->survival_wide_pass;
  s->survival_wide_pass = 0;
  if (!resumed) {
    if (s->improved && s->front_size == 0) s->progress_at = s->iteration;  // the violation has fallen
    s->sort_listing = LIST_FRONT;
    s->sort_fronts = s->sort_first_size = s->sort_ranked = s->sort_last_end = 0;
  }
  RUN_PASSES(resumed ? resumed : PASS_START, survival_link)
  s->improved_at = s->progress_at;
  if (s->survival_wide_pass) {
    s->wanted = 0;
    return false;
  }
  s->has_converged = s->job.may_converge && s->iteration - s->progress_at >= s->job.survival_patience;
  pool_want_generation(s);
  return true;
}
