// What the evaluation of this particle yielded beyond its score, for `accept`. The offsets come from `OutputSpec`.
#define FIRST_EXTRA_OUTPUT (OUTPUTS - EXTRA_OUTPUTS)
#define EXTRA_OUTPUT(place) OWN(s->extra_outputs, (place) - FIRST_EXTRA_OUTPUT)

// A scheme that requests derivatives gets them only in the steps for which it has asked. Other steps do not pay for them.
#if DERIVATIVES_ON_REQUEST
#define WANTS_DERIVATIVES (s->wants_derivatives | s->job.checks_derivatives)
#define WANT_DERIVATIVES(condition) s->wants_derivatives = (condition)
#else
#define WANTS_DERIVATIVES false
#define WANT_DERIVATIVES(condition)
#endif
#define OUTPUTS_OF_EVERY_STEP (DERIVATIVES_ON_REQUEST ? OUTPUT_GRADIENT_AT : OUTPUTS)

#define OUTPUT_OBJECTIVE(k) EXTRA_OUTPUT(OUTPUT_OBJECTIVES_AT + (k))
#define OUTPUT_CONSTRAINT(i) EXTRA_OUTPUT(OUTPUT_CONSTRAINTS_AT + (i))
#define OUTPUT_GRADIENT(d) EXTRA_OUTPUT(OUTPUT_GRADIENT_AT + (d))
#define OUTPUT_JACOBIAN(i, d) EXTRA_OUTPUT(OUTPUT_JACOBIAN_AT + (i) * DIM + (d))
#define OUTPUT_GAUSS_NEWTON(i, k) EXTRA_OUTPUT(OUTPUT_GAUSS_NEWTON_AT + (i) * ((i) + 1) / 2 + (k))  // for k <= i
