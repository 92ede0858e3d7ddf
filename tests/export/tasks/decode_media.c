/* Decodes each file, and writes the result beside it, as FILE.out, or the error as FILE.error.
 * usage: decode_media audio FILE...
 *        decode_media SHORTEST_EDGE,WIDTH,HEIGHT,IS_BICUBIC FILE...   (an edge of 0 does not crop)
 */
#include "image/image.h"
#include "programs/io/input.h"
#include "speech/speech.h"

#include <string.h>

static void save(const char *path, const char *suffix, const void *data, size_t bytes) {
  char name[4096];
  snprintf(name, sizeof name, "%s.%s", path, suffix);
  FILE *file = fopen(name, "wb");
  if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file))
    exit(1);
}

static void convert_audio(const char *path, const void *file, size_t bytes) {
  triton_riscv_session session = {0};
  struct audio audio = {0};
  if (decode_audio(&session, file, bytes, 16000, &audio))
    save(path, "error", session.error, strlen(session.error));
  else
    save(path, "out", audio.samples, audio.count * sizeof *audio.samples);
  free(audio.samples);
}

static void convert_image(const char *path, const void *file, size_t bytes, char *numbers) {
  struct geometry geometry = {0};
  geometry.shortest_edge = (int)strtol(numbers, &numbers, 10);
  geometry.width = geometry.resized_width = (int)strtol(numbers + 1, &numbers, 10);
  geometry.height = geometry.resized_height = (int)strtol(numbers + 1, &numbers, 10);
  geometry.is_bicubic = numbers[1] == '1';
  struct image image = decode_image(file, bytes);
  if (image.pixels)
    image = resize_and_crop(image, geometry);
  if (image.pixels)
    save(path, "out", image.pixels, (size_t)image.width * image.height * CHANNELS);
  else
    save(path, "error", triton_riscv_model_error(), strlen(triton_riscv_model_error()));
  free(image.pixels);
}

int main(int argc, char **argv) {
  for (int i = 2; i < argc; i++) {
    size_t bytes;
    const void *mapped = map_file(argv[i], (struct limit){1 << 28, ""}, &bytes);
    void *file = malloc(bytes ? bytes : 1); /* So that reading past its end is found. */
    if (!file)
      return 1;
    memcpy(file, mapped, bytes);
    if (!strcmp(argv[1], "audio"))
      convert_audio(argv[i], file, bytes);
    else
      convert_image(argv[i], file, bytes, argv[1]);
    free(file);
  }
  return 0;
}
