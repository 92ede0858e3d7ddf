/* The workloads in RVV intrinsics: the reference that our code is measured against.
 * It works at any VLEN, and keeps its register tiles under the flags in bench/c_versions.py. */
#include "reference.h"

#include <math.h>
#include <riscv_vector.h>

typedef vfloat32m2_t f32m2;
typedef vfloat32m4_t f32m4;
typedef vfloat32m8_t f32m8;

#define RV(name) __riscv_##name
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))

/* Runs the body `count` times with one branch per 16. */
#define TWICE(...) { __VA_ARGS__ } { __VA_ARGS__ }
#define EIGHT_TIMES(...) TWICE(TWICE(TWICE(__VA_ARGS__)))
#define REPEAT(count, ...)                                                          \
    do {                                                                            \
        size_t count_ = (count);                                                    \
        for (size_t i_ = count_ / 16; i_; i_--) { TWICE(EIGHT_TIMES(__VA_ARGS__)) } \
        if (count_ & 8) { EIGHT_TIMES(__VA_ARGS__) }                                \
        if (count_ & 4) { TWICE(TWICE(__VA_ARGS__)) }                               \
        if (count_ & 2) { TWICE(__VA_ARGS__) }                                      \
        if (count_ & 1) { __VA_ARGS__ }                                             \
    } while (0)

/* The same with one branch per 32, for long loops. */
#define REPEAT_LONG(count, ...)                  \
    do {                                         \
        REPEAT((count) / 2, TWICE(__VA_ARGS__)); \
        if ((count) % 2) { __VA_ARGS__ }         \
    } while (0)

/* Covers n elements in whole groups of `width`, then a partial one. The body sees `vl`, and
 * `whole`, which FOLD uses to preserve tail lanes only where there are any. */
#define STRIPS(n, width, ...)                                                        \
    do {                                                                             \
        { enum { whole = 1 }; size_t vl = width; REPEAT((n) / width, __VA_ARGS__); } \
        { enum { whole = 0 }; size_t vl = (n) % width; if (vl) { __VA_ARGS__ } }     \
    } while (0)
#define FOLD(op, acc, v) acc = whole ? RV(op)(acc, v, vl) : RV(op##_tu)(acc, acc, v, vl)

/* Applies F to each of the first `rows` rows of a register tile; `rows` is a constant. */
#define ROW(F, i) if (i < rows) { F(i); }
#define ROWS3(F) ROW(F, 0) ROW(F, 1) ROW(F, 2)
#define ROWS6(F) ROWS3(F) ROW(F, 3) ROW(F, 4) ROW(F, 5)
#define ROWS7(F) ROWS6(F) ROW(F, 6)

INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
INLINE f32m4 load4(const float *p, size_t vl) { return RV(vle32_v_f32m4)(p, vl); }
INLINE f32m8 load8(const float *p, size_t vl) { return RV(vle32_v_f32m8)(p, vl); }
INLINE vfloat32m1_t zero1(void) { return RV(vfmv_s_f_f32m1)(0, 1); }

/* ---- Elementwise ---- */

void add(IN(float) x, IN(float) y, OUT(float) out, size_t n)
{
    size_t width = RV(vsetvlmax_e32m8)();
    STRIPS(n, width,
        RV(vse32)(out, RV(vfadd)(load8(x, vl), load8(y, vl), vl), vl);
        x += width; y += width; out += width;);
}

void saxpy_select(IN(float) x, IN(float) y, OUT(float) out, float alpha, float slope, size_t n)
{
    size_t width = RV(vsetvlmax_e32m8)();
    STRIPS(n, width,
        f32m8 z = RV(vfmacc)(load8(y, vl), alpha, load8(x, vl), vl);
        RV(vse32)(out, RV(vfmul_mu)(RV(vmflt)(z, 0.0f, vl), z, z, slope, vl), vl);
        x += width; y += width; out += width;);
}

/* ---- exp ----
 * exp(x) = 2^n * exp(r) with |r| <= ln(2) / 2. A monic minimax polynomial of degree 5 gives
 * EXP_FACTOR * exp(r), one operation fewer than exp(r) itself; callers cancel the factor.
 * The arithmetic is at LMUL 2, which leaves room for the coefficients. */

#define EXP_FACTOR 0x1.e3e8b8p+6f
#define EXP_INVERSE_FACTOR 0x1.0edc5ep-7f
#define EXP_COEFFICIENTS f32m2 c0, f32m2 c1, f32m2 c2, f32m2 c3
#define LOAD_EXP_COEFFICIENTS()                                 \
    f32m2 c0 = splat2(EXP_FACTOR), c1 = splat2(0x1.e3e8a8p+6f), \
          c2 = splat2(0x1.e3e696p+5f), c3 = splat2(0x1.42a24ap+4f)

INLINE uint32_t bits(float x) { return (union { float f; uint32_t u; }){x}.u; }
INLINE vuint32m2_t as_bits(f32m2 x) { return RV(vreinterpret_u32m2)(x); }
INLINE f32m2 as_float(vuint32m2_t x) { return RV(vreinterpret_f32m2)(x); }

INLINE f32m2 splat2(float value)
{
    return RV(vfmv_v_f_f32m2)(value, RV(vsetvlmax_e32m2)());
}

/* max(x, floor) for a negative floor. Unlike vfmax, it lets the canonical NaN through. */
INLINE f32m2 at_least(f32m2 x, float floor, size_t vl)
{
    return as_float(RV(vminu)(as_bits(x), bits(floor), vl));
}

/* For exp(sign * x): returns the polynomial and leaves n in the low bits of *exponent. */
INLINE f32m2 exp_parts(f32m2 x, float sign, vuint32m2_t *exponent, EXP_COEFFICIENTS, size_t vl)
{
    const float rounder = 0x1.8p23f, c4 = 0x1.4467d0p+2f;
    const float log2e = 0x1.715476p+0f, ln2_high = 0x1.62e43p-1f, ln2_low = -0x1.05c61p-29f;
    f32m2 shifted = RV(vfadd)(RV(vfmul)(x, sign * log2e, vl), rounder, vl);
    f32m2 n = RV(vfsub)(shifted, rounder, vl);
    f32m2 r = sign > 0 ? RV(vfnmsac)(x, ln2_high, n, vl) : RV(vfnmacc)(x, ln2_high, n, vl);
    r = RV(vfnmsac)(r, ln2_low, n, vl);
    f32m2 p = RV(vfmadd)(RV(vfadd)(r, c4, vl), r, c3, vl);
    *exponent = as_bits(shifted);
    return RV(vfmadd)(RV(vfmadd)(RV(vfmadd)(p, r, c2, vl), r, c1, vl), r, c0, vl);
}

/* EXP_FACTOR * exp(x) for x <= 0, by adding n to the exponent field. At `floor` (-92.8) the
 * polynomial is exactly 2^7 and n is -134, so that anything lower, -inf included, gives zero. */
INLINE f32m2 exp_nonpositive(f32m2 x, EXP_COEFFICIENTS, size_t vl)
{
    const float floor = -0x1.734d1ap+6f;
    vuint32m2_t exponent;
    f32m2 p = exp_parts(at_least(x, floor, vl), 1, &exponent, c0, c1, c2, c3, vl);
    return as_float(RV(vmacc)(as_bits(p), 1u << 23, exponent, vl));
}

float scaled_exp(IN(float) x, OUT(float) out, size_t n)
{
    LOAD_EXP_COEFFICIENTS();
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = RV(vsetvl_e32m2)(n - i);
        f32m2 e = exp_nonpositive(RV(vle32_v_f32m2)(x + i, vl), c0, c1, c2, c3, vl);
        RV(vse32)(out + i, e, vl);
    }
    return EXP_FACTOR;
}

/* Maps F over n elements, moving them at LMUL 8 to save pointer steps. F sees `vl` and `whole`. */
#define QUARTER(F, i) group = RV(vset)(group, i, F(RV(vget_f32m2)(group, i)))
#define QUARTERS(F) QUARTER(F, 0); QUARTER(F, 1); QUARTER(F, 2); QUARTER(F, 3)
#define MAP_LMUL2(F, from, to, n)                                                               \
    do {                                                                                        \
        size_t vl = RV(vsetvlmax_e32m2)(), width = RV(vsetvlmax_e32m8)();                       \
        for (const float *end = from + (n & -width); from != end; from += width, to += width) { \
            enum { whole = 1 };                                                                 \
            f32m8 group = *(const f32m8 *)from;                                                 \
            QUARTERS(F);                                                                        \
            *(f32m8 *)to = group;                                                               \
        }                                                                                       \
        for (size_t left = n % width; left; left -= vl, from += vl, to += vl) {                 \
            enum { whole = 0 };                                                                 \
            vl = RV(vsetvl_e32m2)(left);                                                        \
            RV(vse32)(to, F(RV(vle32_v_f32m2)(from, vl)), vl);                                  \
        }                                                                                       \
    } while (0)

INLINE f32m2 silu2(f32m2 x, EXP_COEFFICIENTS, f32m2 one, f32m2 unscale, size_t vl)
{
    x = at_least(x, -87, vl); /* the result there is -1.4e-36 */
    f32m2 capped = RV(vreinterpret_f32m2)(RV(vmin)(RV(vreinterpret_i32m2)(x), bits(32), vl));
    vuint32m2_t exponent;
    f32m2 p = exp_parts(capped, -1, &exponent, c0, c1, c2, c3, vl);
    f32m2 scale = as_float(RV(vmadd)(exponent, 1u << 23, as_bits(unscale), vl));
    f32m2 divisor = RV(vfmadd)(p, scale, one, vl);
    /* x / divisor = x * estimate * (1 + error) * (1 + error^2), in 6 operations against 8. */
    f32m2 estimate = RV(vfrec7)(divisor, vl);
    f32m2 error = RV(vfnmsub)(divisor, estimate, one, vl);
    f32m2 y = RV(vfmul)(x, estimate, vl);
    y = RV(vfmacc)(y, y, error, vl);
    return RV(vfmacc)(y, y, RV(vfmul)(error, error, vl), vl);
}

void silu(IN(float) x, OUT(float) out, size_t n)
{
    LOAD_EXP_COEFFICIENTS();
    f32m2 one = splat2(1), unscale = splat2(EXP_INVERSE_FACTOR);
#define SILU(v) silu2(v, c0, c1, c2, c3, one, unscale, vl)
    MAP_LMUL2(SILU, x, out, n);
}

/* ---- Row reductions. The first group initialises the accumulator. ---- */

INLINE f32m8 lane_maxima(const float *x, size_t cols)
{
    size_t width = RV(vsetvlmax_e32m8)(), first = smaller(cols, width);
    f32m8 peak = load8(x, first);
    STRIPS(cols - first, width, x += width; FOLD(vfmax, peak, load8(x, vl)););
    return peak;
}

INLINE float maximum(f32m8 v, size_t vl)
{
    return RV(vfmv_f)(RV(vfredmax)(v, RV(vget_f32m1)(v, 0), vl));
}

/* Writes a multiple of exp(x - max(x)), possibly in place, and returns its sum. */
INLINE float exp_row(const float *x, float *out, size_t cols, EXP_COEFFICIENTS)
{
    float peak = maximum(lane_maxima(x, cols), smaller(cols, RV(vsetvlmax_e32m8)()));
    size_t lanes = RV(vsetvlmax_e32m2)();
    f32m2 sum = RV(vfmv_v_f_f32m2)(0, lanes), e;
#define EXP_AND_SUM(v) \
    (e = exp_nonpositive(RV(vfsub)(v, peak, vl), c0, c1, c2, c3, vl), FOLD(vfadd, sum, e), e)
    MAP_LMUL2(EXP_AND_SUM, x, out, cols);
    return RV(vfmv_f)(RV(vfredusum)(sum, zero1(), lanes));
}

INLINE void scale_in_place(float *x, float factor, size_t n)
{
    size_t width = RV(vsetvlmax_e32m8)();
    STRIPS(n, width, RV(vse32)(x, RV(vfmul)(load8(x, vl), factor, vl), vl); x += width;);
}

void softmax(IN(float) x, OUT(float) out, size_t rows, size_t cols)
{
    LOAD_EXP_COEFFICIENTS();
    for (; rows; rows--, x += cols, out += cols)
        scale_in_place(out, 1 / exp_row(x, out, cols, c0, c1, c2, c3), cols);
}

INLINE float row_sum(const float *x, size_t cols)
{
    size_t width = RV(vsetvlmax_e32m8)(), first = smaller(cols, width);
    f32m8 sum = load8(x, first);
    STRIPS(cols - first, width, x += width; FOLD(vfadd, sum, load8(x, vl)););
    return RV(vfmv_f)(RV(vfredusum)(sum, zero1(), first));
}

INLINE float row_squared_deviation(const float *x, float mean, size_t cols)
{
    size_t width = RV(vsetvlmax_e32m8)(), first = smaller(cols, width);
    f32m8 sum = RV(vfsub)(load8(x, first), mean, first);
    sum = RV(vfmul)(sum, sum, first);
    STRIPS(cols - first, width,
        x += width;
        f32m8 centred = RV(vfsub)(load8(x, vl), mean, vl);
        sum = whole ? RV(vfmacc)(sum, centred, centred, vl)
                    : RV(vfmacc_tu)(sum, centred, centred, vl););
    return RV(vfmv_f)(RV(vfredusum)(sum, zero1(), first));
}

/* Centred variance, as in the Triton kernel. A block of rows shares each weight and bias load. */
void layernorm(IN(float) x, IN(float) weight, IN(float) bias, OUT(float) out, size_t rows,
               size_t cols, float eps)
{
    enum { BLOCK = 128 };
    struct { float scale, offset; } stats[BLOCK], *s;
    size_t width = RV(vsetvlmax_e32m8)(), lanes = RV(vsetvlmax_e32m2)();
    for (size_t block; rows; rows -= block, x += block * cols, out += block * cols) {
        block = smaller(rows, BLOCK);
        const float *from = x;
        for (s = stats; s != stats + block; s++, from += cols) {
            float mean = row_sum(from, cols) / cols;
            s->scale = 1 / sqrtf(row_squared_deviation(from, mean, cols) / cols + eps);
            s->offset = -mean * s->scale;
        }
        for (size_t j = 0; j < cols; j += width) {
            size_t vl = smaller(cols - j, width);
            f32m8 w = load8(weight + j, vl), b = load8(bias + j, vl);
            float *to = out + j;
            from = x + j, s = stats;
            /* By quarters, the offset needs only an LMUL 2 broadcast to join a multiply-add. */
#define NORMALISE(v) RV(vfmadd_tu)(v, s->scale, offset, lanes)
            REPEAT(block,
                f32m8 group = load8(from, vl);
                f32m2 offset = splat2(s->offset);
                QUARTERS(NORMALISE);
                RV(vse32)(to, RV(vfmadd)(group, w, b, vl), vl);
                s++; from += cols; to += cols;);
        }
    }
}

/* One pass finds the lanes that hold the maximum; only those are searched. */
void argmax(IN(float) x, OUT(int32_t) out, size_t rows, size_t cols)
{
    size_t width = RV(vsetvlmax_e32m8)(), first = smaller(cols, width);
    int shift = __builtin_ctzl(width);
    for (; rows; rows--, x += cols) {
        f32m8 lanes = lane_maxima(x, cols);
        float peak = maximum(lanes, first);
        vbool4_t winners = RV(vmfeq)(lanes, peak, first);
        size_t best = cols;
        for (long lane; (lane = RV(vfirst)(winners, first)) >= 0;) {
            for (size_t j = lane, vl; j < best; j += vl * width) {
                vl = RV(vsetvl_e32m2)((best - j + width - 1) >> shift);
                f32m2 column = RV(vlse32_v_f32m2)(x + j, 4 * width, vl);
                long hit = RV(vfirst)(RV(vmfeq)(column, peak, vl), vl);
                if (hit >= 0) {
                    best = j + hit * width;
                    break;
                }
            }
            winners = RV(vmandn)(winners, RV(vmsof)(winners, first), first);
        }
        *out++ = best;
    }
}

/* ---- Matrix products ---- */

/* Seven LMUL 4 accumulators and one group of b fill the register file: 40 beats per 28 FMAs. */
INLINE void panel_f32(const float *a, const float *b, float *c, int rows, size_t n, size_t k)
{
    for (size_t j = 0, vl; j < n; j += vl) {
        vl = RV(vsetvl_e32m4)(n - j);
        const float *row[7], *from = b + j;
        float *to = c + j;
        f32m4 acc0, acc1, acc2, acc3, acc4, acc5, acc6, group = load4(from, vl);
#define START_F32(i) row[i] = a + i * k; acc##i = RV(vfmul)(group, *row[i], vl)
#define STEP_F32(i) acc##i = RV(vfmacc)(acc##i, *++row[i], group, vl)
#define STORE(i) RV(vse32)(to, acc##i, vl); to += n
        ROWS7(START_F32)
        REPEAT_LONG(k - 1, from += n; group = load4(from, vl); ROWS7(STEP_F32));
        ROWS7(STORE)
    }
}

NOINLINE void matmul_f32(IN(float) a, IN(float) b, OUT(float) c, size_t m, size_t n, size_t k)
{
    for (; m >= 7; m -= 7, a += 7 * k, c += 7 * n)
        panel_f32(a, b, c, 7, n, k);
    switch (m) {
    case 1: return panel_f32(a, b, c, 1, n, k);
    case 2: return panel_f32(a, b, c, 2, n, k);
    case 3: return panel_f32(a, b, c, 3, n, k);
    case 4: return panel_f32(a, b, c, 4, n, k);
    case 5: return panel_f32(a, b, c, 5, n, k);
    case 6: return panel_f32(a, b, c, 6, n, k);
    }
}

/* Three LMUL 8 accumulators fed from b widened to 16 bits: 32 beats per 24 multiply-adds. */
INLINE void panel_i8(const int8_t *a, const int16_t *b, int32_t *c, int rows, size_t n, size_t k)
{
    for (size_t j = 0, vl; j < n; j += vl) {
        vl = RV(vsetvl_e16m4)(n - j);
        const int8_t *row[3];
        const int16_t *from = b + j;
        int32_t *to = c + j;
        vint32m8_t acc0, acc1, acc2;
        vint16m4_t group = RV(vle16_v_i16m4)(from, vl);
#define START_I8(i) row[i] = a + i * k; acc##i = RV(vwmul)(group, (int16_t)*row[i], vl)
#define STEP_I8(i) acc##i = RV(vwmacc)(acc##i, (int16_t)*++row[i], group, vl)
        ROWS3(START_I8)
        REPEAT_LONG(k - 1, from += n; group = RV(vle16_v_i16m4)(from, vl); ROWS3(STEP_I8));
        ROWS3(STORE)
    }
}

void matmul_i8(IN(int8_t) a, IN(int8_t) b, OUT(int32_t) c, size_t m, size_t n, size_t k,
               OUT(int16_t) scratch)
{
    size_t width = RV(vsetvlmax_e16m8)();
    int16_t *to = scratch;
    STRIPS(k * n, width,
        RV(vse16)(to, RV(vsext_vf2)(RV(vle8_v_i8m4)(b, vl), vl), vl);
        b += width; to += width;);
    for (; m >= 3; m -= 3, a += 3 * k, c += 3 * n)
        panel_i8(a, scratch, c, 3, n, k);
    switch (m) {
    case 1: return panel_i8(a, scratch, c, 1, n, k);
    case 2: return panel_i8(a, scratch, c, 2, n, k);
    }
}

/* Six LMUL 4 accumulators share each load of x. Every step is tail-undisturbed, which pins the
 * eight groups to their registers and needs no change of vtype. */
INLINE void panel_gemv(const float *a, const float *x, float *out, int rows, size_t cols)
{
    size_t width = RV(vsetvlmax_e32m4)(), first = smaller(cols, width);
    const float *row[6];
    f32m4 acc0, acc1, acc2, acc3, acc4, acc5, entries = RV(vundefined_f32m4)();
    f32m4 group = load4(x, first);
#define START_GEMV(i) row[i] = a + i * cols; acc##i = RV(vfmul)(load4(row[i], first), group, first)
#define STEP_GEMV(i)                                      \
    entries = RV(vle32_tu)(entries, row[i] += width, vl); \
    acc##i = RV(vfmacc_tu)(acc##i, entries, group, vl)
#define REDUCE_GEMV(i) out[i] = RV(vfmv_f)(RV(vfredusum)(acc##i, zero, first))
    ROWS6(START_GEMV)
    STRIPS(cols - first, width, group = RV(vle32_tu)(group, x += width, vl); ROWS6(STEP_GEMV));
    vfloat32m1_t zero = zero1();
    ROWS6(REDUCE_GEMV)
}

void gemv(IN(float) a, IN(float) x, OUT(float) out, size_t rows, size_t cols)
{
    for (; rows >= 6; rows -= 6, a += 6 * cols, out += 6)
        panel_gemv(a, x, out, 6, cols);
    for (; rows; rows--, a += cols, out++)
        panel_gemv(a, x, out, 1, cols);
}

/* ---- Data movement ---- */

/* Strided stores cost a beat per element, so masked loads interleave two rows and each element
 * stored is a 64-bit pair. Outputs whose pairs would be misaligned take the one-row path. */
void transpose(IN(float) x, OUT(float) out, size_t rows, size_t cols)
{
    size_t width = RV(vsetvlmax_e32m8)(), paired = 0;
    if (rows % 2 == 0 && (uintptr_t)out % 8 == 0)
        paired = cols & -2;
    vbool4_t odd = RV(vreinterpret_b4)(RV(vmv_v_x_u8m1)(0xaa, RV(vsetvlmax_e8m1)()));
    for (size_t j = 0; j < paired; j += width) {
        size_t vl = smaller(paired - j, width);
        for (size_t parity = 0; parity < 2; parity++) {
            /* Even lanes come from the upper row and odd lanes from the lower. */
            const float *from = x + j + parity;
            float *to = out + (j + parity) * rows;
            REPEAT(rows / 2,
                f32m8 pairs = load8(from, vl);
                from += cols - 1;
                pairs = RV(vle32_mu)(odd, pairs, from, vl);
                from += cols + 1;
                vuint64m8_t wide = RV(vreinterpret_u64m8)(RV(vreinterpret_u32m8)(pairs));
                RV(vsse64)((uint64_t *)to, 8 * rows, wide, vl / 2);
                to += 2;);
        }
    }
    for (size_t j = paired; j < cols; j++)
        for (size_t i = 0, vl; i < rows; i += vl) {
            vl = RV(vsetvl_e32m8)(rows - i);
            RV(vse32)(out + j * rows + i, RV(vlse32_v_f32m8)(x + i * cols + j, 4 * cols, vl), vl);
        }
}

/* Rows of exactly `groups` whole groups and a tail of 1 to `width` elements. */
INLINE void copy_entries(const float *table, const int64_t *ids, float *out, size_t tokens,
                         size_t dim, size_t groups)
{
    size_t width = RV(vsetvlmax_e32m8)(), tail = dim - groups * width;
    REPEAT(tokens,
        const float *from = (const float *)((const char *)table + *ids++ * (4 * dim));
        for (size_t g = 0; g < groups; g++) {
            *(f32m8 *)out = *(const f32m8 *)from;
            from += width; out += width;
        }
        RV(vse32)(out, load8(from, tail), tail);
        out += tail;);
}

void embedding(IN(float) table, IN(int64_t) ids, OUT(float) out, size_t tokens, size_t dim)
{
    size_t groups = (dim - 1) / RV(vsetvlmax_e32m8)();
    switch (groups) { /* short rows are unrolled */
    case 0: return copy_entries(table, ids, out, tokens, dim, 0);
    case 1: return copy_entries(table, ids, out, tokens, dim, 1);
    case 2: return copy_entries(table, ids, out, tokens, dim, 2);
    case 3: return copy_entries(table, ids, out, tokens, dim, 3);
    default: return copy_entries(table, ids, out, tokens, dim, groups);
    }
}

/* ---- Attention: whole score rows for a block of queries, so nothing is rescaled. ---- */

static NOINLINE void exp_rows(float *scores, float *sums, size_t rows, size_t cols)
{
    LOAD_EXP_COEFFICIENTS();
    for (; rows; rows--, scores += cols)
        *sums++ = exp_row(scores, scores, cols, c0, c1, c2, c3);
}

void attention(IN(float) q, IN(float) k, IN(float) v, OUT(float) out, size_t heads, size_t length,
               size_t dim, float scale, OUT(float) scratch)
{
    float *keys = scratch, *scores = scratch + dim * length, sums[QUERY_BLOCK];
    for (; heads; heads--, k += length * dim, v += length * dim) {
        transpose(k, keys, length, dim);
        scale_in_place(keys, scale, dim * length);
        for (size_t left = length, block; left; left -= block, q += block * dim) {
            block = smaller(left, QUERY_BLOCK);
            matmul_f32(q, keys, scores, block, length, dim);
            exp_rows(scores, sums, block, length);
            matmul_f32(scores, v, out, block, dim, length);
            for (size_t i = 0; i < block; i++, out += dim)
                scale_in_place(out, 1 / sums[i], dim);
        }
    }
}
