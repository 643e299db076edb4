// From a particle's coordinates to the user's variables, and on to the objective's outputs.
// `Space.decode` is the host's twin of this decoding.
#if DECODE == DECODE_TABLE
INLINE real decode(const Swarm *s, int d, real x) {
  GLOBAL const scalar *code = CODE_ROW(d);
  const int kind = (int)code[0];
  const scalar first = code[1], last = code[2], spacing = code[3], top_index = code[4];
  if (kind == VARIABLE_PLAIN || kind == VARIABLE_KEY) return x;  // the translated objective sorts the keys
  if (IS_STRETCHED_VARIABLE(d)) return clamp_real(spacing * variable_stretch(x), splat(first), splat(last));
  if (IS_LOGARITHMIC_VARIABLE(d)) return clamp_real(sf_exp(x), splat(first), splat(last));
  const real index = clamp_real(sf_floor(x), splat(0), splat(top_index));
  if (kind == VARIABLE_GRID) return lesser(first + index * spacing, splat(last));
  return READ_AT(s->codes + (int)first, to_slot(index));
}

INLINE void fill_variables(Swarm *s) { EACH_DIM(j, d) OWN(s->variables, j) = decode(s, d, OWN(s->x, j)); }

#elif DECODE == DECODE_KEYS  // random keys: the permutation that sorts them, stably
INLINE void fill_variables(Swarm *s) {
  for (int d = 0; d < DIM; d++) {
    const real key = OWN(s->x, d);
    slot place = splat_slot(0);
    for (int e = 0; e < d; e++) place += pick_slot(OWN(s->x, e) <= key, splat_slot(1), splat_slot(0));
    for (int e = d + 1; e < DIM; e++) place += pick_slot(OWN(s->x, e) < key, splat_slot(1), splat_slot(0));
    SET_LANES_AT(s->variables, place * OWN_STRIDE, splat(d), splat_mask(true));
  }
}

#elif DECODE == DECODE_COPY  // a copy, so that a computed index cannot push the method's own x out of the registers
INLINE void fill_variables(Swarm *s) { EACH_DIM(j, d) OWN(s->variables, j) = OWN(s->x, j); }
#endif

// The bits that follow the outputs: the first for a `raise`, and then one for each of the objective's flags.
#define STATUS_BITS(out) to_slot(WANTS_DERIVATIVES ? out[OUTPUTS] : out[WRITTEN - 1])

// Count the flags of the particles at hand that are evaluated for the first time. A sum does not depend on its order.
INLINE void count_flags(Swarm *s, const real *out, int upto) {
#if OBJECTIVE_FLAGS
  const slot bits = pick_slot((ME >= s->done) & (ME < upto), STATUS_BITS(out) >> 1, splat_slot(0));
  if (UNLIKELY(MEMBER == 0 && any_lane(bits != 0))) {
    ROLLED for (int k = 0; k < OBJECTIVE_FLAGS; k++) {
      u32 count = 0;
      for (int i = 0; i < WIDTH; i++) count += LANE_OF(bits, i) >> k & 1;
      if (count) add_atomically(s->heads[s->swarm].flag_counts + k, count);
    }
  }
  RECONVERGE;
#endif
}

// Call the objective on the particles at hand. `reduction` and `part` are those of `reductions.h`.
INLINE void run_objective(Swarm *s, real *out, int reduction, int part) {
  Point p;
#if PARTS > 1
  p.reduction = reduction;
  p.part = part;
  p.partials = (GLOBAL scalar *)(s->exchange + s->job.partials_at) + ((i64)s->index * REDUCED * PADDED + s->me) * PARTS;
#endif
#if DECODE
  p.mine = s->variables;
#else
  p.mine = s->x;
#endif
#if TERMS_IN_LANES
  SCRATCH(genes, in_all_lanes, COORDS);
  for (int d = 0; d < COORDS; d++) in_all_lanes[d] = LANE_OF(OWN(p.mine, d), 0) - (genes){0};
  p.mine = in_all_lanes;
#endif
#if TEAM > 1 && IN_REGISTERS
#if READS_ALL
  EACH_DIM(j, d) MY_ROW(s->team_x, j) = OWN(p.mine, j);
  p.all = s->team_x + s->my_row - MEMBER;
#else
  p.all = 0;
#endif
#else
  p.all = p.mine - MEMBER;
#endif
  if (TEAM > 1 && READS_ALL) TEAM_SYNC;
  p.data = s->data;
  p.ints = s->ints;
  p.row = s->row;
  p.team = s->team;
#if INTERRUPTIBLE
  p.signal = SIGNAL_OF(s);
#endif
#if DERIVATIVES_ON_REQUEST
  if (WANTS_DERIVATIVES) call_twin(&p, out);
  else
#endif
  call_objective(&p, out);
}

INLINE void decode_variables(Swarm *s) {
#if DECODE
  fill_variables(s);
#endif
}

INLINE void evaluate(Swarm *s, real *out) {
  if (PARTS == 1) decode_variables(s);  // else the driver has, before the first part
  run_objective(s, out, REDUCTIONS, 0);
  // A raise counts as an unbeatable score. That ends the search, and the host repeats the call in Python.
  if (RAISES && s->job.stop_on_raise) {
    const mask raised = (STATUS_BITS(out) & 1) != 0;
    out[OUTPUT_VALUE_AT] = pick(raised, splat(-INF * s->job.sign), out[OUTPUT_VALUE_AT]);
    if (CONSTRAINED) out[OUTPUT_VIOLATION_AT] = pick(raised, splat(0), out[OUTPUT_VIOLATION_AT]);
  }
}
