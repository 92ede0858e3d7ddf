/* From a JPEG or PNG file to pixels. */
#include "image.h"
#include "libraries/lodepng.h"

#include <string.h>

enum { LONGEST_SIDE = 65535, MOST_PIXELS = 1 << 26 };

bool check_image_size(uint64_t width, uint64_t height) {
  if (width <= LONGEST_SIDE && height <= LONGEST_SIDE && width * height <= MOST_PIXELS)
    return true;
  return triton_riscv_model_fail("the image has %lu by %lu pixels; the limit is %d, and %d a side",
                                 width, height, MOST_PIXELS, LONGEST_SIDE);
}

static struct image decode_png(const unsigned char *file, size_t bytes) {
  struct image image = {0};
  LodePNGState state;
  lodepng_state_init(&state);
  state.decoder.read_text_chunks = 0;
  unsigned width = 0;
  unsigned height = 0;
  unsigned error = lodepng_inspect(&width, &height, &state, file, bytes);
  if (!error && check_image_size(width, height))
    error = lodepng_decode(&image.pixels, &width, &height, &state, file, bytes);
  if (error) {
    triton_riscv_model_fail("the PNG image is damaged: %s", lodepng_error_text(error));
    free(image.pixels);
    image.pixels = NULL;
  } else if (image.pixels) {
    image.width = (int)width;
    image.height = (int)height;
    image = turn_upright(image, orientation_of_exif(state.info_png.exif, state.info_png.exif_size));
  }
  lodepng_state_cleanup(&state);
  return image;
}

struct image decode_image(const unsigned char *file, size_t bytes) {
  if (!bytes)
    triton_riscv_model_fail("the file is empty");
  else if (bytes > TRITON_RISCV_MOST_IMAGE_BYTES)
    triton_riscv_model_fail("the file has more than %d bytes", TRITON_RISCV_MOST_IMAGE_BYTES);
  else if (bytes >= 4 && !memcmp(file, "\x89PNG", 4))
    return decode_png(file, bytes);
  else if (bytes >= 2 && !memcmp(file, "\xff\xd8", 2))
    return decode_jpeg(file, bytes);
  else
    triton_riscv_model_fail("the file is not a JPEG or PNG image; convert it to one");
  return (struct image){0};
}
