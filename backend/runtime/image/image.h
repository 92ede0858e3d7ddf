/* An image on its way to a model: decoded, turned upright, resized and cropped. */
#ifndef TRITON_RISCV_IMAGE_H
#define TRITON_RISCV_IMAGE_H

#include "classifier.h"
#include "model/plan.h"

#include <stdlib.h>

enum { CHANNELS = 4, UPRIGHT = 1 };

/* Rows of red, green, blue and alpha. The caller frees the pixels, which are NULL after a failure.
 * triton_riscv_model_error then describes it. */
struct image {
  int width, height;
  unsigned char *pixels;
};

/* It is upright, by its EXIF data. */
struct image decode_image(const unsigned char *file, size_t bytes);
struct image decode_jpeg(const unsigned char *file, size_t bytes);
bool check_image_size(uint64_t width, uint64_t height);

/* EXIF's, from 1 to 8. Data that name none give UPRIGHT. */
int orientation_of_exif(const unsigned char *data, size_t bytes);

/* These two take their image over. */
struct image turn_upright(struct image image, int orientation);

struct geometry {
  int shortest_edge; /* The image keeps its proportions. If this is 0, it gets these sides: */
  int resized_width, resized_height;
  bool is_bicubic;   /* Or else bilinear. */
  int width, height; /* Of the middle, which the model sees. */
};

struct image resize_and_crop(struct image image, struct geometry geometry);

struct triton_riscv_classifier_tables {
  const struct plan *plan; /* Its function takes rows of red, green and blue bytes. */
  struct geometry geometry;
};

static inline struct image new_image(int width, int height) {
  struct image image = {width, height, malloc((size_t)width * height * CHANNELS)};
  if (!image.pixels)
    triton_riscv_model_fail("no memory for an image of %d by %d pixels", width, height);
  return image;
}

#endif
