#include "speech.h"

static void ban(float *logits, int64_t first, int64_t end) {
  for (int64_t token = first; token < end; token++)
    logits[token] = -INFINITY;
}

/* Whether the timestamps together are likelier than any one token of text. */
static bool favours_timestamps(const float *logits, int first_timestamp, int count) {
  float best_text = logits[highest(logits, first_timestamp)];
  double total = 0;
  for (int token = first_timestamp; token < count; token++)
    total += expf(logits[token] - best_text);
  return total > 1;
}

void require_timestamps(const struct triton_riscv_transcriber_tables *tables, float *logits,
                        int count, struct span written) {
  uint32_t first = tables->no_timestamps_token + 1;
  ban(logits, tables->no_timestamps_token, first);
  if (!written.count) {
    ban(logits, 0, first);
    ban(logits, (int64_t)first + tables->latest_first_timestamp + 1, count);
    return;
  }
  size_t after_timestamp = written.count;
  while (after_timestamp && written.at[after_timestamp - 1] < first)
    after_timestamp--;
  bool is_at_timestamp = after_timestamp == written.count;
  bool has_closed = is_at_timestamp && written.count > 1 && written.at[written.count - 2] < first;
  if (has_closed)
    ban(logits, 0, tables->end_token);
  else if (is_at_timestamp)
    ban(logits, first, count);
  /* A segment may start where the last one ended, but may not end where it started. */
  if (after_timestamp)
    ban(logits, first, written.at[after_timestamp - 1] + (has_closed ? 0 : 1));
  if (favours_timestamps(logits, (int)first, count))
    ban(logits, 0, first);
}
