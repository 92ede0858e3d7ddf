#include "libraries/pillow.h"

#pragma STDC FP_CONTRACT OFF /* Or a weight could round differently on each target. */

#include <Resample.c> /* NOLINT(bugprone-suspicious-include): its filters are private. */

struct taps {
  int count;
  int *bounds;     /* For each resized pixel, the first original one and how many. */
  double *weights; /* `count` for each resized pixel. */
};

/* Those of the whole axis: ImagingResample's own box is in floats, which would move them. */
static struct taps taps_of(struct resampled_axis axis, struct filter *filter) {
  struct taps taps = {0};
  taps.count = precompute_coeffs(axis.original, 0, (float)axis.original, axis.resized, filter,
                                 &taps.bounds, &taps.weights);
  return taps;
}

static struct imaging rows_of(unsigned char *pixels, int width, int height) {
  char **rows = pixels ? (char **)malloc(height * sizeof *rows) : NULL;
  for (int y = 0; rows && y < height; y++)
    rows[y] = (char *)pixels + (size_t)y * width * sizeof(UINT32);
  return (struct imaging){
      .type = IMAGING_TYPE_UINT8, .bands = 3, .xsize = width, .ysize = height, .image = rows};
}

static void run_pass(ResampleFunction pass, struct imaging to, struct imaging from, int first_row,
                     struct taps taps, size_t first) {
  pass(&to, &from, first_row, taps.count, taps.bounds + 2 * first,
       taps.weights + first * taps.count);
}

bool pillow_resample(unsigned char *source, unsigned char *result, struct resampled_axis across,
                     struct resampled_axis down, bool is_bicubic) {
  struct filter *filter = is_bicubic ? &BICUBIC : &BILINEAR;
  struct taps horizontal = taps_of(across, filter);
  struct taps vertical = taps_of(down, filter);
  /* Each pass rounds, so their order matters. This is Pillow 13's. */
  int lost_rows = down.original - down.resized;
  bool is_vertical_first = lost_rows > 0 && lost_rows > 2 * (across.original - across.resized);
  int width = is_vertical_first ? across.original : across.kept;
  int height = is_vertical_first ? down.kept : down.original;
  unsigned char *half_done = malloc((size_t)width * height * sizeof(UINT32));
  struct imaging from = rows_of(source, across.original, down.original);
  struct imaging between = rows_of(half_done, width, height);
  struct imaging to = rows_of(result, across.kept, down.kept);
  bool has_memory = horizontal.count && vertical.count && from.image && between.image && to.image;
  if (has_memory && is_vertical_first) {
    run_pass(ImagingResampleVertical_8bpc, between, from, 0, vertical, down.first);
    run_pass(ImagingResampleHorizontal_8bpc, to, between, 0, horizontal, across.first);
  } else if (has_memory) {
    /* The rows that the crop drops need no first pass. */
    int top = vertical.bounds[2 * (size_t)down.first];
    const int *last = vertical.bounds + 2 * (size_t)(down.first + down.kept - 1);
    struct imaging needed = between;
    needed.image += top;
    needed.ysize = last[0] + last[1] - top;
    run_pass(ImagingResampleHorizontal_8bpc, needed, from, top, horizontal, across.first);
    run_pass(ImagingResampleVertical_8bpc, to, between, 0, vertical, down.first);
  }
  void *blocks[] = {horizontal.bounds,  horizontal.weights,    vertical.bounds,  vertical.weights,
                    (void *)from.image, (void *)between.image, (void *)to.image, half_done};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
    free(blocks[i]);
  return has_memory;
}
