// The special functions of libdevice that libm lacks, or defines differently at the edges. Their
// f32 forms round these results.

#define _DEFAULT_SOURCE
#include <limits.h>
#include <math.h>

#define SQRT_PI 1.772453850905516
#define SQRT1_2_REST -4.833646656726457e-17 // sqrt(1/2) - M_SQRT1_2
#define PI_REST 1.2246467991473532e-16      // pi - M_PI
#define NEGLIGIBLE 0x1p-56

int triton_riscv_ilogb(double x) { return x == 0 || isnan(x) ? INT_MIN : ilogb(x); }

// lgamma itself writes the sign to a variable that all threads share.
double triton_riscv_lgamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

double triton_riscv_rcbrt(double x) {
  double y = 1 / cbrt(x);
  // One Newton step, as cbrt may be several ulp off.
  return isnormal(y) ? fma(y / 3, fma(-x * y * y, y, 1), y) : y;
}

double triton_riscv_norm3d(double a, double b, double c) { return hypot(hypot(a, b), c); }

double triton_riscv_norm4d(double a, double b, double c, double d) {
  return hypot(hypot(a, b), hypot(c, d));
}

double triton_riscv_rnorm4d(double a, double b, double c, double d) {
  double norm = triton_riscv_norm4d(a, b, c, d);
  return isinf(norm) ? 0.25 / triton_riscv_norm4d(a / 4, b / 4, c / 4, d / 4) : 1 / norm;
}

double triton_riscv_rnorm3d(double a, double b, double c) {
  return triton_riscv_rnorm4d(a, b, c, 0);
}

double triton_riscv_rhypot(double a, double b) { return triton_riscv_rnorm4d(a, b, 0, 0); }

// sin(pi r), for |r| <= 1/2.
static double sinpi_reduced(double r) {
  if (fabs(r) > 0.25)
    return copysign(cos(M_PI * (0.5 - fabs(r))), r);
  return sin(fma(r, M_PI, r * PI_REST));
}

double triton_riscv_sinpi(double x) {
  double r = remainder(x, 2);
  double y = sinpi_reduced(fabs(r) > 0.5 ? copysign(1, r) - r : r);
  return y == 0 ? copysign(0, x) : y;
}

double triton_riscv_cospi(double x) {
  double r = fabs(remainder(x, 2));
  return r < 0.25 ? cos(M_PI * r) : sinpi_reduced(0.5 - r);
}

// The modified Bessel function of order 0 or 1, for x >= 0: its power series, or for large x its
// asymptotic one.
static double bessel_i(int order, double x) {
  double term = 1, sum = 1;
  if (x < 20) {
    for (int k = 1; term > sum * NEGLIGIBLE; ++k) {
      term = term * (x / 2) * (x / 2) / (k * (k + order));
      sum += term;
    }
    return order ? sum * x / 2 : sum;
  }
  if (isinf(x))
    return x;
  double rest = 0;
  for (int k = 1; fabs(term) > NEGLIGIBLE; ++k) {
    term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    rest += term;
  }
  double root = exp(x / 2); // exp(x) overflows before the result does
  return root * ((1 + rest) / (M_SQRT2 * SQRT_PI * sqrt(x))) * root;
}

double triton_riscv_cyl_bessel_i0(double x) { return bessel_i(0, fabs(x)); }

double triton_riscv_cyl_bessel_i1(double x) { return copysign(bessel_i(1, fabs(x)), x); }

double triton_riscv_erfcx(double x) {
  if (x < -27)
    return INFINITY;
  if (x < 10) {
    double square = x * x, y = exp(square) * erfc(x);
    return isinf(y) ? y : fma(y, fma(x, x, -square), y);
  }
  double term = 1, rest = 0;
  for (int k = 1; fabs(term) > NEGLIGIBLE; ++k) {
    term *= (0.5 - k) / (x * x);
    rest += term;
  }
  return (1 + rest) / SQRT_PI / x;
}

double triton_riscv_normcdf(double x) {
  double z = -x * M_SQRT1_2, y = erfc(z) / 2;
  if (!(z > 0 && z < 30))
    return y;
  // The tail is steep enough to magnify the rounding of z.
  double lost = fma(-x, M_SQRT1_2, -z) - x * SQRT1_2_REST;
  return y - lost * exp(-z * z) / SQRT_PI;
}

// Newton's method has converged after a step this small, as the next would be its square. Among
// subnormal numbers it could otherwise step between two neighbours for ever.
static int converged(double step, double x) {
  return !(fabs(step) > 0x1p-30 * fabs(x) && isnormal(step));
}

// erfinv(p), for |p| <= 1/2.
static double erfinv_central(double p) {
  double x = p * (SQRT_PI / 2) * (1 + p * p * (M_PI / 12)), step;
  do {
    step = (erf(x) - p) * (SQRT_PI / 2) * exp(x * x);
    x -= step;
  } while (!converged(step, x));
  return x;
}

// erfcinv(q), for q <= 1/2. It solves log(erfc(x)) = log(q), which is concave and cannot underflow.
static double erfcinv_tail(double q) {
  if (q == 0)
    return INFINITY;
  double target = log(q), x = sqrt(-target - log(1 - M_PI * target) / 2), step;
  do {
    double scaled = triton_riscv_erfcx(x);
    double excess = x < 10 ? log1p((erfc(x) - q) / q) : log(scaled) - fma(x, x, target);
    step = excess * scaled * (SQRT_PI / 2);
    x += step;
  } while (!converged(step, x));
  return x;
}

double triton_riscv_erfinv(double p) {
  return fabs(p) <= 0.5 ? erfinv_central(p) : copysign(erfcinv_tail(1 - fabs(p)), p);
}

double triton_riscv_erfcinv(double q) {
  if (q < 0.5)
    return erfcinv_tail(q);
  return q <= 1.5 ? erfinv_central(1 - q) : -erfcinv_tail(2 - q);
}

double triton_riscv_normcdfinv(double p) { return 0 - M_SQRT2 * triton_riscv_erfcinv(2 * p); }
