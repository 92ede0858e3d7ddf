/* Resizes as Pillow does: along the rows, and then, from whole numbers again, down the columns. */
#include "image.h"

#include <stb_image_resize2.h>

/* A part of an axis, as shares of its length, and the pixels that it gets. */
struct extent {
  double start, end;
  int pixels;
};

static struct extent middle(int64_t resized, int pixels) {
  int64_t first = (resized - pixels) / 2;
  return (struct extent){.start = (double)first / (double)resized,
                         .end = (double)(first + pixels) / (double)resized,
                         .pixels = pixels};
}

static struct extent whole(int pixels) { return middle(pixels, pixels); }

static struct image resize(struct image image, struct extent across, struct extent down,
                           stbir_filter horizontal, stbir_filter vertical) {
  if (!image.pixels)
    return image;
  /* Models ignore alpha. With all opaque and nothing beyond the edges, stb's division by alpha
   * gives the taps that are inside the whole weight, as Pillow does. */
  for (size_t i = 0; i < (size_t)image.width * image.height; i++)
    image.pixels[i * CHANNELS + 3] = UINT8_MAX;
  struct image result = new_image(across.pixels, down.pixels);
  STBIR_RESIZE job;
  stbir_resize_init(&job, image.pixels, image.width, image.height, 0, result.pixels, result.width,
                    result.height, 0, STBIR_RGBA, STBIR_TYPE_UINT8);
  stbir_set_edgemodes(&job, STBIR_EDGE_ZERO, STBIR_EDGE_ZERO);
  stbir_set_non_pm_alpha_speed_over_quality(&job, 1);
  stbir_set_filters(&job, horizontal, vertical);
  stbir_set_input_subrect(&job, across.start, down.start, across.end, down.end);
  if (result.pixels && !stbir_resize_extended(&job)) {
    triton_riscv_model_fail("no memory to resize the image");
    free(result.pixels);
    result.pixels = NULL;
  }
  free(image.pixels);
  return result;
}

struct image resize_and_crop(struct image image, struct geometry geometry) {
  int64_t width = geometry.resized_width;
  int64_t height = geometry.resized_height;
  if (geometry.shortest_edge) {
    int64_t shortest = size_min(image.width, image.height);
    width = (int64_t)geometry.shortest_edge * image.width / shortest;
    height = (int64_t)geometry.shortest_edge * image.height / shortest;
  }
  stbir_filter filter = geometry.is_bicubic ? STBIR_FILTER_CATMULLROM : STBIR_FILTER_TRIANGLE;
  image = resize(image, middle(width, geometry.width), whole(image.height), filter,
                 STBIR_FILTER_POINT_SAMPLE);
  return resize(image, whole(geometry.width), middle(height, geometry.height),
                STBIR_FILTER_POINT_SAMPLE, filter);
}
