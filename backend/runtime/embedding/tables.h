/* What an export writes for triton_riscv_embed. */
#ifndef TRITON_RISCV_EMBEDDING_TABLES_H
#define TRITON_RISCV_EMBEDDING_TABLES_H

#include "embedder.h"
#include "model/plan.h"
#include "text/tokenizer.h"

struct triton_riscv_embedder_tables {
  const struct plan *plan; /* Its function takes the tokens, and pools and normalises too. */
  const struct tokenizer *tokenizer;
  struct span prompt; /* The model's default one, which goes before each text. */
};

#endif
