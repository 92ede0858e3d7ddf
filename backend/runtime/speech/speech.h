/* The steps of a transcription: audio, its spectrogram, and the tokens of each window of that. */
#ifndef TRITON_RISCV_SPEECH_H
#define TRITON_RISCV_SPEECH_H

#include "llm/internal.h"
#include "transcriber.h"

struct triton_riscv_transcriber_tables {
  int sample_rate;
  int hop, frame_samples; /* From one frame to the next, and in each. */
  int bands;              /* Of a frame. */
  int window;             /* The frames that the encoder takes. */
  int frames_per_timestamp;
  int spectrogram; /* The function from the samples of `block` frames to their bands' logarithms. */
  int block;
  uint32_t end_token, transcribe_token, translate_token;
  uint32_t no_timestamps_token; /* All later tokens are timestamps. */
  int latest_first_timestamp;
};

/* One channel. The caller frees the samples, even after a failure. */
struct audio {
  float *samples;
  size_t count;
};

triton_riscv_llm_status decode_audio(triton_riscv_session *session, const void *file, size_t bytes,
                                     int sample_rate, struct audio *audio);

/* The caller frees the values, even after a failure. */
struct spectrogram {
  float *values; /* By frame and band. */
  size_t frames; /* At least a window. */
};

triton_riscv_llm_status make_spectrogram(triton_riscv_session *session,
                                         const struct triton_riscv_transcriber_tables *tables,
                                         struct audio audio, struct spectrogram *spectrogram);

/* Bans the tokens that would break the pattern: a timestamp, text, a later timestamp, and again. */
void require_timestamps(const struct triton_riscv_transcriber_tables *tables, float *logits,
                        int count, struct span written);

#endif
