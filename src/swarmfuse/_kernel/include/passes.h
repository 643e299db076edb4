// A swarm phase as a chain of passes. A pass has no barrier, so no thread may read in it what another writes in it, and
// it returns the pass that follows. All share one barrier and have one call site each, which keeps builds short.
enum {
  READY,     // the next step is prepared
  FINISHED,  // a search has ended, and its owner decides what follows
  NEWTON_PASSES = 10,
  CMA_PASSES = 20,
  DE_PASSES = 30,
  OWNER_PASSES = 40
};
#define RUN_PASSES(first, run)                  \
  for (int pass_ = (first); pass_ != READY;) {  \
    pass_ = run(s, pass_);                      \
    BARRIER;                                    \
  }

#define EPSILON (DOUBLE ? K(0x1p-52) : K(0x1p-23))
#if IS_CPU  // a true lane of a CPU's mask is -1
#define ONE_IF(m) (-(m))
#else
#define ONE_IF(m) ((slot)(m))
#endif
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Loops that the group shares, an entry or a register of entries at a time. A function that is NOINLINE_ON_CPU cannot use THREAD.
#define EACH_ENTRY(i, n) for (int i = MY_THREAD; i < (n); i += THREADS)
#define EACH_REGISTER(first, n) for (int first = MY_THREAD * WIDTH; first < (n); first += THREADS * WIDTH)
#define REGISTER_AT(place) LANES_OF(real, place)

INLINE scalar sum_of_lanes(real a) {
  scalar sum = 0;
  UNROLL for (int i = 0; i < WIDTH; i++) sum += LANE_OF(a, i);
  return sum;
}

// How far apart two values near `value` can be through rounding alone.
INLINE scalar rounding_near(scalar value) { return (DOUBLE ? 32 : 2) * EPSILON * fabs(value); }
