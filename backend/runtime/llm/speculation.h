/* Guesses the next tokens, as many as are likely to repay their check.
 *
 * A guess is right if the sampler, from the model's own logits, chooses that token anyway. So the
 * guesses change how many passes a text takes, and never the text.
 */
#ifndef TRITON_RISCV_SPECULATION_H
#define TRITON_RISCV_SPECULATION_H

#include "network.h"

/* A guess from the text is judged by how many tokens before it match, up to this many. */
enum { LONGEST_MATCH = 8 };

/* An earlier place where the text's end occurs. */
struct match {
  size_t next; /* The place of the token that followed it. */
  int length;  /* 0 if there is none. */
};

struct speculation {
  float token_cost;                /* What a further token adds to a pass, as a share of it. */
  float match_odds[LONGEST_MATCH]; /* How often a match of each length was right, of late. */
  struct match match;              /* For the token that is being chosen. */

  struct network *draft; /* Or NULL. */
  float draft_cost;      /* Of its pass, as a share of the model's. */
  float draft_odds;
  int draft_pause, draft_wait; /* In passes: between its trials while it fails, and to the next. */
  bool has_drafted;            /* The last guesses were its own. */
};

void start_speculation(struct speculation *speculation, struct network *draft, float draft_cost);

/* The text has gained a token. This costs no pass, so matches are judged also while none is used.
 */
void note_token(struct speculation *speculation, struct span text);

/* Writes at most `most` guesses to `end`, which is where the text ends. Returns how many.
 * `scores` are room to work in. */
int guess(struct speculation *speculation, struct scores *scores,
          const struct logits_processors *processors, struct sequence sequence, uint32_t *end,
          int most);

/* Whether one of the last guesses was right. Those after a wrong one are not judged. */
void judge_guess(struct speculation *speculation, bool was_right);

#endif
