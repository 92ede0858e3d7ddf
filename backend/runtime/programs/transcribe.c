/* The program `transcribe`: prints what is said in an audio file. */
#include "io/input.h"
#include "io/transcript.h"
#include "sessions.h"

#include <getopt.h>

static const char USAGE[] =
    "usage: %s FILE [OPTION...]\n"
    "Prints what is said in a WAV, FLAC or MP3 file, with %s, compiled for %s.\n"
    "  --language CODE   such as de, or german (default: it is detected)\n"
    "  --translate       into English\n"
    "  --format FORMAT   text, or the subtitles srt or vtt (default: text)\n" PROFILE_USAGE
        COMMON_USAGE;

static void print_segment(void *transcript, const triton_riscv_segment *segment) {
  write_segment(transcript, segment);
  flush_output();
}

int main(int argc, char **argv) {
  static const struct option known[] = {{"language", 1, NULL, 'l'},
                                        {"translate", 0, NULL, 'e'},
                                        {"format", 1, NULL, 'f'},
                                        PROFILE_OPTION,
                                        COMMON_OPTIONS};
  struct common_options options = {0};
  triton_riscv_transcription_config config = {0};
  struct transcript transcript = {.out = stdout};
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (letter == 'l')
      config.language = optarg;
    else if (letter == 'e')
      config.translates = true;
    else if (letter != 'f')
      take_common_option(&options, letter, USAGE, this_llm->name);
    else if (!choose_format(&transcript, optarg))
      quit(BAD_USAGE, "--format is '%s', but must be text, srt or vtt", optarg);
  }
  if (argc - optind != 1)
    quit(BAD_USAGE, "give one audio file, not %d; try --help", argc - optind);
  config.has_timestamps = transcript.format != PLAIN_TEXT;
  const char *path = argv[optind];
  size_t bytes;
  const void *file = map_file(path, (struct limit){1UL << 33, "the limit; split it"}, &bytes);
  triton_riscv_session *session = new_session();
  load_session(session, options);
  double start = triton_riscv_seconds();
  triton_riscv_transcription_result result;
  triton_riscv_llm_status status = triton_riscv_session_transcribe(
      session, this_transcriber, file, bytes, &config, print_segment, &transcript, &result);
  if (status == TRITON_RISCV_LLM_BAD_AUDIO)
    quit(FAILED, "%s: %s", path, triton_riscv_session_error(session));
  require(session, status);
  end_transcript(&transcript);
  flush_output();
  fprintf(stderr, "language: %s\naudio: %.2f s in %.2f s\n", result.language->code,
          result.audio_seconds, triton_riscv_seconds() - start);
  triton_riscv_session_free(session);
  return 0;
}
