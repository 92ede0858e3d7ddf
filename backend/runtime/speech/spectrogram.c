/* Whisper's log-mel spectrogram, as transformers' feature extractor makes it. */
#include "speech.h"

#include <stdlib.h>
#include <string.h>

/* In powers of ten: what silence gives, and how far below the loudest anything counts. */
enum { SILENCE = -10, DYNAMIC_RANGE = 8 };

/* Silence follows the audio up to `length`, and both ends are mirrored. */
static float sample_at(struct audio audio, int64_t length, int64_t at) {
  if (at >= length)
    at = 2 * (length - 1) - at;
  size_t mirrored = llabs(at);
  return mirrored < audio.count ? audio.samples[mirrored] : 0;
}

/* The first `frames`. `samples` is room for those of a block. */
static triton_riscv_llm_status transform(triton_riscv_session *session,
                                         const struct triton_riscv_transcriber_tables *tables,
                                         struct audio audio, int64_t frames,
                                         triton_riscv_tensor samples, float *values) {
  int64_t length = size_max((int64_t)audio.count, (int64_t)tables->window * tables->hop);
  const struct function *function = &session->network.functions[tables->spectrogram];
  for (int64_t first = 0; first < frames && !session->is_stopped; first += tables->block) {
    int64_t start = first * tables->hop - tables->frame_samples / 2;
    for (int64_t i = 0; i < samples.shape[0]; i++)
      ((float *)samples.data)[i] = sample_at(audio, length, start + i);
    triton_riscv_tensor output = {0};
    if (triton_riscv_model_call(session->network.model, function, &samples, &output))
      return model_failed(session);
    size_t count = size_min(tables->block, frames - first) * tables->bands;
    memcpy(values + first * tables->bands, output.data, count * sizeof *values);
  }
  return TRITON_RISCV_LLM_OK;
}

/* Values from `computed` on are silence. */
static void rescale(float *values, size_t computed, size_t count) {
  float floor = SILENCE;
  for (size_t i = 0; i < computed; i++)
    if (values[i] - DYNAMIC_RANGE > floor)
      floor = values[i] - DYNAMIC_RANGE;
  for (size_t i = 0; i < count; i++)
    values[i] = (i < computed ? fmaxf(values[i], floor) : floor) / 4 + 1;
}

triton_riscv_llm_status make_spectrogram(triton_riscv_session *session,
                                         const struct triton_riscv_transcriber_tables *tables,
                                         struct audio audio, struct spectrogram *spectrogram) {
  int64_t frames = size_max((int64_t)audio.count / tables->hop, tables->window);
  int64_t sounding =
      size_min(frames, ((int64_t)audio.count + tables->frame_samples) / tables->hop + 1);
  int64_t block_samples = (int64_t)(tables->block - 1) * tables->hop + tables->frame_samples;
  triton_riscv_tensor samples = {.dtype = TRITON_RISCV_FLOAT32,
                                 .rank = 1,
                                 .shape = {block_samples},
                                 .data = calloc(block_samples, sizeof(float))};
  float *values = calloc(frames * tables->bands, sizeof *values);
  *spectrogram = (struct spectrogram){.values = values, .frames = frames};
  triton_riscv_llm_status status =
      samples.data && values ? transform(session, tables, audio, sounding, samples, values)
                             : no_memory(session);
  if (values && !status)
    rescale(values, sounding * tables->bands, frames * tables->bands);
  free(samples.data);
  return status;
}
