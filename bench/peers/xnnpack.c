/* xnnpack fully-connected M N K | convolution SIDE CHANNELS | softmax ROWS COLUMNS
 * Making an operator packs its weights, which is not counted. */
#include "driver.h"

#include <math.h>
#include <string.h>
#include <xnnpack.h>

static void run(xnn_operator_t operation, const float *out, size_t count) {
  for (int run = 0; run < 2; run++) {
    REQUIRE(!xnn_run_operator(operation, NULL));
    lap();
  }
  save(out, count);
}

static void fully_connected(size_t m, size_t n, size_t k) {
  float *out = allocate(m * n);
  xnn_operator_t operation;
  REQUIRE(!xnn_create_fully_connected_nc_f32(k, n, k, n, load("1", n * k), NULL, -INFINITY,
                                             INFINITY, 0, NULL, NULL, &operation));
  REQUIRE(!xnn_reshape_fully_connected_nc_f32(operation, m, NULL));
  REQUIRE(!xnn_setup_fully_connected_nc_f32(operation, load("0", m * k), out));
  run(operation, out, m * n);
}

/* 3 x 3 with padding 1, and then a ReLU. */
static void convolution(size_t side, size_t c) {
  size_t count = side * side * c, room, alignment;
  float *out = allocate(count);
  xnn_operator_t operation;
  REQUIRE(!xnn_create_convolution2d_nhwc_f32(1, 1, 1, 1, 3, 3, 1, 1, 1, 1, 1, c, c, c, c,
                                             load("1", 9 * c * c), NULL, 0, INFINITY, 0, NULL, NULL,
                                             &operation));
  REQUIRE(!xnn_reshape_convolution2d_nhwc_f32(operation, 1, side, side, &room, &alignment, NULL,
                                              NULL, NULL));
  REQUIRE(!xnn_setup_convolution2d_nhwc_f32(operation, allocate(room), load("0", count), out));
  run(operation, out, count);
}

static void softmax(size_t rows, size_t columns) {
  float *out = allocate(rows * columns);
  xnn_operator_t operation;
  REQUIRE(!xnn_create_softmax_nc_f32(0, &operation));
  REQUIRE(!xnn_reshape_softmax_nc_f32(operation, columns, columns, columns, rows, NULL));
  REQUIRE(!xnn_setup_softmax_nc_f32(operation, load("0", rows * columns), out));
  run(operation, out, rows * columns);
}

int main(int argc, char **argv) {
  REQUIRE(argc >= 4 && !xnn_initialize(NULL));
  if (argc == 5)
    fully_connected(atoi(argv[2]), atoi(argv[3]), atoi(argv[4]));
  else
    (strcmp(argv[1], "softmax") ? convolution : softmax)(atoi(argv[2]), atoi(argv[3]));
}
