/* The workloads in plain C, with loops in the order that suits a vectoriser. */
#include "reference.h"

#include <math.h>

void add(IN(float) x, IN(float) y, OUT(float) out, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] + y[i];
}

void saxpy_select(IN(float) x, IN(float) y, OUT(float) out, float alpha, float slope, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        float z = alpha * x[i] + y[i];
        out[i] = z < 0 ? slope * z : z;
    }
}

void silu(IN(float) x, OUT(float) out, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = x[i] / (1 + expf(-x[i]));
}

float scaled_exp(IN(float) x, OUT(float) out, size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = expf(x[i]);
    return 1;
}

static float maximum(const float *x, size_t n)
{
    float peak = x[0];
    for (size_t i = 1; i < n; i++)
        peak = fmaxf(peak, x[i]);
    return peak;
}

static float dot(const float *x, const float *y, size_t n)
{
    float sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static void softmax_row(const float *x, float *out, size_t cols)
{
    float peak = maximum(x, cols), sum = 0;
    for (size_t j = 0; j < cols; j++)
        sum += out[j] = expf(x[j] - peak);
    float scale = 1 / sum;
    for (size_t j = 0; j < cols; j++)
        out[j] *= scale;
}

void softmax(IN(float) x, OUT(float) out, size_t rows, size_t cols)
{
    for (size_t i = 0; i < rows; i++)
        softmax_row(x + i * cols, out + i * cols, cols);
}

void layernorm(IN(float) x, IN(float) weight, IN(float) bias, OUT(float) out, size_t rows,
               size_t cols, float eps)
{
    for (; rows; rows--, x += cols, out += cols) {
        float mean = 0, squares = 0;
        for (size_t j = 0; j < cols; j++)
            mean += x[j];
        mean /= cols;
        for (size_t j = 0; j < cols; j++)
            squares += (x[j] - mean) * (x[j] - mean);
        float scale = 1 / sqrtf(squares / cols + eps);
        for (size_t j = 0; j < cols; j++)
            out[j] = (x[j] - mean) * scale * weight[j] + bias[j];
    }
}

void argmax(IN(float) x, OUT(int32_t) out, size_t rows, size_t cols)
{
    for (size_t i = 0; i < rows; i++, x += cols) {
        float peak = maximum(x, cols);
        size_t j = 0;
        while (j < cols && x[j] != peak)
            j++;
        out[i] = j;
    }
}

void matmul_f32(IN(float) a, IN(float) b, OUT(float) c, size_t m, size_t n, size_t k)
{
    for (; m; m--, a += k, c += n) {
        for (size_t j = 0; j < n; j++)
            c[j] = 0;
        for (size_t p = 0; p < k; p++)
            for (size_t j = 0; j < n; j++)
                c[j] += a[p] * b[p * n + j];
    }
}

void matmul_i8(IN(int8_t) a, IN(int8_t) b, OUT(int32_t) c, size_t m, size_t n, size_t k,
               OUT(int16_t) scratch)
{
    for (; m; m--, a += k, c += n) {
        for (size_t j = 0; j < n; j++)
            c[j] = 0;
        for (size_t p = 0; p < k; p++)
            for (size_t j = 0; j < n; j++)
                c[j] += a[p] * b[p * n + j];
    }
}

void gemv(IN(float) a, IN(float) x, OUT(float) out, size_t rows, size_t cols)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = dot(a + i * cols, x, cols);
}

void transpose(IN(float) x, OUT(float) out, size_t rows, size_t cols)
{
    for (size_t j = 0; j < cols; j++)
        for (size_t i = 0; i < rows; i++)
            out[j * rows + i] = x[i * cols + j];
}

void embedding(IN(float) table, IN(int64_t) ids, OUT(float) out, size_t tokens, size_t dim)
{
    for (size_t i = 0; i < tokens; i++)
        for (size_t j = 0; j < dim; j++)
            out[i * dim + j] = table[ids[i] * dim + j];
}

void attention(IN(float) q, IN(float) k, IN(float) v, OUT(float) out, size_t heads, size_t length,
               size_t dim, float scale, OUT(float) scratch)
{
    for (; heads; heads--, k += length * dim, v += length * dim)
        for (size_t i = 0; i < length; i++, q += dim, out += dim) {
            for (size_t j = 0; j < length; j++)
                scratch[j] = dot(q, k + j * dim, dim) * scale;
            softmax_row(scratch, scratch, length);
            matmul_f32(scratch, v, out, 1, dim, length);
        }
}
