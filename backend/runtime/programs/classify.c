/* The program `classify`: prints an image's likeliest labels. */
#include "exported.h"
#include "image/classifier.h"
#include "io/input.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

extern const triton_riscv_classifier *const this_classifier;

enum { DEFAULT_TOP = 5 };

static const char USAGE[] =
    "usage: %s IMAGE [OPTION...]\n"
    "Prints the likeliest labels of a JPEG or PNG image, with %s, compiled for %s.\n"
    "  --top N           how many (default: 5)\n" PROFILE_USAGE COMMON_USAGE;

static int likelier_first(const void *left, const void *right) {
  const float *first = *(const float *const *)left;
  const float *second = *(const float *const *)right;
  if (*first != *second)
    return *first > *second ? -1 : 1;
  return first < second ? -1 : 1;
}

static void print_likeliest(const float *probabilities, int64_t top) {
  int count = this_classifier->label_count;
  const float **order = (const float **)allocate(count, sizeof *order);
  for (int i = 0; i < count; i++)
    order[i] = &probabilities[i];
  qsort((void *)order, count, sizeof *order, likelier_first);
  for (int i = 0; i < count && i < top; i++)
    printf("%.6f\t%s\n", *order[i], this_classifier->labels[order[i] - probabilities]);
  flush_output();
  free((void *)order);
}

int main(int argc, char **argv) {
  static const struct option known[] = {{"top", 1, NULL, 'n'}, PROFILE_OPTION, COMMON_OPTIONS};
  struct common_options options = {0};
  int64_t top = DEFAULT_TOP;
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (letter == 'n')
      top = whole_number("--top", optarg, 1, INT32_MAX);
    else
      take_common_option(&options, letter, USAGE, this_classifier->name);
  }
  if (argc - optind != 1)
    quit(BAD_USAGE, "give one image, not %d; try --help", argc - optind);
  const char *path = argv[optind];
  size_t bytes;
  struct limit limit = {TRITON_RISCV_MOST_IMAGE_BYTES, "the limit for an image"};
  const void *file = map_file(path, limit, &bytes);
  triton_riscv_model *model = open_model(options);
  float *probabilities = allocate(this_classifier->label_count, sizeof *probabilities);
  if (triton_riscv_classify(model, this_classifier, file, bytes, probabilities))
    quit(FAILED, "%s: %s", path, triton_riscv_model_error());
  print_likeliest(probabilities, top);
  free(probabilities);
  triton_riscv_model_close(model);
  return 0;
}
