/* Resizes an image, and crops its middle. */
#include "image.h"
#include "libraries/pillow.h"

enum { LONGEST_RESIZED_SIDE = 1 << 20 }; /* Each of its pixels takes 48 bytes of weights. */

static struct resampled_axis middle(int original, int64_t resized, int kept) {
  return (struct resampled_axis){.original = original,
                                 .resized = (int)resized,
                                 .first = (int)(resized - kept) / 2,
                                 .kept = kept};
}

struct image resize_and_crop(struct image image, struct geometry geometry) {
  int64_t width = geometry.resized_width;
  int64_t height = geometry.resized_height;
  if (geometry.shortest_edge) {
    int64_t shortest = size_min(image.width, image.height);
    width = (int64_t)geometry.shortest_edge * image.width / shortest;
    height = (int64_t)geometry.shortest_edge * image.height / shortest;
  }
  struct image result = {0};
  if (width > LONGEST_RESIZED_SIDE || height > LONGEST_RESIZED_SIDE)
    triton_riscv_model_fail("the image is too thin: its %d by %d pixels would be resized to %ld by "
                            "%ld, and the limit is %d a side",
                            image.width, image.height, width, height, LONGEST_RESIZED_SIDE);
  else
    result = new_image(geometry.width, geometry.height);
  if (result.pixels &&
      !pillow_resample(image.pixels, result.pixels, middle(image.width, width, result.width),
                       middle(image.height, height, result.height), geometry.is_bicubic)) {
    triton_riscv_model_fail("no memory to resize the image");
    free(result.pixels);
    result.pixels = NULL;
  }
  free(image.pixels);
  return result;
}
