#include "transcript.h"

#include <math.h>
#include <string.h>

bool choose_format(struct transcript *transcript, const char *name) {
  static const char *const names[] = {[PLAIN_TEXT] = "text", [SRT] = "srt", [VTT] = "vtt"};
  for (int format = PLAIN_TEXT; format <= VTT; format++) {
    if (!strcmp(name, names[format])) {
      transcript->format = format;
      return true;
    }
  }
  return false;
}

static void write_heading(const struct transcript *transcript) {
  if (transcript->format == VTT && !transcript->count)
    fputs("WEBVTT\n\n", transcript->out);
}

static void write_time(const struct transcript *transcript, double seconds, const char *after) {
  long time = lround(seconds * 1000);
  fprintf(transcript->out, "%02ld:%02ld:%02ld%c%03ld%s", time / 3600000, time / 60000 % 60,
          time / 1000 % 60, transcript->format == SRT ? ',' : '.', time % 1000, after);
}

/* On one line, since an empty line ends a cue. WebVTT would take some characters for markup. */
static void write_cue(const struct transcript *transcript, const char *text) {
  for (; *text; text++) {
    if (transcript->format == VTT && strchr("&<>", *text))
      fputs(*text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;", transcript->out);
    else
      fputc(*text == '\n' || *text == '\r' ? ' ' : *text, transcript->out);
  }
  fputs("\n\n", transcript->out);
}

void write_segment(struct transcript *transcript, const triton_riscv_segment *segment) {
  const char *trimmed = segment->text + strspn(segment->text, " \t\r\n");
  if (!*trimmed)
    return;
  write_heading(transcript);
  transcript->count++;
  if (transcript->format == PLAIN_TEXT) {
    fputs(transcript->count == 1 ? trimmed : segment->text, transcript->out);
    return;
  }
  if (transcript->format == SRT)
    fprintf(transcript->out, "%d\n", transcript->count);
  write_time(transcript, segment->start, " --> ");
  write_time(transcript, segment->end, "\n");
  write_cue(transcript, trimmed);
}

void end_transcript(const struct transcript *transcript) {
  write_heading(transcript);
  if (transcript->format == PLAIN_TEXT)
    fputc('\n', transcript->out);
}
