/* EXIF's one tag that changes what a viewer shows. libexif's licence does not suit static programs.
 */
#include "image.h"

enum { ORIENTATIONS = 8, ORIENTATION_TAG = 0x112, ENTRY_BYTES = 12 };

struct bytes {
  const unsigned char *at;
  size_t count;
  bool is_big_endian;
};

/* 0 beyond the end. */
static size_t number_at(struct bytes data, size_t offset, size_t width) {
  size_t number = 0;
  for (size_t i = 0; i < width && offset + width <= data.count; i++)
    number = number << 8 | data.at[offset + (data.is_big_endian ? i : width - 1 - i)];
  return number;
}

int orientation_of_exif(const unsigned char *data, size_t bytes) {
  struct bytes tiff = {.at = data, .count = bytes, .is_big_endian = bytes && *data == 'M'};
  size_t directory = number_at(tiff, 4, 4);
  for (size_t i = 0; i < number_at(tiff, directory, 2); i++) {
    size_t entry = directory + 2 + i * ENTRY_BYTES;
    size_t value = number_at(tiff, entry + 8, number_at(tiff, entry + 2, 2) == 3 ? 2 : 4);
    if (number_at(tiff, entry, 2) == ORIENTATION_TAG && value >= 1 && value <= ORIENTATIONS)
      return (int)value;
  }
  return UPRIGHT;
}

struct image turn_upright(struct image image, int orientation) {
  static const struct {
    bool transposes, flips_rows, flips_columns; /* Those of the stored image. */
  } turns[ORIENTATIONS + 1] = {[2] = {0, 0, 1}, {0, 1, 1}, {0, 1, 0}, {1, 0, 0},
                               {1, 1, 0},       {1, 1, 1}, {1, 0, 1}};
  if (orientation == UPRIGHT)
    return image;
  bool transposes = turns[orientation].transposes;
  struct image turned =
      transposes ? new_image(image.height, image.width) : new_image(image.width, image.height);
  const uint32_t *from = (const uint32_t *)image.pixels;
  uint32_t *to = (uint32_t *)turned.pixels;
  for (size_t row = 0; to && row < (size_t)image.height; row++) {
    size_t y = turns[orientation].flips_rows ? image.height - 1 - row : row;
    for (size_t column = 0; column < (size_t)image.width; column++) {
      size_t x = turns[orientation].flips_columns ? image.width - 1 - column : column;
      to[transposes ? x * turned.width + y : y * turned.width + x] = *from++;
    }
  }
  free(image.pixels);
  return turned;
}
