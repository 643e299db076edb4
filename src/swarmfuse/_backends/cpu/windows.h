// What a kernel needs of a C runtime on 64-bit x86 Windows. Zig would take minutes to build MinGW's, so the kernel links
// to none: it takes the mathematics from ucrtbase.dll, which is part of Windows, and the rest is here.
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define signbit __builtin_signbit
#define LIBM1(name) double name(double); float name##f(float);
#define LIBM2(name) double name(double, double); float name##f(float, float);
LIBM1(fabs) LIBM1(sqrt) LIBM1(cbrt) LIBM1(floor) LIBM1(ceil) LIBM1(trunc) LIBM1(rint) LIBM1(round)
LIBM1(exp) LIBM1(exp2) LIBM1(expm1) LIBM1(log) LIBM1(log2) LIBM1(log10) LIBM1(log1p) LIBM1(erf) LIBM1(erfc) LIBM1(tgamma)
LIBM1(sin) LIBM1(cos) LIBM1(tan) LIBM1(asin) LIBM1(acos) LIBM1(atan)
LIBM1(sinh) LIBM1(cosh) LIBM1(tanh) LIBM1(asinh) LIBM1(acosh) LIBM1(atanh)
LIBM2(pow) LIBM2(fmin) LIBM2(fmax) LIBM2(fmod) LIBM2(atan2) LIBM2(hypot) LIBM2(copysign) LIBM2(nextafter)
double fma(double, double, double), ldexp(double, int), frexp(double, int *);

// MinGW's list of imports offers these two only as pointers.
extern double (*__imp_lgamma)(double);
extern float (*__imp_lgammaf)(float);
double lgamma(double x) { return __imp_lgamma(x); }
float lgammaf(float x) { return __imp_lgammaf(x); }

int DllMainCRTStartup(void *library, unsigned reason, void *reserved) { return 1; }
int _DllMainCRTStartup(void *library, unsigned reason, void *reserved) { return 1; }  // as older Zigs name it

// The directory from which the loader gives each thread its copy of the thread-local arrays.
unsigned _tls_index;
__attribute__((section(".tls"), aligned(64))) char _tls_start;
__attribute__((section(".tls$ZZZ"))) char _tls_end;
__attribute__((used)) const struct {
  void *start, *end, *index, *callbacks;
  unsigned zero_fill, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index};

// A stack grows only if its pages are touched in order. A function calls this before it takes %rax bytes.
__asm__(
    ".text\n"
    ".globl ___chkstk_ms\n"
    "___chkstk_ms:\n"
    "  push %rcx\n"
    "  push %rax\n"
    "  mov %rsp, %rcx\n"
    "1:\n"
    "  sub $4096, %rcx\n"
    "  test %ecx, (%rcx)\n"
    "  sub $4096, %rax\n"
    "  ja 1b\n"
    "  pop %rax\n"
    "  pop %rcx\n"
    "  ret\n");
