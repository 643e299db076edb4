// A swarm's state, built from the lists of fields that the engine defines, and its trips to and from global memory.
enum { POLISH_OFF, POLISH_STARTING, POLISH_RUNNING };  // the values of `polishing`

#define VALUE_MEMBER(type, name) type name;
#define OWN_MEMBER(type, name, entries, offset) OWNED type *name;
#define SHARED_MEMBER(type, name, offset) SHARED type *name;
#define GLOBAL_MEMBER(type, name, offset) GLOBAL type *name;
#define TABLE_MEMBER(type, name) GLOBAL const type *name;

typedef struct {
  JOB_FIELDS(VALUE_MEMBER)
} Job;

// The part of a swarm that the host reads.
typedef struct {
  UNIFORM_FIELDS(VALUE_MEMBER)
  int best_candidate;
  gene incumbent_x[COORDS];
#if EXTRA_OUTPUTS
  scalar incumbent_outputs[EXTRA_OUTPUTS];
#endif
#if OBJECTIVE_FLAGS
  u32 flag_counts[OBJECTIVE_FLAGS];
#endif
} Head;
#define UNIFORM_BYTES __builtin_offsetof(Head, best_candidate)

typedef struct Swarm {
  UNIFORM_FIELDS(VALUE_MEMBER)
  OWN_FIELDS(OWN_MEMBER)
  SHARED_FIELDS(SHARED_MEMBER)
  BULK_FIELDS(GLOBAL_MEMBER)
  RUN_FIELDS(GLOBAL_MEMBER)
  TABLE_FIELDS(TABLE_MEMBER)
  Job job;
  Team team;
  int index;  // among the swarms of this launch
  int thread;  // THREAD, for functions that are NOINLINE_ON_CPU
  int swarm;  // among the swarms of its run
  u32 key0, key1;
  int starting;  // in particle phases, a cheaper `steps == 0`
  GLOBAL Head *heads;  // of its run
  GLOBAL gene *incumbent_x;
  GLOBAL char *body, *exchange;
  GLOBAL const scalar *row;
  // The particles at hand:
  int me, my_row;
  Scores score;
  Rng rng, team_rng;
  real *my_low, *my_high;
#if OUTLINED  // see `frame.h`
  LOCAL struct Swarm *frame;
  SHARED char *shared;
  int pass_unit;
  struct {
    UNIFORM_FIELDS(VALUE_MEMBER)
  } loaded;
#endif
} Swarm;

#define BUFFERS BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), BUFFER(4), BUFFER(5)

INLINE void open_swarm(Swarm *s, Job job, int index, Team team, SHARED char *shared, GLOBAL char *heads, GLOBAL char *bodies,
                       GLOBAL char *runs, GLOBAL char *tables, GLOBAL char *rows, GLOBAL char *exchange) {
  GRID_DEPENDENCY_WAIT;
  const int search = index / SWARMS;
  const u32 problem = (u32)(job.first_run + search) / (u32)job.runs;
  s->job = job;
  s->thread = THREAD;
  s->team = team;
  s->index = index;
  s->swarm = index % SWARMS;
  s->heads = (GLOBAL Head *)heads + search * SWARMS;
  s->incumbent_x = s->heads[s->swarm].incumbent_x;
  s->body = bodies + (i64)index * BODY_BYTES;
  s->exchange = exchange;
  s->row = (GLOBAL const scalar *)rows + (i64)problem * job.row_stride;
#if !IN_LOCAL
  shared = s->body;
#endif
#if OUTLINED
  s->shared = shared;
  s->pass_unit = 0;
#endif
#define LOAD_UNIFORM(type, name) s->name = s->heads[s->swarm].name;
#define FIND_SHARED(type, name, offset) s->name = (SHARED type *)(shared + offset);
#define FIND_BULK(type, name, offset) s->name = (GLOBAL type *)(s->body + offset);
#define FIND_RUN(type, name, offset) s->name = (GLOBAL type *)(runs + (i64)search * RUN_BYTES + offset);
#define FIND_TABLE(type, name) s->name = (GLOBAL const type *)(tables + job.name##_at + (i64)problem * job.name##_stride);
#ifdef LONG_METHOD  // both structs begin with the uniform fields, and one copy is much sooner compiled
  __builtin_memcpy(s, s->heads + s->swarm, UNIFORM_BYTES);
#else
  UNIFORM_FIELDS(LOAD_UNIFORM)
#endif
  s->starting = s->steps == 0;
  SHARED_FIELDS(FIND_SHARED)
  BULK_FIELDS(FIND_BULK)
  RUN_FIELDS(FIND_RUN)
  TABLE_FIELDS(FIND_TABLE)
  u32 key[4] = {job.first_problem + problem, (u32)(job.first_run + search) % (u32)job.runs, 0, 0};
  philox(key, job.seed0, job.seed1);
  s->key0 = key[0];
  s->key1 = key[1];
}

// Every thread holds the same uniform fields. The barrier keeps a late thread from loading the new ones.
INLINE void close_swarm(const Swarm *s) {
  BARRIER;
#define SAVE_UNIFORM(type, name) s->heads[s->swarm].name = s->name;
#ifdef LONG_METHOD
  __builtin_memcpy(s->heads + s->swarm, s, UNIFORM_BYTES);
#else
  if (THREAD == 0) {
    CHANGING_FIELDS(SAVE_UNIFORM)
  }
#endif
}

// In the `_sync` phase: a bulk array of swarm `k`.
#define ARRAY_OF_SWARM(type, array, k) ((GLOBAL type *)((GLOBAL char *)(array) + (i64)(k) * BODY_BYTES))

// Where a thread's entries of an own field lie in global memory. CPU pointers count whole registers.
#define OWN_IN_BODY(type, entries, offset, thread) ((GLOBAL type *)(s->body + offset) + BLOCKED(thread, entries) / WIDTH)

// Own fields as registers.
#define DECLARE_OWN(type, name, entries, offset) \
  type own_##name[entries];                      \
  s->name = own_##name;
#define LOAD_OWN(type, name, entries, offset) \
  UNROLL for (int k = 0; k < entries; k++) s->name[k] = OWN_IN_BODY(type, entries, offset, thread)[k * BLOCK];
#define SAVE_OWN(type, name, entries, offset) \
  UNROLL for (int k = 0; k < entries; k++) OWN_IN_BODY(type, entries, offset, thread)[k * BLOCK] = s->name[k];

// Turn to the particles that start at `thread`.
INLINE void select_particles(Swarm *s, int thread) {
  s->me = (u32)thread / TEAM;
  s->my_row = BLOCKED(thread, DIMS);
#if !IN_REGISTERS
#define FIND_OWN(type, name, entries, offset) s->name = OWN_IN_BODY(type, entries, offset, thread);
  OWN_FIELDS(FIND_OWN)
#endif
}

INLINE Score incumbent_of(const Swarm *s) { return make_score(s->incumbent_value, s->incumbent_violation); }

#include "variables.h"

// ---- Streams. Philox's counter is (who, swarm and purpose, step), under a key that belongs to the run.

enum { THREAD_STREAM, TEAM_STREAM, FIRST_PURPOSE };

// Four random words that depend only on the run, the swarm, the step, `who` and `purpose` (0 to 200). For any phase.
INLINE void swarm_random(const Swarm *s, int purpose, u32 who, u32 *words) {
  words[0] = who;
  words[1] = (u32)s->swarm | (u32)(FIRST_PURPOSE + purpose) << 24;
  words[2] = (u32)s->steps;
  words[3] = (u32)(s->steps >> 32);
  philox(words, s->key0, s->key1);
}

INLINE void open_stream(const Swarm *s, Rng *g, OWNED const word *saved, u32 purpose, slot who) {
  if (UNLIKELY(s->starting)) {
    word noise[4] = {slot_to_word(who), splat_word((u32)s->swarm | purpose << 24), splat_word(0), splat_word(0)};
    philox_lanes(noise, splat_word(s->key0), splat_word(s->key1));
    seed_from(g, noise);
  } else {
    UNROLL for (int k = 0; k < RNG_WORDS; k++) g->state[k] = OWN(saved, k);
  }
}

INLINE void close_stream(const Rng *g, OWNED word *saved) {
  UNROLL for (int k = 0; k < RNG_WORDS; k++) OWN(saved, k) = g->state[k];
}

// Of word d of a packed string of bits. The others must stay 0.
#define USED_BITS(d) ((d) == COORDS - 1 && DIM % 32 ? (1u << DIM % 32) - 1 : ~0u)

// Fill x with the user's start point of that number if there is one, and otherwise at random.
INLINE void start_point(Swarm *s, slot number) {
  const mask given = number < s->job.start_count;
  const slot first = pick_slot(given, number, splat_slot(0)) * COORDS;
#if HAS_OPEN_VARIABLES
  const real spread = random_unit(&s->rng);
#endif
  EACH_DIM(j, d) {
#if PACKED
    word x = random_word(&s->rng) & USED_BITS(d);
    if (any_lane(given)) x = pick_word(given, READ_WORD_AT(s->starts, first + d), x);
#else
    real x = lesser(LOW(j, d) + (HIGH(j, d) - LOW(j, d)) * random_unit(&s->rng), HIGH(j, d));
#if HAS_OPEN_VARIABLES
    x = SPREAD_FROM_START(d, x, spread);
#endif
    if (any_lane(given)) x = pick(given, READ_AT(s->starts, first + d), x);
#endif
    OWN(s->x, j) = x;
  }
}
#define MY_NUMBER (s->swarm * POPULATION + ME)
