// How particles map to lanes and to memory.
//
// Thread t of a swarm is member t % TEAM of particle t / TEAM, and owns that particle's coordinates member, member + TEAM...
// Whatever is stored per thread lies in blocks of BLOCK threads, as [block][entry][thread], so that one access by a
// SIMD register or a warp is contiguous.
#if PACKED
typedef u32 gene;
typedef word genes;
#define GATHER_GENES GATHER_BLOCKED_WORDS
#else
typedef scalar gene;
typedef real genes;
#define GATHER_GENES GATHER_BLOCKED
#endif

#if IN_LOCAL
#define SHARED LOCAL
#else
#define SHARED GLOBAL
#endif
#if IN_REGISTERS
#define OWNED
#define OWN_STRIDE 1
#define UNROLL_OWN UNROLL
#else
#define OWNED GLOBAL
#define OWN_STRIDE (BLOCK / WIDTH)
#define UNROLL_OWN UNROLL_LOADS
#endif

#define CEILING(n, step) (((n) + (step) - 1) / (step))
#define DIMS CEILING(COORDS, TEAM)
#ifdef NOINLINE_PHASES  // PoCL builds several times sooner if it does not look into the particle phases
#define MY_THREAD s->thread
#define PARTICLE_PHASE NOINLINE_ON_CPU
#else
#define MY_THREAD THREAD
#ifdef LONG_METHOD  // and a CPU compiler takes less time for several functions than for their sum
#define PARTICLE_PHASE NOINLINE_ON_CPU
#else
#define PARTICLE_PHASE INLINE
#endif
#endif
#define MEMBER ((int)((u32)MY_THREAD % TEAM))
#define BLOCKED(thread, entries) ((thread) + ((thread) & -BLOCK) * ((entries) - 1))

// ---- In any phase
#define ROW_ENTRY(rows, particle, d) (rows)[BLOCKED((particle) * TEAM + (d) % TEAM, DIMS) + (d) / TEAM * BLOCK]

// ---- In particle phases
#define ME (s->me + lane_numbers())
#define ACTIVE (ME < s->wanted)
#define EACH_DIM(j, d) \
  UNROLL_OWN for (int j = 0, d = MEMBER; j < DIMS; j++, d += TEAM) if (COORDS % TEAM == 0 || d < COORDS)
#define EACH_DIM_FROM(j, d, first) /* registers need constant indices */                            \
  UNROLL_OWN for (int j = IN_REGISTERS ? 0 : (first) / TEAM, d = j * TEAM + MEMBER; j < DIMS; j++, d += TEAM) \
    if (((!IN_REGISTERS && TEAM == 1) || d >= (first)) && (COORDS % TEAM == 0 || d < COORDS))
#define OWN(field, j) (field)[(j) * OWN_STRIDE]
#define MINE(field) OWN(field, 0)
#define MY_ROW(rows, j) LANES_OF(genes, (rows) + s->my_row + (j) * BLOCK)
#define PEER_ROW(who) ((who) * TEAM + MEMBER + ((who) & -(BLOCK / TEAM)) * (TEAM * (DIMS - 1)))
#if IS_CPU
#define PEER_AMONG(rows, count, who, j) GATHER_GENES((rows) + (j) * BLOCK, who, CEILING(count, BLOCK), DIMS * BLOCK)
#elif FUSED || IN_REGISTERS
#define PEER_AMONG(rows, count, who, j) (rows)[PEER_ROW(who) + (j) * BLOCK]
#else  // no kernel writes rows that it reads, and saying so lets these loads overtake earlier stores
#define PEER_AMONG(rows, count, who, j) READ_ONLY((rows)[PEER_ROW(who) + (j) * BLOCK])
#endif
#define PEER(rows, who, j) PEER_AMONG(rows, POPULATION, who, j)
#define MY(array) LANES_OF(real, (array) + s->me)
#define MY_SLOT(array) load_slot((array) + s->me)
#define PUT(array, value)               \
  do {                                  \
    const real put_ = (value);          \
    if (MEMBER == 0) MY(array) = put_;  \
  } while (0)
#define PUT_SLOT(array, value)                           \
  do {                                                   \
    const slot put_ = (value);                           \
    if (MEMBER == 0) store_slot((array) + s->me, put_);  \
  } while (0)
#if IS_CPU
#define PEER_VALUE(array, who) GATHER_BLOCKED(array, who, CEILING(POPULATION, BLOCK), BLOCK)
#else
#define PEER_VALUE READ_AT
#endif
#if CUBE  // a kernel's argument is a free operand
#define LOW(j, d) splat(s->job.cube_low)
#define HIGH(j, d) splat(s->job.cube_high)
#elif BOX_IN_REGISTERS
#define LOW(j, d) s->my_low[j]
#define HIGH(j, d) s->my_high[j]
#else
#define LOW(j, d) splat(READ_ONLY(s->low[d]))
#define HIGH(j, d) splat(READ_ONLY(s->high[d]))
#endif

// ---- In swarm phases
#if WARP == 1 && THREADS > 1  // PoCL 3.1 can lose the exit of a loop before a barrier, if threads leave it at different turns
#define EACH_ITEM(i, n) for (int first_ = 0, i = THREAD; first_ < (n); first_ += THREADS, i += THREADS) if (i < (n))
#else
#define EACH_ITEM(i, n) for (int i = THREAD; i < (n); i += THREADS)
#endif
