// From a particle's coordinates to the user's variables, and on to the objective's outputs.
// `Space.decode` is the host's twin of this decoding.
#if DECODE == 1
enum { PLAIN, LOGARITHMIC, GRID, LISTED };

INLINE real decode(GLOBAL const scalar *codes, int d, real x) {
  GLOBAL const scalar *code = codes + 5 * d;
  const int kind = (int)code[0];
  const scalar first = code[1], last = code[2], spacing = code[3], top_index = code[4];
  if (kind == PLAIN) return x;
  if (kind == LOGARITHMIC) return clamp_real(sf_exp(x), splat(first), splat(last));
  const real index = clamp_real(sf_floor(x), splat(0), splat(top_index));
  if (kind == GRID) return lesser(first + index * spacing, splat(last));
  return READ_AT(codes + (int)first, to_slot(index));
}

INLINE void fill_variables(Swarm *s) { EACH_DIM(j, d) OWN(s->variables, j) = decode(s->codes, d, OWN(s->x, j)); }

#elif DECODE == 2  // random keys: the permutation that sorts them, stably
INLINE void fill_variables(Swarm *s) {
  for (int d = 0; d < DIM; d++) {
    const real key = OWN(s->x, d);
    slot place = splat_slot(0);
    for (int e = 0; e < d; e++) place += pick_slot(OWN(s->x, e) <= key, splat_slot(1), splat_slot(0));
    for (int e = d + 1; e < DIM; e++) place += pick_slot(OWN(s->x, e) < key, splat_slot(1), splat_slot(0));
    SET_LANES_AT(s->variables, place * OWN_STRIDE, splat(d), splat_mask(true));
  }
}

#elif DECODE == 3  // a copy, so that a computed index cannot push the method's own x out of the registers
INLINE void fill_variables(Swarm *s) { EACH_DIM(j, d) OWN(s->variables, j) = OWN(s->x, j); }
#endif

#if BLOCK == WIDTH  // a CPU compiler allocates registers better, and sooner, in two smaller functions
OUTLINED void call_objective(Point point, real *out) { objective(&point, out); }
#elif !defined(HASTY)
INLINE void call_objective(Point point, real *out) { objective(&point, out); }
#endif

INLINE void evaluate(Swarm *s, real *out) {
  Point p;
#if DECODE
  fill_variables(s);
  p.mine = s->variables;
#else
  p.mine = s->x;
#endif
#if TEAM > 1 && IN_REGISTERS
#if READS_ALL
  EACH_DIM(j, d) MY_ROW(s->shown, j) = OWN(p.mine, j);
  p.all = s->shown + s->my_row - MEMBER;
#else
  p.all = 0;
#endif
#else
  p.all = p.mine - MEMBER;
#endif
  if (TEAM > 1 && READS_ALL) TEAM_SYNC;
  p.data = s->data, p.ints = s->ints, p.row = s->row, p.team = s->team;
  call_objective(p, out);
  // A raise counts as an unbeatable score. That ends the search, and the host repeats the call in Python.
  if (RAISES && s->job.stop_on_raise) {
    const mask raised = out[OUTPUTS] != K(0);
    out[0] = pick(raised, splat(-INF * s->job.sign), out[0]);
    if (CONSTRAINED) out[1] = pick(raised, splat(0), out[1]);
  }
}
