#include "network.h"

#include <stdlib.h>
#include <string.h>

bool make_network(struct network *network, const struct plan *plan,
                  const struct network_tables *tables, int vocabulary) {
  size_t rows = tables->step;
  *network = (struct network){.tables = tables,
                              .functions = plan->functions + tables->first_function,
                              .vocabulary = vocabulary,
                              .tokens = calloc(tables->context, sizeof *network->tokens),
                              .logits = calloc(rows * vocabulary, sizeof *network->logits),
                              .hidden = calloc(rows * tables->hidden + 1, sizeof *network->hidden)};
  return network->tokens && network->logits && network->hidden;
}

void free_network(struct network *network) {
  free(network->tokens);
  free(network->logits);
  free(network->hidden);
}

void keep_shared_start(struct network *network, struct span text) {
  size_t shared = 0;
  while (shared < network->cached && shared + 1 < text.count &&
         network->tokens[shared] == text.at[shared])
    shared++;
  network->cached = shared;
}

static triton_riscv_tensor vector_of(triton_riscv_dtype dtype, int count, const void *data) {
  return (triton_riscv_tensor){.dtype = dtype, .rank = 1, .shape = {count}, .data = (void *)data};
}

bool encode(struct network *network, triton_riscv_tensor source) {
  const struct function *function = &network->functions[network->tables->encoder];
  triton_riscv_tensor states = {0};
  bool is_encoded = !triton_riscv_model_call(network->model, function, &source, &states);
  network->cached = 0;
  network->source_length = is_encoded ? states.shape[0] : 0;
  return is_encoded;
}

bool encode_tokens(struct network *network, struct span source) {
  int64_t *ids = calloc(source.count, sizeof *ids);
  if (!ids)
    return triton_riscv_model_fail("out of memory");
  for (size_t i = 0; i < source.count; i++)
    ids[i] = source.at[i];
  bool is_encoded = encode(network, vector_of(TRITON_RISCV_INT64, (int)source.count, ids));
  free(ids);
  return is_encoded;
}

static bool feed(struct network *network, int function, struct span text, int count, int64_t length,
                 triton_riscv_tensor *outputs) {
  int64_t ids[count];
  int64_t positions[count];
  for (int i = 0; i < count; i++) {
    positions[i] = (int64_t)network->cached + i;
    ids[i] = text.at[positions[i]];
    network->tokens[positions[i]] = text.at[positions[i]];
  }
  if (network->tables->encoder)
    length = network->source_length;
  triton_riscv_tensor inputs[] = {vector_of(TRITON_RISCV_INT64, count, ids),
                                  vector_of(TRITON_RISCV_INT64, count, positions),
                                  vector_of(TRITON_RISCV_INT64, 1, &length)};
  if (triton_riscv_model_call(network->model, &network->functions[function], inputs, outputs))
    return false;
  network->cached += count;
  return true;
}

float *prefill(struct network *network, struct span text, size_t length) {
  int count = (int)size_min((int64_t)(text.count - network->cached), network->tables->batch);
  triton_riscv_tensor output = {0};
  bool is_fed = feed(network, count == 1 ? DECODE : PREFILL, text, count, (int64_t)length, &output);
  return is_fed ? output.data : NULL;
}

int longest_step(const struct network *network, size_t length) {
  const struct network_tables *tables = network->tables;
  int64_t last = tables->context;
  /* All of a step's tokens are rotated alike, as if each were the last of its text. */
  for (size_t i = 0; i < tables->switch_lengths.count; i++)
    if (tables->switch_lengths.at[i] >= length)
      last = size_min(last, tables->switch_lengths.at[i]);
  return (int)size_min(tables->step, last + 1 - (int64_t)length);
}

bool step(struct network *network, struct span text) {
  size_t count = text.count - network->cached;
  triton_riscv_tensor outputs[2] = {0};
  if (!feed(network, STEP, text, (int)count, (int64_t)text.count, outputs))
    return false;
  memcpy(network->logits, outputs[0].data, count * network->vocabulary * sizeof(float));
  if (network->tables->hidden)
    memcpy(network->hidden, outputs[1].data, count * network->tables->hidden * sizeof(float));
  return true;
}

static bool refine(void *context, const int64_t *tokens, int count, float *values) {
  const struct network *network = context;
  int width = network->tables->hidden;
  triton_riscv_tensor inputs[] = {
      vector_of(TRITON_RISCV_FLOAT32, width, network->hidden + (size_t)network->row * width),
      vector_of(TRITON_RISCV_INT64, count, tokens)};
  triton_riscv_tensor output = {0};
  if (triton_riscv_model_call(network->model, &network->functions[REFINE], inputs, &output))
    return false;
  for (int i = 0; i < count; i++)
    values[tokens[i]] = ((const float *)output.data)[i];
  return true;
}

struct logits network_logits(struct network *network, int row) {
  network->row = row;
  return (struct logits){.values = network->logits + (size_t)row * network->vocabulary,
                         .refine = network->tables->hidden ? refine : NULL,
                         .context = network};
}
