/* From a text to its embedding. Each such model's header holds a copy. */
#ifndef TRITON_RISCV_EMBEDDER_H
#define TRITON_RISCV_EMBEDDER_H

#include "model/model.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TRITON_RISCV_MOST_EMBEDDED_BYTES = 1 << 20 };

typedef struct {
  const char *name;
  int width;       /* The numbers in an embedding. */
  int most_tokens; /* The model reads no more of a text. */
  const struct triton_riscv_embedder_tables *tables;
} triton_riscv_embedder;

/* Writes `width` numbers to `embedding`, and unless it is NULL, the whole text's count to `tokens`.
 * The text is UTF-8. With `sanitize`, one that spells a special token gives its letters. */
triton_riscv_task_status triton_riscv_embed(triton_riscv_model *model,
                                            const triton_riscv_embedder *embedder, const char *text,
                                            bool sanitize, float *embedding, size_t *tokens);

#ifdef __cplusplus
}
#endif

#endif
