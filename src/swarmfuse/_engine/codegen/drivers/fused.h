// The fused driver: a group runs many steps of one swarm, with its state in registers and local memory where it fits.
#if IN_REGISTERS
#define EACH_PARTICLE(thread)
#define TURN_TO(thread)
#elif IS_CPU
#define EACH_PARTICLE(thread) for (int thread = 0; thread < BUSY_PARTICLES; thread += WIDTH)
#else
#define EACH_PARTICLE(thread) for (int turn_ = 0, thread = THREAD; turn_ < PADDED * TEAM / THREADS; turn_++, thread += THREADS)
#endif
#if !IN_REGISTERS
#define TURN_TO(thread) select_particles(s, thread)
#endif

// A method whose first proposal is a branch of its own can have it moved out of the loop, with the registers it needs.
#if METHOD(peels_start) && IN_REGISTERS && !POLISH && !defined(NOINLINE_PHASES)
#define PEELS_START 1
#else
#define PEELS_START 0
#endif

// How many steps can pass, if none sets an incumbent, before any stop rule or pause could apply. At least one.
INLINE int steps_before_stop_check(const Swarm *s, int most) {
  i64 steps = (s->budget - s->evals) / POPULATION;
  if (!POLISHING) {
    const i64 stalls_at = SYNCHRONISES ? s->pause_at : s->improved_at + s->job.stall + 1;
    const i64 last = s->job.max_iters < s->job.pause ? s->job.max_iters + 1 : s->job.pause;
    const i64 iterations = (stalls_at < last ? stalls_at : last) - s->iteration;
    steps = iterations < steps ? iterations : steps;
  }
  return steps < 1 ? 1 : steps < most ? (int)steps : most;
}

// Take steps until one needs the stop rules, and return how many of `left` remain. A step of a small swarm lasts a few
// hundred instructions, so the loop does no bookkeeping that can wait.
INLINE int run_until_stop_check(Swarm *s, int left) {
  const int earlier = s->done;
  s->evals -= s->done;
  s->done = 0;
  int first = s->evals == 0;
  const int most = s->budget - s->evals < POPULATION ? (int)(s->budget - s->evals) : POPULATION;
  const int last = left - (first || s->proposed ? 1 : steps_before_stop_check(s, left));
  s->starting = s->steps == 0;
#if IN_REGISTERS
  OPTIMISATION_BARRIER(s->starting);
  OPTIMISATION_BARRIER(first);
#endif
  if (PEELS_START && UNLIKELY(s->starting)) s->starting = 1, propose(s), s->proposed = 1;
  bool improved, cut = false;
  do {
    const int upto = most < s->wanted ? most : s->wanted;
    improved = first;
    EACH_PARTICLE(thread) {
      TURN_TO(thread);
      const int starting = s->starting;
      if (PEELS_START) s->starting = 0;
      propose(s);
      s->starting = starting;
      cut |= score_points(s, upto);
      improved |= cut | any_lane(better(s->score, splat_score(incumbent_of(s))));
    }
    improved = barrier_any(s->team, improved, left);
    int counted = upto;
#if INTERRUPTIBLE
    if (WARP == 1 || UNLIKELY(improved)) {  // PoCL 3.1 would miscompile what follows a barrier in a branch
      BARRIER;
      cut = barrier_any(s->team, cut, -1 - left);
      if (cut) s->evals += counted = scored_before_cut(s, upto, s->proposed ? earlier : 0);  // now, to guard the incumbent
    }
#endif
    if (UNLIKELY(improved)) update_incumbent(s, best_of(s->team, s->scores, upto));
    const bool complete = counted == s->wanted;
    if (complete) EACH_PARTICLE(thread) {
        TURN_TO(thread);
        if (!IN_REGISTERS) s->score = MY_SCORE(s->scores);
        accept(s);
      }
    BARRIER;
    s->evals += cut ? 0 : upto;
    s->proposed = !complete;
    s->done = complete ? 0 : counted;
    if (complete) end_step(s);
  } while (--left > last && !OUTLINED && !improved && !s->has_converged);
  if (cut ? s->improved : improved) append_history(s);
  apply_stop_rules(s);
  return cut ? 0 : left;
}

KERNEL_WITH_OCCUPANCY(run_steps, THREADS, MIN_GROUPS) {
  Swarm swarm, *s = &swarm;
  DECLARE_TEAM(team, THREADS);
#if IN_LOCAL
  DECLARE_LOCAL(shared, SHARED_BYTES);
  open_swarm(s, job, GROUP_IN_GRID, team, shared, BUFFERS);
#else
  open_swarm(s, job, GROUP_IN_GRID, team, 0, BUFFERS);
#endif
  if (s->status != STATUS_RUNNING) return;
#if IN_LOCAL
  EACH_ITEM(i, SHARED_BYTES / 4) ((LOCAL u32 *)shared)[i] = ((GLOBAL u32 *)s->body)[i];
  BARRIER;
#endif
#if IN_REGISTERS
  const int thread = THREAD;
  OWN_FIELDS(DECLARE_OWN)
  OWN_FIELDS(LOAD_OWN)
  select_particles(s, thread);
  OPTIMISATION_BARRIER(s->me);
  OPTIMISATION_BARRIER(s->my_row);
#endif
#if BOX_IN_REGISTERS
  real low[DIMS], high[DIMS];
  s->my_low = low;
  s->my_high = high;
  EACH_DIM(j, d) low[j] = s->low[d], high[j] = s->high[d];
#endif

  initialise(s);
#if OUTLINED  // only what a step reads takes registers, if no field lives from one step to the next
  OPEN_FRAME(s);
  for (int left = job.steps;; store_frame(s)) {
    load_frame(s, &frame);
    if (left <= 0 || !may_step(s)) break;
    left = run_until_stop_check(s, left);
  }
  BARRIER;
  load_frame(s, &frame);
#else
  for (int left = job.steps; left > 0 && may_step(s);) left = run_until_stop_check(s, left);
#endif

  close_swarm(s);
#if IN_REGISTERS
  OWN_FIELDS(SAVE_OWN)
#endif
#if IN_LOCAL
  EACH_ITEM(i, SHARED_BYTES / 4) ((GLOBAL u32 *)s->body)[i] = ((LOCAL u32 *)shared)[i];
#endif
}
