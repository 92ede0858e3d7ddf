/* Transcribes standard input twice, and stops the first time at its first segment. */
#include "model.h"

#include <stdio.h>

static void print(void *session, const triton_riscv_segment *segment) {
  fputs(segment->text, stdout);
  if (session)
    triton_riscv_session_stop(session);
}

int main(int argc, char **argv) {
  static char file[1 << 20];
  size_t bytes = fread(file, 1, sizeof file, stdin);
  triton_riscv_session *session = triton_riscv_session_new(model_transcriber.llm);
  triton_riscv_transcription_config config = {0};
  bool has_failed = triton_riscv_session_load(session, argv[1]);
  for (int round = 0; round < 2 && !has_failed; round++) {
    has_failed = triton_riscv_session_transcribe(session, &model_transcriber, file, bytes, &config,
                                                 print, round ? NULL : session, NULL);
    puts("");
  }
  triton_riscv_session_free(session);
  return has_failed;
}
