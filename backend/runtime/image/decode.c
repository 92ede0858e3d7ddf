/* From a JPEG or PNG file to pixels. */
#include "image.h"
#include "libraries/lodepng.h"
#include "libraries/stb.h"

#include <string.h>

enum { LONGEST_SIDE = 65535, MOST_PIXELS = 1 << 26 };

static bool check_size(uint64_t width, uint64_t height) {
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
  if (!error && check_size(width, height))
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

/* stb makes up what a file lacks, so it gets the file through this, which notes that. */
struct reader {
  const unsigned char *next, *end;
  bool has_run_out;
};

static int read_some(void *context, char *data, int wanted) {
  struct reader *reader = context;
  int count = (int)size_min(wanted, reader->end - reader->next);
  memcpy(data, reader->next, count);
  reader->next += count;
  reader->has_run_out |= !count;
  return count;
}

static void skip_some(void *context, int count) {
  struct reader *reader = context;
  reader->next += size_min(count, reader->end - reader->next);
}

static int is_at_end(void *context) { return ((struct reader *)context)->has_run_out; }

static struct image decode_jpeg(const unsigned char *file, size_t bytes) {
  static const stbi_io_callbacks callbacks = {read_some, skip_some, is_at_end};
  struct reader reader = {.next = file, .end = file + bytes};
  struct image image = {0};
  if (stbi_info_from_memory(file, (int)bytes, &image.width, &image.height, NULL) &&
      !check_size(image.width, image.height))
    return image;
  image.pixels =
      stbi_load_from_callbacks(&callbacks, &reader, &image.width, &image.height, NULL, CHANNELS);
  if (image.pixels && !reader.has_run_out)
    return turn_upright(image, orientation_of_jpeg(file, bytes));
  if (reader.has_run_out)
    triton_riscv_model_fail("the JPEG image is cut short");
  else
    triton_riscv_model_fail("cannot decode the JPEG image: %s", stbi_failure_reason());
  free(image.pixels);
  return (struct image){0};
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
