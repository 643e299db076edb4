// An objective's long reductions over data, which the plan may divide into PARTS, each for a group of its own.
//
// No group can wait for another, so the objective runs once for each such reduction and once more. The run for reduction
// r computes one part of it, stores that among the `partials`, and returns. Later runs skip its loop, and combine the
// parts in a fixed order. The last run has a `reduction` beyond them all, and so reaches the end.
#if PARTS == 1
#define EACH_TERM(number, j, i, n) EACH_SHARE(j, i, n)
#define EACH_TERM_TILE(number, j, i, n, size) EACH_SHARE_TILE(j, i, n, size)
#define EACH_TERM_REST(number, j, i, n, size) EACH_SHARE_REST(j, i, n, size)
#define MY_START(n) 0
#define MY_END(n) (n)
#define IS_MY_REDUCTION(number) true
#define TAKES_FIRST_TERM (THREAD % TEAM == 0)
#define COMBINE_PARTS(number, op, place, value)
#define RETURN_IF_PART(number)
#else
#define PART_START(part, n) (int)((i64)(part) * (n) / PARTS)
#define MY_START(n) PART_START(p->part, n)
#define MY_END(n) PART_START(p->part + 1, n)
#define MY_REST(n, size) (MY_START(n) + TILED_TURNS(MY_END(n) - MY_START(n), size) * TEAM)
#define IS_MY_REDUCTION(number) (p->reduction == (number))
#define EACH_TERM_BETWEEN(number, j, i, start, end, step) \
  if (IS_MY_REDUCTION(number))                            \
    for (int j = 0, i = (start) + (u32)THREAD % TEAM, end_ = (end); i < end_; j += (step), i += (step) * TEAM)
#define EACH_TERM(number, j, i, n) EACH_TERM_BETWEEN(number, j, i, MY_START(n), MY_END(n), 1)
#define EACH_TERM_TILE(number, j, i, n, size) EACH_TERM_BETWEEN(number, j, i, MY_START(n), MY_REST(n, size), size)
#define EACH_TERM_REST(number, j, i, n, size) EACH_TERM_BETWEEN(number, j, i, MY_REST(n, size), MY_END(n), 1)
#define TAKES_FIRST_TERM (p->part == 0 && THREAD % TEAM == 0)
#define RETURN_IF_PART(number) \
  if (p->reduction == (number)) return

// A team member's share of the parts of one result.
#define OVER_PARTS(op, neutral, combined)                                              \
  NOINLINE_ON_CPU real op##_of_parts(GLOBAL const scalar *parts, int member) {         \
    real a = splat(neutral);                                                           \
    for (int k = member; k < PARTS; k += TEAM) {                                       \
      const real b = LANES_OF(const real, parts + k * WIDTH);                          \
      a = combined;                                                                    \
    }                                                                                  \
    return a;                                                                          \
  }
OVER_PARTS(sum, 0, a + b)
OVER_PARTS(product, 1, a * b)
OVER_PARTS(min, INF, pick((b < a) | (b != b), b, a))
OVER_PARTS(max, -INF, pick((b > a) | (b != b), b, a))

// The partials lie as [result][particle][part], with the lanes of a register side by side.
#define PARTS_OF(place) (p->partials + (place) * (PADDED * PARTS))
#define COMBINE_PARTS(number, op, place, value)                                                               \
  do {                                                                                                        \
    if (p->reduction != (number)) value = team_##op(p->team, op##_of_parts(PARTS_OF(place), THREAD % TEAM)); \
    else if (THREAD % TEAM == 0) LANES_OF(real, PARTS_OF(place) + p->part * WIDTH) = value;                   \
  } while (0)
#endif

// A lone particle on a CPU is copied to all lanes, and those take the terms from `i` on. The first turn has the terms that
// do not fill a register. Its other lanes are reset afterwards, so that no later turn needs a mask.
#if TERMS_IN_LANES
#define EACH_TERM_IN_LANES(number, j, i, n)                                                          \
  if (IS_MY_REDUCTION(number))                                                                       \
    for (int j = 0, from_ = MY_START(n), end_ = MY_END(n), to_ = from_ + (end_ - from_ - 1) % WIDTH + 1, \
             i = from_ < (n) - WIDTH ? from_ : (n) - WIDTH;                                          \
         from_ < end_; j++, i = from_ = to_, to_ += WIDTH)
#define IS_NEW_TERM(i) (((i) >= from_) & ((i) < to_))
#define DATA_FROM(i) LANES_OF(const real, p->data + (i))
#define ROW_FROM(i) LANES_OF(const real, p->row + (i))

#define OVER_LANES(op, combined)                \
  NOINLINE real op##_across_lanes(real lanes) {     \
    scalar a = LANE_OF(lanes, 0);               \
    for (int k = 1; k < WIDTH; k++) {           \
      const scalar b = LANE_OF(lanes, k);       \
      a = combined;                             \
    }                                           \
    return splat(a);                            \
  }
OVER_LANES(sum, a + b)
OVER_LANES(product, a * b)
OVER_LANES(min, b < a || b != b ? b : a)
OVER_LANES(max, b > a || b != b ? b : a)
#endif
