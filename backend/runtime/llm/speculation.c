#include "speculation.h"

#include "sampling/sampler.h"

/* Odds start as these, and move so far towards each outcome. */
static const float MATCH_ODDS[LONGEST_MATCH] = {0.2F, 0.35F, 0.5F, 0.6F, 0.65F, 0.7F, 0.75F, 0.85F};
static const float DRAFT_ODDS = 0.7F;
static const float LEARNING_RATE = 0.125F;

/* Memory bounds a pass only if enough cores share its arithmetic. Fitted to the modelled K1. */
static const float SHARED_TOKEN_COST = 0.6F;
static const float LEAST_TOKEN_COST = 0.07F;

enum { SHORTEST_PAUSE = 16, LONGEST_PAUSE = 1024 };

void start_speculation(struct speculation *speculation, struct network *draft, float draft_cost) {
  *speculation = (struct speculation){
      .token_cost = LEAST_TOKEN_COST + SHARED_TOKEN_COST / (float)triton_riscv_threads(),
      .draft = draft,
      .draft_cost = draft_cost,
      .draft_odds = DRAFT_ODDS,
      .draft_pause = SHORTEST_PAUSE};
  for (int i = 0; i < LONGEST_MATCH; i++)
    speculation->match_odds[i] = MATCH_ODDS[i];
}

static void learn(float *odds, bool was_right) {
  *odds += LEARNING_RATE * ((was_right ? 1.0F : 0.0F) - *odds);
}

/* The longest, and of those the latest. */
static struct match find_match(struct span text) {
  struct match best = {0};
  for (size_t next = text.count - 1; next > 0 && best.length < LONGEST_MATCH; next--) {
    int length = 0;
    while (length < LONGEST_MATCH && (size_t)length < next &&
           text.at[next - 1 - length] == text.at[text.count - 1 - length])
      length++;
    if (length > best.length)
      best = (struct match){.next = next, .length = length};
  }
  return best;
}

void note_token(struct speculation *speculation, struct span text) {
  struct match *match = &speculation->match;
  bool was_right = match->length && text.at[match->next] == text.at[text.count - 1];
  if (match->length)
    learn(&speculation->match_odds[match->length - 1], was_right);
  if (was_right && match->length == LONGEST_MATCH)
    match->next++; /* A copy goes on from where it is, though its last words may occur again. */
  else
    *match = find_match(text);
}

/* A number of guesses, and the tokens that are expected of a pass with them, for its cost. */
struct bet {
  int guesses;
  float gain;
};

/* Each guess has the next of the odds, or the last. */
static struct bet best_bet(const float *odds, int odds_count, float cost, int most) {
  struct bet best = {.guesses = 0, .gain = 1};
  float all_right = 1;
  float tokens = 1;
  for (int guesses = 1; guesses <= most; guesses++) {
    all_right *= odds[size_min(guesses, odds_count) - 1];
    tokens += all_right;
    float gain = tokens / (1 + cost * (float)guesses);
    if (gain > best.gain)
      best = (struct bet){.guesses = guesses, .gain = gain};
  }
  return best;
}

static struct bet bet_on_match(const struct speculation *speculation, int most) {
  int shorter = speculation->match.length - 1;
  if (shorter < 0)
    return (struct bet){.guesses = 0, .gain = 1};
  const float *odds = speculation->match_odds + shorter;
  return best_bet(odds, LONGEST_MATCH - shorter, speculation->token_cost, most);
}

/* Only a guess shows whether the draft model has become better, so it gets one now and then. */
static struct bet bet_on_draft(struct speculation *speculation, int most) {
  float cost = speculation->token_cost + speculation->draft_cost;
  struct bet bet = best_bet(&speculation->draft_odds, 1, cost, most);
  if (bet.guesses || most < 1 || cost >= 1) {
    speculation->draft_wait = speculation->draft_pause;
  } else if (--speculation->draft_wait <= 0) {
    speculation->draft_pause = (int)size_min(2L * speculation->draft_pause, LONGEST_PAUSE);
    speculation->draft_wait = speculation->draft_pause;
    bet.guesses = 1;
  }
  return bet;
}

/* A draft model that fails just stops guessing. */
static int run_draft(struct network *draft, struct scores *scores,
                     const struct logits_processors *processors, struct sequence sequence,
                     uint32_t *end, int wanted) {
  triton_riscv_generation_config greedy = triton_riscv_default_generation_config();
  struct span *text = &sequence.tokens;
  keep_shared_start(draft, *text);
  while (text->count - draft->cached > (size_t)draft->tables->step)
    if (!prefill(draft, part_of(*text, 0, text->count - 1), text->count))
      return 0;
  for (int guesses = 0; guesses < wanted; guesses++, text->count++) {
    int last = (int)(text->count - draft->cached) - 1;
    if (!step(draft, *text) ||
        choose_token(scores, &greedy, processors, network_logits(draft, last), sequence,
                     &end[guesses]) != CHOSEN)
      return guesses;
  }
  return wanted;
}

int guess(struct speculation *speculation, struct scores *scores,
          const struct logits_processors *processors, struct sequence sequence, uint32_t *end,
          int most) {
  struct bet bet = bet_on_match(speculation, most);
  speculation->has_drafted = false;
  if (speculation->draft) {
    int64_t room = speculation->draft->tables->context + 1 - (int64_t)sequence.tokens.count;
    struct bet drafted = bet_on_draft(speculation, (int)size_min(most, room));
    speculation->has_drafted = drafted.guesses && drafted.gain >= bet.gain;
    if (speculation->has_drafted)
      return run_draft(speculation->draft, scores, processors, sequence, end, drafted.guesses);
  }
  /* A match near the end runs on into its own guesses, as a text that repeats itself does. */
  for (int i = 0; i < bet.guesses; i++)
    end[i] = with_source(sequence).at[speculation->match.next + i];
  return bet.guesses;
}

void judge_guess(struct speculation *speculation, bool was_right) {
  if (!speculation->has_drafted)
    return;
  learn(&speculation->draft_odds, was_right);
  if (was_right)
    speculation->draft_pause = (int)size_max(speculation->draft_pause / 2, SHORTEST_PAUSE);
}
