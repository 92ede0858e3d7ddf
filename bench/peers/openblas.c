/* openblas sgemm M N K | sgemv ROWS COLUMNS | sgemv-transposed ROWS COLUMNS */
#include "driver.h"

#include <string.h>

/* Debian has cblas.h only in a package with the static library, which is large. */
enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 };
void cblas_sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha,
                 const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                 int c_stride);
void cblas_sgemv(int order, int form, int rows, int columns, float alpha, const float *a,
                 int stride, const float *x, int x_step, float beta, float *y, int y_step);
const char *openblas_get_corename(void);

static void sgemm(int m, int n, int k) {
  float *a = load("0", m * k), *b = load("1", k * n), *c = allocate(m * n);
  for (int run = 0; run < 2; run++) {
    cblas_sgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, m, n, k, 1, a, k, b, n, 0, c, n);
    lap();
  }
  save(c, m * n);
}

static void sgemv(int form, int rows, int columns) {
  int inputs = form == AS_IT_IS ? columns : rows, outputs = rows + columns - inputs;
  float *a = load("0", rows * columns), *x = load("1", inputs), *y = allocate(outputs);
  for (int run = 0; run < 2; run++) {
    cblas_sgemv(ROW_MAJOR, form, rows, columns, 1, a, columns, x, 1, 0, y, 1);
    lap();
  }
  save(y, outputs);
}

int main(int argc, char **argv) {
  /* Otherwise it would run its scalar code, in silence. */
  REQUIRE(!strcasecmp(openblas_get_corename(), "riscv64_zvl256b"));
  REQUIRE(argc >= 4);
  if (argc == 5)
    sgemm(atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
  else
    sgemv(strcmp(argv[1], "sgemv") ? TRANSPOSED : AS_IT_IS, atoi(argv[2]), atoi(argv[3]));
}
