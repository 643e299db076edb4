// A swarm phase as a chain of passes. Requires only the kernel language.
//
// A pass has no barrier, so no thread may read in it what another writes in it, and it returns the pass that follows.
// All passes share one barrier and have one call site each, which keeps builds short.
//
// A method (the owner) may run several solvers in turn. It handles the first four passes below, and hands every other
// to the solver that is running. So each solver numbers its passes from FIRST_SOLVER_PASS, whatever the others do.
enum {
  PASS_READY,     // the chain ends: the next step is prepared
  PASS_FINISHED,  // the solver has ended, and the owner takes its result
  PASS_CHOOSE,    // the owner chooses what runs next
  PASS_START,     // the owner starts a solver that it has already chosen
  PASS_RESUME,    // the solver's first pass after a step
  FIRST_SOLVER_PASS
};

// A scheme with `pass_units` may be compiled in that many units. IN_UNIT(k, call) is the pass that `call` returns, in unit
// k. In any other unit it is a negative number, which the method must return as it is: unit k then takes the pass anew.
#if OUTLINED
INLINE void run_outlined_passes(Swarm *s, int pass);
#define RUN_PASSES(first, run) run_outlined_passes(s, first);
#define IN_UNIT(unit, call) ((unit) % PASS_UNITS == THIS_PASS_UNIT ? (call) : -1 - (unit) % PASS_UNITS)
#define UNIT_OF(negative) (-1 - (negative))
#else
#define RUN_PASSES(first, run)                      \
  for (int pass_ = (first); pass_ != PASS_READY;) { \
    pass_ = run(s, pass_);                          \
    BARRIER;                                        \
  }
#define IN_UNIT(unit, call) (call)
#endif

// Loops that the group shares within a pass, an entry or a register of entries at a time. They use MY_THREAD, since a
// function that is NOINLINE_ON_CPU cannot use THREAD.
#define EACH_ENTRY(i, n) for (int i = MY_THREAD; i < (n); i += THREADS)
#define EACH_REGISTER(first, n) for (int first = MY_THREAD * WIDTH; first < (n); first += THREADS * WIDTH)

// One of the threads that share a pass: those of the group, or in the wide phase those of the whole device.
typedef struct {
  int number, count;
  int member, members;  // among the neighbouring threads that act as one worker, and share its inner loops
} Worker;

INLINE Worker worker_of_group(const Swarm *s) {
  const Worker worker = {MY_THREAD, THREADS, 0, 1};
  return worker;
}

// Where the threads of a warp can exchange values, join them in `members`, a power of two. Elsewhere each stays alone.
INLINE Worker joined_workers(Worker worker, int members) {
  const Worker joined = {worker.number / members, worker.count / members, worker.number % members, members};
  return WARP > 1 ? joined : worker;
}

#define EACH_OF_MEMBER(i, from, to, worker) for (int i = (from) + (worker).member; i < (to); i += (worker).members)
#if WARP > 1
#define OVER_MEMBERS(name, combined)                                          \
  INLINE real name(Worker worker, real a) {                                   \
    UNROLL for (int distance = WARP / 2; distance; distance /= 2)             \
      if (distance < worker.members) {                                        \
        const real b = warp_swap_among(worker.members, a, distance);          \
        a = combined;                                                         \
      }                                                                       \
    return a;                                                                 \
  }
#define WORKER_SYNC(worker) warp_sync_among((worker).members)
OVER_MEMBERS(worker_sum, a + b)
OVER_MEMBERS(worker_min, lesser(a, b))
OVER_MEMBERS(worker_max, greater(a, b))
#else
#define WORKER_SYNC(worker)
#define worker_sum(worker, a) (a)
#define worker_min(worker, a) (a)
#define worker_max(worker, a) (a)
#endif

// A worker's part of a loop over `0 <= i < n`. A core takes neighbouring items, and so does a warp.
#if IS_CPU
#define EACH_OF_WORKER(i, n, worker) \
  for (int i = (i64)(worker).number * (n) / (worker).count, end_ = (i64)((worker).number + 1) * (n) / (worker).count; i < end_; i++)
#else
#define EACH_OF_WORKER(i, n, worker) for (int i = (worker).number; i < (n); i += (worker).count)
#endif
