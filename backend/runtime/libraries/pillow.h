/* Pillow's resampler, so that a model sees the pixels that transformers gives it. */
#ifndef TRITON_RISCV_PILLOW_H
#define TRITON_RISCV_PILLOW_H

#include <stdbool.h>

/* An axis is scaled from `original` pixels to `resized`, of which `kept` from `first` are made. */
struct resampled_axis {
  int original, resized, first, kept;
};

/* A pixel has four bytes, of which the last is ignored. False if there is no memory. */
bool pillow_resample(unsigned char *source, unsigned char *result, struct resampled_axis across,
                     struct resampled_axis down, bool is_bicubic);

#endif
