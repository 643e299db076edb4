// Non-dominated sorting of the pool (Deb et al., 2002), which lists its places front by front. Requires `pool_component`.
//
// The work that compares all points with all others is in pair passes. Each takes one register of places or of
// positions in the list, and writes only to those, so that any number of threads can share it.
//
// Only feasible points get a rank, and of points with equal objectives only one. The others are listed together after
// the last front, with minus their violation as their key: so feasible beats infeasible, and less violation beats more.
#include "pool.h"

// The values of `sort_dominators` that are no counts.
#define SORT_UNRANKED K(-1)
#define SORT_LISTED K(-2)

// Which places `sort_list` takes next.
enum { LIST_FRONT, LIST_UNRANKED, LIST_REST };

INLINE real sort_count_if(mask m, scalar weight) { return pick(m, splat(weight), splat(0)); }

// Pair pass: count each place's dominators, and the copies of its objectives.
INLINE void sort_count_dominators(Swarm *s, int first, Worker worker) {
  real f[OBJECTIVES];
  EACH_OBJECTIVE(k) f[k] = REGISTER_AT(OBJECTIVE_ROW(s->pool_f, k) + first);
  real no_worse_count = splat(0);
  real copies = splat(0);
  real earlier_copies = splat(0);
  UNROLL_LOADS EACH_OF_MEMBER(other, 0, PLACES, worker) {
    mask no_worse = splat_mask(s->pool_violation[other] == 0);
    mask equal = no_worse;
    EACH_OBJECTIVE(k) {
      const scalar theirs = OBJECTIVE_ROW(s->pool_f, k)[other];
      no_worse &= theirs <= f[k];
      equal &= theirs == f[k];
    }
    no_worse_count += sort_count_if(no_worse, 1);
    copies += sort_count_if(equal, 1);
    earlier_copies += sort_count_if(equal & (other < first + lane_numbers()), 1);
  }
  no_worse_count = worker_sum(worker, no_worse_count);
  copies = worker_sum(worker, copies);
  const mask is_copy = worker_sum(worker, earlier_copies) > K(0);
  if (worker.member > 0) return;
  const mask unranked = is_copy | (REGISTER_AT(s->pool_violation + first) > K(0));
  REGISTER_AT(s->sort_dominators + first) = pick(unranked, splat(SORT_UNRANKED), no_worse_count - copies);
  REGISTER_AT(s->sort_copies + first) = copies;
}

// Pair pass: take the front that was listed last, with its copies, out of the counts.
INLINE void sort_remove_front(Swarm *s, int first, Worker worker) {
  const real dominators = REGISTER_AT(s->sort_dominators + first);
  if (!any_lane(dominators > K(0))) return;
  real f[OBJECTIVES];
  EACH_OBJECTIVE(k) f[k] = REGISTER_AT(OBJECTIVE_ROW(s->pool_f, k) + first);
  real removed = splat(0);
  UNROLL_LOADS EACH_OF_MEMBER(other, s->sort_last_start, s->sort_last_end, worker) {
    mask dominates = splat_mask(true);
    EACH_OBJECTIVE(k) dominates &= OBJECTIVE_ROW(s->sort_f, k)[other] <= f[k];
    removed += sort_count_if(dominates, s->sort_key[other]);
  }
  removed = worker_sum(worker, removed);
  WORKER_SYNC(worker);  // every member has read the count
  if (worker.member == 0) REGISTER_AT(s->sort_dominators + first) = pick(dominators > K(0), dominators - removed, dominators);
}

// ---- Listing is a stream compaction, in two passes. Each of the first SORT_THREADS threads takes a range of places.

#define SORT_THREADS MIN(THREADS, SORT_MOST_THREADS)
#define EACH_OF_RANGE(place, thread) \
  for (int place = (thread) * CEILING(PLACES, SORT_THREADS); place < MIN(((thread) + 1) * CEILING(PLACES, SORT_THREADS), PLACES); place++)

INLINE bool sort_takes(const Swarm *s, int place) {
  const scalar dominators = s->sort_dominators[place];
  return s->sort_listing == LIST_REST ? dominators != SORT_LISTED : dominators == (s->sort_listing == LIST_FRONT ? 0 : SORT_UNRANKED);
}

INLINE void sort_count_taken(Swarm *s) {
  EACH_ENTRY(thread, SORT_THREADS) {
    int count = 0;
    EACH_OF_RANGE(place, thread) count += sort_takes(s, place);
    s->sort_counts[thread] = count;
  }
}

// Append the places that are taken to the list, and return how many there are. Until a measure of diversity replaces
// it, the key of a ranked point is its number of copies.
INLINE int sort_list(Swarm *s) {
  const int start = s->sort_last_end;
  int position = start;
  int count = 0;
  // A warp shares the counts of the earlier warps, and of all. Its threads then add those within it.
  const Worker worker = joined_workers(worker_of_group(s), WARP);
  const int own_from = MY_THREAD - worker.member;
  int earlier = 0;
  EACH_OF_MEMBER(thread, 0, SORT_THREADS, worker) {
    earlier += thread < own_from ? s->sort_counts[thread] : 0;
    count += s->sort_counts[thread];
  }
  position += (int)worker_sum(worker, (scalar)earlier);
  count = (int)worker_sum(worker, (scalar)count);
  for (int thread = own_from; thread < MIN(MY_THREAD, SORT_THREADS); thread++) position += s->sort_counts[thread];
  EACH_ENTRY(thread, SORT_THREADS) EACH_OF_RANGE(place, thread) {
    if (!sort_takes(s, place)) continue;
    const bool ranked = s->sort_listing == LIST_FRONT;
    s->sort_dominators[place] = SORT_LISTED;
    s->sort_place[position] = place;
    s->sort_rank[position] = ranked ? s->sort_fronts : INF;
    s->sort_key[position] = ranked ? s->sort_copies[place] : -s->pool_violation[place];
    s->sort_front_start[position] = start;
    s->sort_front_end[position] = start + count;
    EACH_OBJECTIVE(k) OBJECTIVE_ROW(s->sort_f, k)[position] = OBJECTIVE_ROW(s->pool_f, k)[place];
    position++;
  }
  return count;
}

// Pair pass: copy the list to the pool, with the last front in the order of its keys. So its best keys survive.
INLINE void sort_place_survivors(Swarm *s, int first, Worker worker) {
  const slot position = first + lane_numbers();
  const mask contested = (position >= s->sort_last_start) & (position < s->sort_last_end);
  const real key = REGISTER_AT(s->sort_key + first);
  slot ahead = splat_slot(0);
  if (any_lane(contested)) {
    UNROLL_LOADS EACH_OF_MEMBER(other, s->sort_last_start, s->sort_last_end, worker) {
      const scalar theirs = s->sort_key[other];
      ahead += ONE_IF((theirs > key) | ((theirs == key) & (other < position)));
    }
  }
  const slot target = pick_slot(contested, s->sort_last_start + to_slot(worker_sum(worker, slot_to_real(ahead))), position);
  if (worker.member > 0) return;
  for (int lane = 0; lane < WIDTH && first + lane < PLACES; lane++) {
    const int to = LANE_OF(target, lane);
    s->pool_order[to] = s->sort_place[first + lane];
    s->pool_rank[to] = s->sort_rank[first + lane];
    s->pool_key[to] = LANE_OF(key, lane);
  }
}
