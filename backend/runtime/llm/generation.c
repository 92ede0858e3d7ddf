/* Takes a session's text through the model: to continue it, or to score it. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MAX_TOKENS = 128, INPUTS_WITHOUT_LENGTH = 2 };

/* One call of triton_riscv_session_generate. */
struct generation {
  triton_riscv_session *session;
  size_t prompt_count;
  triton_riscv_token_callback *callback;
  void *context;
  struct utf8_writer writer;
  char *written; /* The writer's stream keeps these two. */
  size_t written_bytes;
  triton_riscv_generation_result result;
};

triton_riscv_generation_config triton_riscv_default_generation_config(void) {
  return (triton_riscv_generation_config){.max_tokens = -1, .top_p = 1};
}

static triton_riscv_llm_status not_finite(triton_riscv_session *session) {
  return session_fail(session, TRITON_RISCV_LLM_MODEL_FAILED,
                      "the model's logits are not finite; try an export with --weights f32");
}

/* Makes `prompt` the session's text. Its last token is always computed, for the logits. */
static triton_riscv_llm_status begin(triton_riscv_session *session, triton_riscv_tokens prompt) {
  triton_riscv_llm_status status = triton_riscv_session_check_prompt(session, prompt);
  if (status)
    return status;
  if (!session->model)
    return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                        "the session's weights are not loaded");
  /* With LongRoPE, a cached key depends on how long its text was. */
  if (session->llm->tables->plan->functions[DECODE].input_count > INPUTS_WITHOUT_LENGTH)
    session->cached = 0;
  size_t shared = 0;
  while (shared < session->cached && shared + 1 < prompt.count &&
         session->text[shared] == prompt.ids[shared])
    shared++;
  session->cached = shared;
  memcpy(session->text, prompt.ids, prompt.count * sizeof *prompt.ids);
  session->is_stopped = false;
  return TRITON_RISCV_LLM_OK;
}

/* Fills the KV cache up to before `end`, in a text of `length` tokens. Gives the logits of the
 * token at `end`, or NULL if the session was stopped first. */
static triton_riscv_llm_status feed(triton_riscv_session *session, size_t end, int64_t length,
                                    const float **logits) {
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  int64_t ids[tables->batch], positions[tables->batch];
  triton_riscv_tensor output = {0};
  *logits = NULL;
  while (session->cached < end) {
    if (session->is_stopped)
      return TRITON_RISCV_LLM_OK;
    int count = 0;
    for (; count < tables->batch && session->cached + count < end; count++) {
      positions[count] = (int64_t)session->cached + count;
      ids[count] = session->text[positions[count]];
    }
    triton_riscv_tensor inputs[] = {
        {.dtype = TRITON_RISCV_INT64, .rank = 1, .shape = {count}, .data = ids},
        {.dtype = TRITON_RISCV_INT64, .rank = 1, .shape = {count}, .data = positions},
        {.dtype = TRITON_RISCV_INT64, .rank = 1, .shape = {1}, .data = &length}};
    const struct function *function = &tables->plan->functions[count == 1 ? DECODE : PREFILL];
    if (triton_riscv_model_call(session->model, function, inputs, &output))
      return session_fail(session, TRITON_RISCV_LLM_MODEL_FAILED, "%s", triton_riscv_model_error());
    session->cached += count;
  }
  *logits = output.data;
  return TRITON_RISCV_LLM_OK;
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
    const float *logits;
    status = feed(session, i, (int64_t)text.count, &logits);
    if (!logits)
      return status;
    double value = log_probability(logits, session->llm->vocabulary, session->text[i]);
    if (isnan(value))
      return not_finite(session);
    callback(context, session->text[i], value);
  }
  return TRITON_RISCV_LLM_OK;
}

/* Checks the configuration, and gives it to the sampler with a definite max_tokens. */
static triton_riscv_llm_status configure(triton_riscv_session *session,
                                         triton_riscv_generation_config config,
                                         size_t prompt_count) {
  bool is_valid = config.max_tokens >= -1 && config.temperature >= 0 &&
                  isfinite(config.temperature) && config.top_k >= 0 && config.top_p > 0 &&
                  config.top_p <= 1;
  if (!is_valid)
    return session_fail(session, TRITON_RISCV_LLM_BAD_ARGUMENT,
                        "max_tokens must be -1 or more, temperature and top_k 0 or more, and top_p "
                        "above 0, up to 1");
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
  session->sampler.config = config;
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

/* Adds tokens to the text, from the logits that follow the prompt. */
static triton_riscv_llm_status decode(struct generation *generation, const float *logits) {
  triton_riscv_session *session = generation->session;
  const struct triton_riscv_llm_tables *tables = session->llm->tables;
  const triton_riscv_generation_config *config = &session->sampler.config;
  triton_riscv_generation_result *result = &generation->result;
  struct span text = {.at = session->text, .count = generation->prompt_count};
  triton_riscv_llm_status status = TRITON_RISCV_LLM_OK;
  while (logits) {
    struct sequence sequence = {.tokens = text,
                                .prompt_count = generation->prompt_count,
                                .most_new_tokens = config->max_tokens};
    uint32_t *token = &session->text[text.count];
    if (!choose_token(&session->sampler, &tables->processors, logits, sequence, token))
      return not_finite(session);
    text.count++;
    result->new_tokens++;
    bool is_end =
        !config->ignore_eos && (find_row(tables->end_tokens, 1, rest_of(text, text.count - 1)) ||
                                completes_stop_string(&tables->stopping, text));
    status = report(generation, *token, is_end);
    result->finish_reason =
        is_end                                             ? TRITON_RISCV_FINISH_END
        : result->new_tokens == (size_t)config->max_tokens ? TRITON_RISCV_FINISH_LENGTH
        : text.count > (size_t)session->llm->context       ? TRITON_RISCV_FINISH_CONTEXT
                                                           : TRITON_RISCV_FINISH_STOPPED;
    if (status || result->finish_reason != TRITON_RISCV_FINISH_STOPPED)
      break;
    if (session->cached == (size_t)tables->refills_cache_after)
      session->cached = 0;
    status = feed(session, text.count, (int64_t)text.count, &logits);
  }
  return status;
}

static triton_riscv_llm_status continue_prompt(struct generation *generation) {
  triton_riscv_session *session = generation->session;
  triton_riscv_generation_result *result = &generation->result;
  result->cached_tokens = session->cached;
  if (!session->sampler.config.max_tokens) {
    result->finish_reason = TRITON_RISCV_FINISH_LENGTH;
    return TRITON_RISCV_LLM_OK;
  }
  double start = triton_riscv_seconds();
  const float *logits;
  triton_riscv_llm_status status =
      feed(session, generation->prompt_count, (int64_t)generation->prompt_count, &logits);
  double prompted = triton_riscv_seconds();
  if (!status)
    status = decode(generation, logits);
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
                                  .prompt_count = prompt.count,
                                  .callback = callback,
                                  .context = context,
                                  .result.finish_reason = TRITON_RISCV_FINISH_STOPPED};
  triton_riscv_llm_status status = begin(session, prompt);
  if (!status)
    status = configure(session, *config, prompt.count);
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
