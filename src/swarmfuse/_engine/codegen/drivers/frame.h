// A long method that is compiled in units, on a GPU. Its phases are then real calls, across which the swarm's uniform
// state cannot stay in registers. It rests in a frame in local memory instead, and each function loads what it reads and
// stores what it has changed. All threads of the group must make each call.
IMPORT(void, outlined_propose, (LOCAL Swarm *frame, int thread));
IMPORT(void, outlined_accept, (LOCAL Swarm *frame, int thread));
#define IMPORT_PASSES(unit) IMPORT(int, outlined_passes_##unit, (LOCAL Swarm *frame, int pass));
EACH_PASS_UNIT(IMPORT_PASSES)

// Arrays are found again from a few addresses, which takes fewer registers than a pointer to each.
INLINE void load_frame(Swarm *s, LOCAL Swarm *frame) {
  frame = AS_LOCAL(LOCAL Swarm *, frame);
  *s = *frame;
  s->frame = frame;
  s->thread = THREAD;
  s->starting = s->steps == 0;
  s->body = AS_GLOBAL(GLOBAL char *, s->body);
#if IN_LOCAL
  SHARED char *shared = AS_LOCAL(LOCAL char *, s->shared);
#else
  SHARED char *shared = s->body;
#endif
#define KEEP_LOADED(type, name) s->loaded.name = s->name;
#define FIND_GLOBAL(type, name) s->name = AS_GLOBAL(GLOBAL const type *, s->name);
  UNIFORM_FIELDS(KEEP_LOADED)
  SHARED_FIELDS(FIND_SHARED)
  BULK_FIELDS(FIND_BULK)
  TABLE_FIELDS(FIND_GLOBAL)
}

// The compiler drops the comparison of a field that nothing can have changed, and with it the field's load.
INLINE void store_frame(Swarm *s) {
#define DIFFERS_scalar(a, b) (real_bits(a) != real_bits(b))
#define DIFFERS_int(a, b) ((a) != (b))
#define DIFFERS_gene(a, b) true
#define DIFFERS_whole DIFFERS_int
#define DIFFERS_u32 DIFFERS_int
#define DIFFERS_i64 DIFFERS_int
#define STORE_CHANGED(type, name) \
  if (THREAD == 0 && DIFFERS_##type(s->name, s->loaded.name)) s->frame->name = s->name;
  BARRIER;
  UNIFORM_FIELDS(STORE_CHANGED)
  BARRIER;
  UNIFORM_FIELDS(KEEP_LOADED)
}

// For a kernel, after `open_swarm`.
#define OPEN_FRAME(s)                  \
  DECLARE_LOCAL_VALUE(Swarm, frame);   \
  if (THREAD == 0) frame = *(s);       \
  BARRIER;                             \
  load_frame(s, &frame)

// A unit runs passes until it comes to one that belongs to another. The unit of a step's last pass is asked first in the
// next step.
INLINE void run_outlined_passes(Swarm *s, int pass) {
  LOCAL Swarm *frame = s->frame;
  store_frame(s);
  while (pass != PASS_READY) {
#define CALL_PASSES(unit) \
  case unit: pass = outlined_passes_##unit(frame, pass); break;
    switch (frame->pass_unit) { EACH_PASS_UNIT(CALL_PASSES) }
  }
  load_frame(s, frame);
}
