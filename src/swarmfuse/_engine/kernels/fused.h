// The fused driver: a group runs many steps of one swarm, with its state in registers and local memory where it fits.
#if IN_REGISTERS
#define EACH_PARTICLE(thread) for (int thread = THREAD, once_ = 1; once_; once_ = 0)
#elif BLOCK == WIDTH
#define EACH_PARTICLE(thread) for (int thread = 0; thread < BUSY_LANES; thread += WIDTH)
#else
#define EACH_PARTICLE(thread) for (int turn_ = 0, thread = THREAD; turn_ < PADDED * TEAM / THREADS; turn_++, thread += THREADS)
#endif

#define DECLARE_OWN(type, name, entries, offset) \
  type own_##name[entries];                      \
  s->name = own_##name;
#define LOAD_OWN(type, name, entries, offset) \
  UNROLL for (int k = 0; k < entries; k++) s->name[k] = OWN_IN_BODY(type, entries, offset, THREAD)[k * BLOCK];
#define SAVE_OWN(type, name, entries, offset) \
  UNROLL for (int k = 0; k < entries; k++) OWN_IN_BODY(type, entries, offset, THREAD)[k * BLOCK] = s->name[k];

INLINE void fused_step(Swarm *s, int stamp) {
  const int upto = affordable(s);
  bool improved = false;
  EACH_PARTICLE(thread) {
    select_particles(s, thread);
    propose_and_score(s, upto);
    improved |= any_lane(better(s->score, splat_score(record_of(s))));
  }
  if (barrier_any(s->team, improved, stamp) || s->evals == 0) keep_record(s, upto);
  if (upto == s->wanted) EACH_PARTICLE(thread) {
      select_particles(s, thread);
      if (!IN_REGISTERS) s->score = MY_SCORE(s->scores);
      PHASE(accept);
    }
  BARRIER;
  finish_step(s, upto);
}

KERNEL(search, THREADS) {
  Swarm swarm, *s = &swarm;
  DECLARE_TEAM(team, THREADS);
#if IN_LOCAL
  DECLARE_LOCAL(shared, SHARED_BYTES);
  open_swarm(s, job, GROUP, team, shared, BUFFERS);
#else
  open_swarm(s, job, GROUP, team, 0, BUFFERS);
#endif
  if (s->status != RUNNING) return;
#if IN_LOCAL
  EACH_ITEM(i, SHARED_BYTES / 4) ((LOCAL u32 *)shared)[i] = ((GLOBAL u32 *)s->body)[i];
  BARRIER;
#endif
#if IN_REGISTERS
  OWN_FIELDS(DECLARE_OWN)
  OWN_FIELDS(LOAD_OWN)
#endif
#if BOX_IN_REGISTERS
  real low[DIMS], high[DIMS];
  s->my_low = low, s->my_high = high;
  EACH_DIM(j, d) low[j] = s->low[d], high[j] = s->high[d];
#endif

  get_ready(s);
  for (int left = job.steps; left > 0 && may_step(s); left--) fused_step(s, left);

  close_swarm(s);
#if IN_REGISTERS
  OWN_FIELDS(SAVE_OWN)
#endif
#if IN_LOCAL
  EACH_ITEM(i, SHARED_BYTES / 4) ((GLOBAL u32 *)s->body)[i] = ((LOCAL u32 *)shared)[i];
#endif
}
