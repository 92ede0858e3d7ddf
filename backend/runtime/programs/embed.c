/* The program `embed`: prints the embedding of each text, as a JSON array on a line. */
#include "embedding/embedder.h"
#include "exported.h"
#include "io/input.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const triton_riscv_embedder *const this_embedder;

enum { MOST_BYTES_OF_LINES = 1 << 28 };

static const char USAGE[] =
    "usage: %s (--text TEXT | --text-file FILE | --lines FILE)... [OPTION...]\n"
    "Prints a JSON array for each text, with %s, compiled for %s.\n"
    "  --text TEXT       a text\n"
    "  --text-file FILE  a text in UTF-8; - is standard input\n"
    "  --lines FILE      a text on each line\n"
    "  --sanitize        a text that spells a special token gives its letters\n" PROFILE_USAGE
        COMMON_USAGE;

struct source {
  char *text;
  bool has_lines;
};

struct embedding {
  triton_riscv_model *model;
  bool sanitizes;
  float *values;
  size_t count; /* Of the texts so far. */
};

static void embed(struct embedding *embedding, const char *text) {
  size_t tokens;
  embedding->count++;
  if (triton_riscv_embed(embedding->model, this_embedder, text, embedding->sanitizes,
                         embedding->values, &tokens))
    quit(FAILED, "text %zu: %s", embedding->count, triton_riscv_model_error());
  if (tokens > (size_t)this_embedder->most_tokens)
    fprintf(stderr, "note: text %zu has %zu tokens, and the model reads only %d\n",
            embedding->count, tokens, this_embedder->most_tokens);
  for (int i = 0; i < this_embedder->width; i++)
    printf("%s%.9g", i ? ", " : "[", embedding->values[i]);
  puts("]");
  flush_output();
}

static struct source source_of(int letter) {
  struct limit of_text = {TRITON_RISCV_MOST_EMBEDDED_BYTES, "the limit for one text"};
  struct limit of_lines = {MOST_BYTES_OF_LINES, "the limit; split it"};
  if (letter == 'x')
    return (struct source){.text = optarg};
  return (struct source){.text = read_text(optarg, letter == 'l' ? of_lines : of_text),
                         .has_lines = letter == 'l'};
}

int main(int argc, char **argv) {
  static const struct option known[] = {{"text", 1, NULL, 'x'},  {"text-file", 1, NULL, 'f'},
                                        {"lines", 1, NULL, 'l'}, {"sanitize", 0, NULL, 'a'},
                                        PROFILE_OPTION,          COMMON_OPTIONS};
  struct common_options options = {0};
  struct embedding embedding = {.values = allocate(this_embedder->width, sizeof(float))};
  struct source *sources = allocate(argc, sizeof *sources);
  size_t count = 0;
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (strchr("xfl", letter))
      sources[count++] = source_of(letter);
    else if (letter == 'a')
      embedding.sanitizes = true;
    else
      take_common_option(&options, letter, USAGE, this_embedder->name);
  }
  if (optind < argc)
    quit(BAD_USAGE, "unexpected argument '%s'; put each text in quotes, after --text",
         argv[optind]);
  if (!count)
    quit(BAD_USAGE, "give --text, --text-file or --lines; try --help");
  embedding.model = open_model(options);
  for (size_t i = 0; i < count; i++) {
    char *rest = sources[i].text;
    if (!sources[i].has_lines)
      embed(&embedding, rest);
    while (sources[i].has_lines && rest && *rest)
      embed(&embedding, strsep(&rest, "\n"));
  }
  if (!embedding.count)
    quit(FAILED, "the file of --lines is empty");
  free(sources);
  free(embedding.values);
  triton_riscv_model_close(embedding.model);
  return 0;
}
