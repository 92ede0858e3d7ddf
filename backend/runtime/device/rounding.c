// Single operations that round toward zero (rz), down (rd) or up (ru), by switching the thread's
// rounding mode around them.

#include <fenv.h>
#include <math.h>
#include <stdint.h>

// Compilers move arithmetic across fesetround, but not volatile accesses.
#define IN_MODE(Result, name, mode, parameters, expression)                                        \
  Result triton_riscv_##name parameters {                                                          \
    int previous = fegetround();                                                                   \
    fesetround(mode);                                                                              \
    volatile Result result = expression;                                                           \
    fesetround(previous);                                                                          \
    return result;                                                                                 \
  }

#define DIRECTED(Result, name, parameters, expression)                                             \
  IN_MODE(Result, name##_rz, FE_TOWARDZERO, parameters, expression)                                \
  IN_MODE(Result, name##_rd, FE_DOWNWARD, parameters, expression)                                  \
  IN_MODE(Result, name##_ru, FE_UPWARD, parameters, expression)

#define ARITHMETIC(T, prefix, suffix)                                                              \
  DIRECTED(T, prefix##add, (volatile T a, T b), (a + b))                                           \
  DIRECTED(T, prefix##sub, (volatile T a, T b), (a - b))                                           \
  DIRECTED(T, prefix##mul, (volatile T a, T b), (a * b))                                           \
  DIRECTED(T, prefix##div, (volatile T a, T b), (a / b))                                           \
  DIRECTED(T, prefix##rcp, (volatile T a), (1 / a))                                                \
  DIRECTED(T, prefix##sqrt, (volatile T a), sqrt##suffix(a))                                       \
  DIRECTED(T, fma##suffix, (volatile T a, T b, T c), fma##suffix(a, b, c))

ARITHMETIC(float, f, f)
ARITHMETIC(double, d, )

// Compilers convert a uint64_t in steps that assume rounding to nearest. Half of it, with the lost
// bit kept as a sticky one, is a signed number that rounds the same way.
#define FROM_UNSIGNED(T, a) ((int64_t)a >= 0 ? (T)(int64_t)a : 2 * (T)(int64_t)(a >> 1 | (a & 1)))

DIRECTED(float, double2float, (volatile double a), (float)a)
DIRECTED(float, int2float, (volatile int32_t a), (float)a)
DIRECTED(float, uint2float, (volatile uint32_t a), (float)(int64_t)a)
DIRECTED(float, ll2float, (volatile int64_t a), (float)a)
DIRECTED(double, ll2double, (volatile int64_t a), (double)a)
DIRECTED(float, ull2float, (volatile uint64_t a), FROM_UNSIGNED(float, a))
DIRECTED(double, ull2double, (volatile uint64_t a), FROM_UNSIGNED(double, a))
