// The genetic operators for permutations, whose coordinates are the items themselves.
// Requires `ga_component` and `_scratch_space` (ga.py), `ga_draw_cuts` (ga.h), and teams of one thread.
#define GENE_AT(field, place) LANES_AT(field, (place) * OWN_STRIDE)
#define SET_GENE_AT(field, place, value, where) SET_LANES_AT(field, (place) * OWN_STRIDE, value, where)
// Indices are computed here, so the genes cannot stay in registers, and unrolling would gain nothing.
#define EACH_PLACE(d) for (int d = 0; d < DIM; d++)

// The user's start points, and for the other individuals Fisher and Yates's shuffle.
INLINE void ga_initialise(Swarm *s) {
  const mask shuffled = MY_NUMBER >= s->job.start_count;
  start_point(s, MY_NUMBER);
  EACH_PLACE(d) {
    const slot other = random_below(&s->rng, d + 1);
    OWN(s->x, d) = pick(shuffled, GENE_AT(s->x, other), OWN(s->x, d));
    SET_GENE_AT(s->x, other, splat(d), shuffled);
  }
}

INLINE void ga_draw_segment(Swarm *s, slot *start, slot *stop) {
  slot first, second;
  ga_draw_cuts(s, &first, &second);
  *start = pick_slot(first < second, first, second);
  *stop = first + second - *start;
}

INLINE slot ga_wrapped(slot place) { return pick_slot(place >= DIM, place - DIM, place); }

// Order crossover. The child has a segment of its mother. The other items follow it, round the end, in the order that
// they have in the father when he too is read from the end of the segment.
INLINE void ga_cross(Swarm *s, slot mother, slot father) {
  slot start, stop;
  ga_draw_segment(s, &start, &stop);
  EACH_PLACE(d) {
    OWN(s->x, d) = PEER(s->parents, mother, d);
    OWN(s->ga_father_genes, d) = PEER(s->parents, father, d);
    SET_GENE_AT(s->ga_in_segment, to_slot(OWN(s->x, d)), pick((start <= d) & (stop > d), splat(1), splat(0)), splat_mask(true));
  }
  slot next = ga_wrapped(stop);
  EACH_PLACE(d) {
    const real item = GENE_AT(s->ga_father_genes, ga_wrapped(stop + d));
    const mask missing = GENE_AT(s->ga_in_segment, to_slot(item)) == K(0);
    SET_GENE_AT(s->x, next, item, missing);
    next = pick_slot(missing, ga_wrapped(next + 1), next);
  }
}

// Inversion reverses a segment.
INLINE void ga_mutate(Swarm *s) {
  slot left, right;
  ga_draw_segment(s, &left, &right);
  right = pick_slot(random_unit(&s->rng) < s->job.gene_rate, right - 1, left);
  while (any_lane(left < right)) {
    const mask swapping = left < right;
    const slot a = pick_slot(swapping, left, splat_slot(0));
    const slot b = pick_slot(swapping, right, splat_slot(0));
    const real item = GENE_AT(s->x, a);
    SET_GENE_AT(s->x, a, GENE_AT(s->x, b), swapping);
    SET_GENE_AT(s->x, b, item, swapping);
    left += 1;
    right -= 1;
  }
}
