/* Takes a session's text through the model: to continue it, or to score it. */
#include "internal.h"
#include "speculation.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_TOKENS = 128 };

/* One call of triton_riscv_session_generate. */
struct generation {
  triton_riscv_session *session;
  triton_riscv_generation_config config; /* With a definite max_tokens. */
  struct sequence sequence;
  struct speculation speculation;
  triton_riscv_token_callback *callback;
  void *context;
  struct utf8_writer writer;
  char *written; /* The writer's stream keeps these two. */
  size_t written_bytes;
  triton_riscv_generation_result result;
};

triton_riscv_generation_config triton_riscv_default_generation_config(void) {
  return (triton_riscv_generation_config){
      .max_tokens = -1, .top_p = 1, .speculate = TRITON_RISCV_MOST_GUESSES};
}

static triton_riscv_llm_status not_finite(triton_riscv_session *session) {
  return session_fail(session, TRITON_RISCV_LLM_MODEL_FAILED,
                      "the model's logits are not finite; try an export with --weights f32");
}

static triton_riscv_llm_status model_failed(triton_riscv_session *session) {
  return session_fail(session, TRITON_RISCV_LLM_MODEL_FAILED, "%s", triton_riscv_model_error());
}

/* Makes `prompt` the session's text. Its last token is always computed, for the logits. */
static triton_riscv_llm_status begin(triton_riscv_session *session, triton_riscv_tokens prompt) {
  triton_riscv_llm_status status = triton_riscv_session_check_prompt(session, prompt);
  if (status)
    return status;
  if (!session->network.model)
    return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                        "the session's weights are not loaded");
  /* With LongRoPE, a cached key depends on how long its text was. */
  if (session->network.tables->switch_lengths.count)
    triton_riscv_session_reset(session);
  memcpy(session->text, prompt.ids, prompt.count * sizeof *prompt.ids);
  keep_shared_start(&session->network, (struct span){.at = session->text, .count = prompt.count});
  session->is_stopped = false;
  return TRITON_RISCV_LLM_OK;
}

/* Fills the KV cache up to before `end`, in a text of `length` tokens. Gives the logits of the
 * token at `end`, or NULL if the session was stopped first. */
static triton_riscv_llm_status feed(triton_riscv_session *session, size_t end, size_t length,
                                    float **logits) {
  struct span text = {.at = session->text, .count = end};
  do {
    *logits = NULL;
    if (session->is_stopped)
      return TRITON_RISCV_LLM_OK;
    *logits = prefill(&session->network, text, length);
  } while (*logits && session->network.cached < end);
  return *logits ? TRITON_RISCV_LLM_OK : model_failed(session);
}

triton_riscv_llm_status triton_riscv_session_score(triton_riscv_session *session,
                                                   triton_riscv_tokens text,
                                                   triton_riscv_score_callback *callback,
                                                   void *context) {
  triton_riscv_llm_status status = begin(session, text);
  if (status)
    return status;
  triton_riscv_session_reset(session);
  for (size_t i = 1; i < text.count; i++) {
    float *logits;
    status = feed(session, i, text.count, &logits);
    if (!logits)
      return status;
    double value = log_probability(logits, session->llm->vocabulary, session->text[i]);
    if (isnan(value))
      return not_finite(session);
    callback(context, session->text[i], value);
  }
  return TRITON_RISCV_LLM_OK;
}

static triton_riscv_llm_status configure(struct generation *generation,
                                         triton_riscv_generation_config config,
                                         size_t prompt_count) {
  triton_riscv_session *session = generation->session;
  bool is_valid = config.max_tokens >= -1 && config.temperature >= 0 &&
                  isfinite(config.temperature) && config.top_k >= 0 && config.top_p > 0 &&
                  config.top_p <= 1 && config.speculate >= 0;
  if (!is_valid)
    return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                        "max_tokens must be -1 or more, temperature, top_k and speculate 0 or "
                        "more, and top_p above 0, up to 1");
  const struct stopping_criteria *limits = &session->llm->tables->stopping;
  if (config.max_tokens < 0 && limits->max_new_tokens) {
    config.max_tokens = limits->max_new_tokens;
  } else if (config.max_tokens < 0 && limits->max_length) {
    config.max_tokens = limits->max_length - (int)prompt_count;
    if (config.max_tokens <= 0)
      return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                          "the prompt has %zu tokens, and the model's max_length is %d; give "
                          "--tokens, or max_tokens in C",
                          prompt_count, limits->max_length);
  } else if (config.max_tokens < 0) {
    config.max_tokens = DEFAULT_MAX_TOKENS;
  }
  generation->config = config;
  generation->sequence = (struct sequence){.tokens = {.at = session->text, .count = prompt_count},
                                           .prompt_count = prompt_count,
                                           .most_new_tokens = config.max_tokens};
  return TRITON_RISCV_LLM_OK;
}

static triton_riscv_llm_status report(struct generation *generation, uint32_t token, bool is_end) {
  const struct tokenizer *tokenizer = generation->session->llm->tables->tokenizer;
  rewind(generation->writer.out);
  if (tokenizer)
    write_token(tokenizer, token, &generation->writer);
  /* Half a character is the model's fault only if it chose to end there. Otherwise leave it out. */
  if (is_end)
    drop_held_bytes(&generation->writer);
  fputc(0, generation->writer.out);
  if (fflush(generation->writer.out) || ferror(generation->writer.out))
    return session_fail(generation->session, TRITON_RISCV_LLM_NO_MEMORY, "out of memory");
  generation->callback(generation->context, token, generation->written,
                       generation->written_bytes - 1);
  return TRITON_RISCV_LLM_OK;
}

/* Chooses the next token, and reports it. The finish reason stays "stopped" if more may follow. */
static triton_riscv_llm_status add_token(struct generation *generation, struct logits logits) {
  triton_riscv_session *session = generation->session;
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  triton_riscv_generation_config *config = &generation->config;
  triton_riscv_generation_result *result = &generation->result;
  struct span *text = &generation->sequence.tokens;
  uint32_t *token = &session->text[text->count];
  enum choice choice = choose_token(&session->scores, config, &tables->processors, logits,
                                    generation->sequence, token);
  if (choice != CHOSEN)
    return choice == LOGITS_NOT_FINITE ? not_finite(session) : model_failed(session);
  text->count++;
  result->new_tokens++;
  if (config->speculate)
    note_token(&generation->speculation, *text);
  bool is_end =
      !config->ignore_eos && (find_row(tables->end_tokens, 1, rest_of(*text, text->count - 1)) ||
                              completes_stop_string(&tables->stopping, *text));
  if (is_end)
    result->finish_reason = TRITON_RISCV_FINISH_END;
  else if (result->new_tokens == (size_t)config->max_tokens)
    result->finish_reason = TRITON_RISCV_FINISH_LENGTH;
  else if (text->count > (size_t)session->llm->context)
    result->finish_reason = TRITON_RISCV_FINISH_CONTEXT;
  return report(generation, *token, is_end);
}

static bool goes_on(const struct generation *generation) {
  return generation->result.finish_reason == TRITON_RISCV_FINISH_STOPPED &&
         !generation->session->is_stopped;
}

/* Feeds the text's last token and some guesses. Adds a token, and one more for each right guess. */
static triton_riscv_llm_status add_by_step(struct generation *generation) {
  triton_riscv_session *session = generation->session;
  struct network *network = &session->network;
  size_t length = generation->sequence.tokens.count;
  int64_t wanted = generation->config.max_tokens - (int64_t)generation->result.new_tokens;
  int64_t most = size_min(size_min(wanted, longest_step(network, length)) - 1,
                          size_min(generation->config.speculate, TRITON_RISCV_MOST_GUESSES));
  int guesses = guess(&generation->speculation, &session->scores, &session->llm->tables->processors,
                      generation->sequence, session->text + length, (int)most);
  if (!step(network, (struct span){.at = session->text, .count = length + guesses}))
    return model_failed(session);
  generation->result.passes[guesses]++;
  for (int row = 0;; row++) {
    network->cached = length + row;
    triton_riscv_llm_status status = add_token(generation, network_logits(network, row));
    if (status || row == guesses || !goes_on(generation))
      return status;
    bool was_right = session->text[length + row] == network->tokens[length + row];
    judge_guess(&generation->speculation, was_right);
    if (!was_right)
      return status;
  }
}

static triton_riscv_llm_status add_by_refilling(struct generation *generation) {
  size_t length = generation->sequence.tokens.count;
  float *logits;
  generation->session->network.cached = 0;
  triton_riscv_llm_status status = feed(generation->session, length, length, &logits);
  if (!logits)
    return status;
  generation->result.passes[0]++;
  return add_token(generation, (struct logits){.values = logits});
}

/* Adds tokens to the text, from the logits that follow the prompt. */
static triton_riscv_llm_status decode(struct generation *generation, struct logits logits) {
  triton_riscv_session *session = generation->session;
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  start_speculation(&generation->speculation, tables->draft ? &session->draft : NULL,
                    tables->draft_cost);
  triton_riscv_llm_status status = add_token(generation, logits);
  while (!status && goes_on(generation)) {
    bool refills = session->network.cached == (size_t)tables->network->refills_cache_after;
    status = refills ? add_by_refilling(generation) : add_by_step(generation);
  }
  return status;
}

static triton_riscv_llm_status continue_prompt(struct generation *generation) {
  triton_riscv_session *session = generation->session;
  triton_riscv_generation_result *result = &generation->result;
  result->cached_tokens = session->network.cached;
  if (!generation->config.max_tokens) {
    result->finish_reason = TRITON_RISCV_FINISH_LENGTH;
    return TRITON_RISCV_LLM_OK;
  }
  double start = triton_riscv_seconds();
  size_t length = generation->sequence.prompt_count;
  float *logits;
  triton_riscv_llm_status status = feed(session, length, length, &logits);
  double prompted = triton_riscv_seconds();
  if (logits)
    status = decode(generation, (struct logits){.values = logits});
  result->prompt_seconds = prompted - start;
  result->decoding_seconds = triton_riscv_seconds() - prompted;
  return status;
}

triton_riscv_llm_status triton_riscv_session_generate(triton_riscv_session *session,
                                                      triton_riscv_tokens prompt,
                                                      const triton_riscv_generation_config *config,
                                                      triton_riscv_token_callback *callback,
                                                      void *context,
                                                      triton_riscv_generation_result *result) {
  struct generation generation = {.session = session,
                                  .callback = callback,
                                  .context = context,
                                  .result.finish_reason = TRITON_RISCV_FINISH_STOPPED};
  triton_riscv_llm_status status = begin(session, prompt);
  if (!status)
    status = configure(&generation, *config, prompt.count);
  if (status)
    return status;
  generation.writer.out = open_memstream(&generation.written, &generation.written_bytes);
  if (!generation.writer.out)
    return session_fail(session, TRITON_RISCV_LLM_NO_MEMORY, "out of memory");
  status = continue_prompt(&generation);
  fclose(generation.writer.out);
  free(generation.written);
  if (result)
    *result = generation.result;
  return status;
}
