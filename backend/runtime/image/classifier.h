/* From an image's file to the probability of each label. Each such model's header holds a copy. */
#ifndef TRITON_RISCV_CLASSIFIER_H
#define TRITON_RISCV_CLASSIFIER_H

#include "model/model.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TRITON_RISCV_MOST_IMAGE_BYTES = 1 << 28 };

typedef struct {
  const char *name;
  int label_count;
  const char *const *labels;
  const struct triton_riscv_classifier_tables *tables;
} triton_riscv_classifier;

/* `file` is the content of a JPEG or PNG file. Writes a probability for each label. */
triton_riscv_task_status triton_riscv_classify(triton_riscv_model *model,
                                               const triton_riscv_classifier *classifier,
                                               const void *file, size_t bytes,
                                               float *probabilities);

#ifdef __cplusplus
}
#endif

#endif
