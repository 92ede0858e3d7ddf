#include "regex.h"

static ptrdiff_t match_repeat(const struct regex_step *step, struct failures *failures,
                              struct span text, size_t start) {
  struct failures known = *failures;
  if (known.start <= start && start < known.end)
    return -1;
  /* A run that reaches known failures has no end to offer that they have not tried. */
  size_t count = 0;
  bool joins_known = false;
  while (!joins_known && count < step->most && start + count < text.count &&
         is_member(step->set, text.at[start + count])) {
    count++;
    joins_known = start < known.start && start + count == known.start + step->least;
  }
  size_t fewest = step->kind == REPEAT_POSSESSIVE && count > step->least ? count : step->least;
  for (size_t taken = joins_known ? count : count + 1; taken-- > fewest;) {
    ptrdiff_t end = regex_match(step + 1, failures + 1, text, start + taken);
    if (end >= 0)
      return end;
  }
  /* With no limit, a later start in this run could only end where this one has failed. */
  if (step->most == UINT32_MAX && count > step->least)
    *failures = (struct failures){start, joins_known ? known.end : start + count + 1};
  return -1;
}

ptrdiff_t regex_match(const struct regex_step *step, struct failures *failures, struct span text,
                      size_t start) {
  if (step->kind == MATCH)
    return start;
  if (step->kind == REPEAT || step->kind == REPEAT_POSSESSIVE)
    return match_repeat(step, failures, text, start);
  if (step->kind != SKIP) {
    ptrdiff_t end = regex_match(step + 1, failures + 1, text, start);
    if (step->kind == EITHER && end >= 0)
      return end;
    if (step->kind != EITHER && (end >= 0) != (step->kind == AHEAD))
      return -1;
  }
  return regex_match(step + step->distance, failures + step->distance, text, start);
}
