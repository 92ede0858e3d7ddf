/* Writes a transcription's segments as plain text or as subtitles. */
#ifndef TRITON_RISCV_TRANSCRIPT_H
#define TRITON_RISCV_TRANSCRIPT_H

#include "speech/transcriber.h"

#include <stdio.h>

/* The export's transcriber, by a name that is the same for every model. */
extern const triton_riscv_transcriber *const this_transcriber;

struct transcript {
  FILE *out;
  enum { PLAIN_TEXT, SRT, VTT } format;
  int count; /* Of the segments so far. */
};

/* Takes text, srt or vtt. False for any other name. */
bool choose_format(struct transcript *transcript, const char *name);

void write_segment(struct transcript *transcript, const triton_riscv_segment *segment);
void end_transcript(const struct transcript *transcript);

#endif
