#include "stopping_criteria.h"

static size_t byte_count(const struct stopping_criteria *criteria, uint32_t token) {
  return criteria->token_starts.at[token + 1] - criteria->token_starts.at[token];
}

/* Whether the text ends in `string`, if only `kept` bytes of its last token count. */
static bool ends_in(const struct stopping_criteria *criteria, struct span tokens, size_t kept,
                    struct span string) {
  size_t index = tokens.count - 1;
  for (size_t left = string.count; left; left--) {
    while (!kept) {
      if (!index)
        return false;
      index--;
      kept = byte_count(criteria, tokens.at[index]);
    }
    kept--;
    size_t start = criteria->token_starts.at[tokens.at[index]];
    if (criteria->token_bytes[start + kept] != string.at[left - 1])
      return false;
  }
  return true;
}

bool completes_stop_string(const struct stopping_criteria *criteria, struct span tokens) {
  for (size_t i = 0; i < criteria->stop_string_count; i++)
    for (size_t kept = byte_count(criteria, tokens.at[tokens.count - 1]); kept; kept--)
      if (ends_in(criteria, tokens, kept, criteria->stop_strings[i]))
        return true;
  return false;
}
