#include "image.h"

#include <string.h>

enum { COLOURS = 3 };

triton_riscv_task_status triton_riscv_classify(triton_riscv_model *model,
                                               const triton_riscv_classifier *classifier,
                                               const void *file, size_t bytes,
                                               float *probabilities) {
  struct image image = decode_image(file, bytes);
  if (image.pixels)
    image = resize_and_crop(image, classifier->tables->geometry);
  if (!image.pixels)
    return TRITON_RISCV_TASK_BAD_INPUT;
  for (size_t i = 0; i < (size_t)image.width * image.height; i++)
    memmove(image.pixels + i * COLOURS, image.pixels + i * CHANNELS, COLOURS);
  triton_riscv_tensor input = {.dtype = TRITON_RISCV_UINT8,
                               .rank = 3,
                               .shape = {image.height, image.width, COLOURS},
                               .data = image.pixels};
  triton_riscv_task_status status =
      triton_riscv_call_for_floats(model, classifier->tables->plan, input, probabilities);
  free(image.pixels);
  return status;
}
