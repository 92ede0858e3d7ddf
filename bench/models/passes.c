/* passes WEIGHTS logits ID...            writes the logits that follow each, as floats
 * passes WEIGHTS count THREADS CONTEXT N laps: start-up, then a step of 1, 2, ... N tokens
 */
#include "../peers/driver.h"
#include "model.h"

#include <string.h>

enum { LONGEST_STEP = TRITON_RISCV_MOST_GUESSES + 1 };

typedef int entry_point(triton_riscv_model *, const triton_riscv_tensor *, triton_riscv_tensor *);

static triton_riscv_tensor feed(entry_point *function, triton_riscv_model *model, int64_t *ids,
                                int count, int first) {
  int64_t positions[LONGEST_STEP];
  for (int i = 0; i < count; i++)
    positions[i] = first + i;
  triton_riscv_tensor inputs[] = {
      {.dtype = TRITON_RISCV_INT64, .rank = 1, .shape = {count}, .data = ids},
      {.dtype = TRITON_RISCV_INT64, .rank = 1, .shape = {count}, .data = positions}};
  triton_riscv_tensor outputs[MODEL_STEP_OUTPUTS];
  REQUIRE(!function(model, inputs, outputs));
  return outputs[0];
}

static int number(const char *text) { return (int)strtol(text, NULL, 10); }

int main(int argc, char **argv) {
  REQUIRE(argc >= 4);
  triton_riscv_model *model = model_open(argv[1]);
  REQUIRE(model);
  if (!strcmp(argv[2], "logits")) {
    for (int i = 3; i < argc; i++) {
      int64_t id = number(argv[i]);
      triton_riscv_tensor logits = feed(model_decode, model, &id, 1, i - 3);
      REQUIRE(fwrite(logits.data, sizeof(float), logits.shape[0], stdout));
    }
    return 0;
  }
  REQUIRE(argc == 6 && number(argv[5]) <= LONGEST_STEP);
  triton_riscv_set_threads(number(argv[3]));
  /* What the cache holds does not change the cost, so no prompt has to fill it. */
  int64_t ids[LONGEST_STEP] = {1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000};
  for (int count = 0; count <= number(argv[5]); count++) {
    feed(model_step, model, ids, count ? count : 1, number(argv[4]));
    lap();
  }
}
