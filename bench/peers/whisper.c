/* whisper BACKENDS MODEL THREADS SAMPLES   prints what is said in a file of floats at 16 kHz
 *
 * It does our work and no more: one greedy pass, in English, with no timestamps. Other settings are
 * whisper.cpp's defaults.
 */
#include "driver.h"

#include <ggml-backend.h>
#include <whisper.h>

enum { MOST_SAMPLES = 30 * WHISPER_SAMPLE_RATE };

static void log_errors(enum ggml_log_level level, const char *text, void *data) {
  if (level == GGML_LOG_LEVEL_ERROR)
    fputs(text, stderr);
}

int main(int argc, char **argv) {
  static float samples[MOST_SAMPLES];
  REQUIRE(argc == 5);
  whisper_log_set(log_errors, NULL);
  ggml_backend_load_all_from_path(argv[1]);
  struct whisper_context *context =
      whisper_init_from_file_with_params(argv[2], whisper_context_default_params());
  FILE *file = fopen(argv[4], "rb");
  REQUIRE(context && file);
  int count = (int)fread(samples, sizeof *samples, MOST_SAMPLES, file);
  struct whisper_full_params settings = whisper_full_default_params(WHISPER_SAMPLING_GREEDY);
  settings.n_threads = (int)strtol(argv[3], NULL, 10);
  settings.language = "en";
  settings.no_timestamps = true;
  settings.print_progress = false;
  settings.temperature_inc = 0;
  settings.greedy.best_of = 1;
  REQUIRE(!whisper_full(context, settings, samples, count));
  for (int i = 0; i < whisper_full_n_segments(context); i++)
    fputs(whisper_full_get_segment_text(context, i), stdout);
  return fclose(file);
}
