/* JPEG, through the library that Pillow uses, so that a model sees the same pixels. */
#include "image.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

/* A progressive file has about ten. Each takes a pass over the whole image, however short it is. */
enum { MOST_SCANS = 100 };
enum { EXIF_MARKER = JPEG_APP0 + 1 };

struct decoder {
  struct jpeg_decompress_struct jpeg; /* First, as the callbacks get only this. */
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf way_out;
  struct image image;
  int orientation;
};

static void give_up(j_common_ptr jpeg) {
  char reason[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, reason);
  if (jpeg->err->msg_code == JWRN_JPEG_EOF)
    triton_riscv_model_fail("the JPEG image is cut short");
  else
    triton_riscv_model_fail("cannot decode the JPEG image: %s", reason);
  longjmp(((struct decoder *)jpeg)->way_out, 1);
}

/* After these warnings the library would make pixels up. Cameras cause others, which lose none. */
static void judge_message(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC ||
      code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE || code == JWRN_BOGUS_PROGRESSION)
    give_up(jpeg);
}

static void limit_scans(j_common_ptr jpeg) {
  struct decoder *decoder = (struct decoder *)jpeg;
  if (decoder->jpeg.input_scan_number <= MOST_SCANS)
    return;
  triton_riscv_model_fail("the JPEG image has more than %d scans", MOST_SCANS);
  longjmp(decoder->way_out, 1);
}

static int orientation_in(jpeg_saved_marker_ptr marker) {
  static const char name[] = "Exif\0";
  for (; marker; marker = marker->next)
    if (marker->data_length >= sizeof name && !memcmp(marker->data, name, sizeof name))
      return orientation_of_exif(marker->data + sizeof name, marker->data_length - sizeof name);
  return UPRIGHT;
}

/* Adobe's programs store each ink inverted, and readers take that for granted. */
static void inks_to_colours(unsigned char *row, size_t pixels) {
  for (unsigned char *pixel = row; pixel < row + pixels * CHANNELS; pixel += CHANNELS)
    for (int i = 0; i < 3; i++)
      pixel[i] = (pixel[i] * pixel[3] + UINT8_MAX / 2) / UINT8_MAX;
}

static bool decode(struct decoder *decoder, const unsigned char *file, size_t bytes) {
  if (setjmp(decoder->way_out))
    return false;
  struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
  jpeg_create_decompress(jpeg);
  jpeg->progress = &decoder->progress;
  jpeg_mem_src(jpeg, file, bytes);
  jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
  jpeg_read_header(jpeg, TRUE);
  if (!check_image_size(jpeg->image_width, jpeg->image_height))
    return false;
  decoder->orientation = orientation_in(jpeg->marker_list);
  decoder->image = new_image((int)jpeg->image_width, (int)jpeg->image_height);
  if (!decoder->image.pixels)
    return false;
  bool has_inks = jpeg->out_color_space == JCS_CMYK;
  if (!has_inks)
    jpeg->out_color_space = JCS_EXT_RGBA;
  jpeg_start_decompress(jpeg);
  for (size_t y = 0; y < jpeg->output_height; y++) {
    unsigned char *row = decoder->image.pixels + y * jpeg->output_width * CHANNELS;
    jpeg_read_scanlines(jpeg, &row, 1);
    if (has_inks)
      inks_to_colours(row, jpeg->output_width);
  }
  return true;
}

struct image decode_jpeg(const unsigned char *file, size_t bytes) {
  struct decoder decoder = {.progress.progress_monitor = limit_scans};
  decoder.jpeg.err = jpeg_std_error(&decoder.errors);
  decoder.errors.error_exit = give_up;
  decoder.errors.emit_message = judge_message;
  bool is_whole = decode(&decoder, file, bytes);
  jpeg_destroy_decompress(&decoder.jpeg);
  if (is_whole)
    return turn_upright(decoder.image, decoder.orientation);
  free(decoder.image.pixels);
  return (struct image){0};
}
