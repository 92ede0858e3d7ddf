#include "normalizer.h"

#include <string.h>

static uint32_t class_of(const struct normalizer_step *step, uint32_t character) {
  const uint32_t *row = find_row(step->classes, 2, (struct span){&character, 1});
  return row ? row[1] : 0;
}

/* By their classes, and otherwise as they came. It counts, since a run may be of any length. */
static void sort_marks(const struct normalizer_step *step, struct list *text, size_t start,
                       size_t end) {
  enum { CLASSES = 256 };
  size_t places[CLASSES + 1] = {start};
  struct list marks = {0};
  extend(&marks, part_of(span_of(*text), start, end));
  for (size_t i = 0; i < marks.count; i++)
    places[class_of(step, marks.at[i]) + 1]++;
  for (int class = 1; class < CLASSES; class++)
    places[class] += places[class - 1];
  for (size_t i = 0; i < marks.count; i++)
    text->at[places[class_of(step, marks.at[i])]++] = marks.at[i];
  finish_with(text, marks);
}

static void order_marks(const struct normalizer_step *step, struct list *text) {
  for (size_t start = 0; start < text->count;) {
    size_t end = start;
    while (end < text->count && class_of(step, text->at[end]))
      end++;
    if (end - start > 1)
      sort_marks(step, text, start, end);
    start = end + 1;
  }
}

/* A character joins the last one of class 0, unless one of its class or above lies between. */
static void compose(const struct normalizer_step *step, struct list *text) {
  uint32_t *base = NULL, *end = text->at;
  for (size_t i = 0; i < text->count; i++) {
    uint32_t character = text->at[i], class = class_of(step, character);
    const uint32_t *row = NULL;
    if (base && (base == end - 1 || class_of(step, end[-1]) < class))
      row = find_row(step->compositions, 3, (struct span){(uint32_t[]){*base, character}, 2});
    if (row) {
      *base = row[2];
      continue;
    }
    base = class ? base : end;
    *end++ = character;
  }
  text->count = text->count ? end - text->at : 0;
}

static struct list map(const struct normalizer_step *step, struct span text) {
  struct list result = {0};
  for (size_t i = 0; i < text.count; i++) {
    const uint32_t *row = find_row(step->mapped, 3, part_of(text, i, i + 1));
    if (row)
      extend(&result, part_of(step->text, row[1], row[2]));
    else if (is_member(step->padded, text.at[i]))
      extend(&result, (struct span){.at = (uint32_t[]){' ', text.at[i], ' '}, .count = 3});
    else if (!is_member(step->dropped, text.at[i]))
      append(&result, text.at[i]);
  }
  return result;
}

/* No match is empty. */
static struct list replace(const struct normalizer_step *step, struct span text) {
  struct list result = {0};
  struct failures failures[step->step_count + 1];
  memset(failures, 0, sizeof failures);
  for (size_t at = 0; at < text.count;) {
    ptrdiff_t end = regex_match(step->pattern, failures, text, at);
    extend(&result, end < 0 ? part_of(text, at, at + 1) : step->text);
    at = end < 0 ? at + 1 : (size_t)end;
  }
  return result;
}

static struct list apply(const struct normalizer_step *step, struct span text) {
  if (step->kind == MAP)
    return map(step, text);
  if (step->kind == REPLACE)
    return replace(step, text);
  if (step->kind == PRECOMPILED)
    return apply_precompiled(step, text);
  while (step->kind == STRIP_START && text.count && is_member(step->dropped, text.at[0]))
    text = rest_of(text, 1);
  while (step->kind == STRIP_END && text.count && is_member(step->dropped, text.at[text.count - 1]))
    text.count--;
  struct list result = {0};
  if (step->kind == PREPEND && text.count)
    extend(&result, step->text);
  extend(&result, text);
  if (step->kind == ORDER_MARKS)
    order_marks(step, &result);
  if (step->kind == COMPOSE)
    compose(step, &result);
  return result;
}

struct list normalize(struct normalizer normalizer, struct span text) {
  struct list result = {0};
  extend(&result, text);
  for (int i = 0; i < normalizer.count; i++) {
    struct list next = apply(&normalizer.steps[i], span_of(result));
    finish_with(&next, result);
    result = next;
  }
  return result;
}
