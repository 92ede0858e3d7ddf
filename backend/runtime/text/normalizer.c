#include "normalizer.h"

static uint32_t class_of(const struct normal_form *form, uint32_t character) {
  const uint32_t *row = find_row(form->classes, 2, (struct span){&character, 1});
  return row ? row[1] : 0;
}

static struct list decompose(const struct normal_form *form, struct span text) {
  struct list result = {0};
  for (size_t i = 0; i < text.count; i++) {
    const uint32_t *row = find_row(form->decompositions, 5, part_of(text, i, i + 1));
    if (!row)
      append(&result, text.at[i]);
    for (int part = 1; row && part < 5 && row[part]; part++)
      append(&result, row[part]);
  }
  return result;
}

/* By their classes, and otherwise as they came. It counts, since a run may be of any length. */
static void sort_marks(const struct normal_form *form, struct list *text, size_t start,
                       size_t end) {
  enum { CLASSES = 256 };
  size_t places[CLASSES + 1] = {start};
  struct list marks = {0};
  extend(&marks, part_of(span_of(*text), start, end));
  for (size_t i = 0; i < marks.count; i++)
    places[class_of(form, marks.at[i]) + 1]++;
  for (int class = 1; class < CLASSES; class++)
    places[class] += places[class - 1];
  for (size_t i = 0; i < marks.count; i++)
    text->at[places[class_of(form, marks.at[i])]++] = marks.at[i];
  finish_with(text, marks);
}

static void order_marks(const struct normal_form *form, struct list *text) {
  for (size_t start = 0; start < text->count;) {
    size_t end = start;
    while (end < text->count && class_of(form, text->at[end]))
      end++;
    if (end - start > 1)
      sort_marks(form, text, start, end);
    start = end + 1;
  }
}

/* A character joins the last one of class 0, unless one of its class or above lies between. */
static void compose(const struct normal_form *form, struct list *text) {
  uint32_t *base = NULL, *end = text->at;
  for (size_t i = 0; i < text->count; i++) {
    uint32_t character = text->at[i], class = class_of(form, character);
    const uint32_t *row = NULL;
    if (base && (base == end - 1 || class_of(form, end[-1]) < class))
      row = find_row(form->compositions, 3, (struct span){(uint32_t[]){*base, character}, 2});
    if (row) {
      *base = row[2];
      continue;
    }
    base = class ? base : end;
    *end++ = character;
  }
  text->count = text->count ? end - text->at : 0;
}

struct list normalize(struct normalizer normalizer, struct span text) {
  struct list result = {0};
  if (normalizer.form) {
    result = decompose(normalizer.form, text);
    order_marks(normalizer.form, &result);
    compose(normalizer.form, &result);
    return result;
  }
  if (normalizer.prepends_sign && text.count)
    append(&result, SPACE_SIGN);
  for (size_t i = 0; i < text.count; i++)
    append(&result, normalizer.replaces_spaces && text.at[i] == ' ' ? SPACE_SIGN : text.at[i]);
  return result;
}
