/* Generating text with an exported language model. Each such model's header holds a copy. */
#ifndef TRITON_RISCV_SESSION_H
#define TRITON_RISCV_SESSION_H

#include "model/model.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  TRITON_RISCV_LLM_OK,
  TRITON_RISCV_LLM_BAD_ARGUMENT, /* Also messages that the chat template rejects. */
  TRITON_RISCV_LLM_UNSUPPORTED,  /* The model has no tokeniser, or its template cannot run. */
  TRITON_RISCV_LLM_BAD_TEXT,     /* Not UTF-8, or with a token that the model lacks. */
  TRITON_RISCV_LLM_TOO_LONG,
  TRITON_RISCV_LLM_NO_MEMORY,
  TRITON_RISCV_LLM_MODEL_FAILED, /* Its weights are damaged, or its logits are not finite. */
  TRITON_RISCV_LLM_BAD_AUDIO,
} triton_riscv_llm_status;

/* A language model, as its export describes it. */
typedef struct {
  const char *name;
  int vocabulary;   /* Tokens are below this. */
  int context;      /* The most tokens in a text. */
  bool has_encoder; /* Then the prompt is a text of its own, and the model writes another. */
  const char *why_no_tokenizer, *why_no_chat; /* NULL if it has them. */
  const struct triton_riscv_llm_tables *tables;
} triton_riscv_llm;

/* A model's KV cache and sampler. It takes one call at a time, but for a stop. */
typedef struct triton_riscv_session triton_riscv_session;

/* NULL if memory runs out. A new session can tokenise; to generate or score, load its weights. */
triton_riscv_session *triton_riscv_session_new(const triton_riscv_llm *llm);
triton_riscv_llm_status triton_riscv_session_load(triton_riscv_session *session,
                                                  const char *weights);
void triton_riscv_session_free(triton_riscv_session *session);

/* Why the session's last failing call failed. */
const char *triton_riscv_session_error(const triton_riscv_session *session);

/* For triton_riscv_model_observe. NULL until the weights are loaded. */
triton_riscv_model *triton_riscv_session_model(const triton_riscv_session *session);

typedef struct {
  const uint32_t *ids;
  size_t count;
} triton_riscv_tokens;

typedef struct {
  const char *role, *content;
} triton_riscv_message;

/* Texts are UTF-8. The tokens are the session's own, until it next tokenises a text or a chat. */
triton_riscv_llm_status triton_riscv_session_tokenize(triton_riscv_session *session,
                                                      const char *text,
                                                      triton_riscv_tokens *tokens);

/* The same, but a text that spells a special token gives its letters. */
triton_riscv_llm_status triton_riscv_session_tokenize_plain(triton_riscv_session *session,
                                                            const char *text,
                                                            triton_riscv_tokens *tokens);

/* The prompt to which the model answers a conversation. With `sanitize`, a message that spells a
 * special token gives its letters. */
triton_riscv_llm_status triton_riscv_session_chat(triton_riscv_session *session,
                                                  const triton_riscv_message *messages,
                                                  size_t count, bool sanitize,
                                                  triton_riscv_tokens *tokens);

typedef struct {
  size_t first, count;
} triton_riscv_dropped_messages;

/* The same, less as many of the oldest turns as it takes to have at most `most_tokens`. The system
 * messages at the start and the last turn always stay, so the prompt may still be longer. */
triton_riscv_llm_status
triton_riscv_session_fit_chat(triton_riscv_session *session, const triton_riscv_message *messages,
                              size_t count, bool sanitize, size_t most_tokens,
                              triton_riscv_tokens *tokens, triton_riscv_dropped_messages *dropped);

/* A longer text cannot fit the context. 0 if the model has no tokeniser. */
size_t triton_riscv_llm_most_text_bytes(const triton_riscv_llm *llm);

/* Requires UTF-8, as those two do. The error calls the text `name`. */
triton_riscv_llm_status triton_riscv_session_check_text(triton_riscv_session *session,
                                                        const char *text, const char *name);

/* What generating and scoring first require of a prompt. It needs no weights. */
triton_riscv_llm_status triton_riscv_session_check_prompt(triton_riscv_session *session,
                                                          triton_riscv_tokens prompt);

enum { TRITON_RISCV_MOST_GUESSES = 7, TRITON_RISCV_MOST_BEAMS = 64 };

typedef struct {
  int max_tokens;     /* The most to add. -1 is the model's own limit, or else 128. */
  double temperature; /* 0 takes the likeliest token. */
  int top_k;          /* 0 keeps every token. */
  double top_p;
  uint64_t seed;
  bool ignore_eos;
  int speculate; /* The most tokens to guess ahead. It changes only the speed. */
  double min_p;  /* Keeps the tokens that have at least this share of the best one's probability. */
  double repetition_penalty;                  /* 0 is the model's own. */
  double presence_penalty, frequency_penalty; /* OpenAI's: of the new tokens, once and each time. */
  int beams;                                  /* Without sampling. 0 is the model's own number. */
  const char *const *stop;                    /* The text ends before the first of these. */
  size_t stop_count;
} triton_riscv_generation_config;

/* No sampling, up to the model's own limit, with speculation. */
triton_riscv_generation_config triton_riscv_default_generation_config(void);

typedef enum {
  TRITON_RISCV_FINISH_END,     /* An end token or a stop string. */
  TRITON_RISCV_FINISH_LENGTH,  /* max_tokens */
  TRITON_RISCV_FINISH_CONTEXT, /* The context is full. */
  TRITON_RISCV_FINISH_STOPPED,
} triton_riscv_finish_reason;

typedef struct {
  triton_riscv_finish_reason finish_reason;
  size_t cached_tokens; /* Of the prompt's, those that were in the KV cache already. */
  size_t new_tokens;
  double prompt_seconds, decoding_seconds;
  /* After the prompt, how many passes through the model checked no guess, one guess, and so on. */
  size_t passes[TRITON_RISCV_MOST_GUESSES + 1];
} triton_riscv_generation_result;

/* `text` has the whole characters that this token completes, and may be empty. What could start a
 * stop string comes with a later token. */
typedef void triton_riscv_token_callback(void *context, uint32_t token, const char *text,
                                         size_t bytes);

/* Continues the prompt. Where that starts as the session's last text did, it is not computed again.
 * `result` may be NULL. */
triton_riscv_llm_status triton_riscv_session_generate(triton_riscv_session *session,
                                                      triton_riscv_tokens prompt,
                                                      const triton_riscv_generation_config *config,
                                                      triton_riscv_token_callback *callback,
                                                      void *context,
                                                      triton_riscv_generation_result *result);

typedef void triton_riscv_score_callback(void *context, uint32_t token, double log_probability);

/* Reports each token but the first. */
triton_riscv_llm_status triton_riscv_session_score(triton_riscv_session *session,
                                                   triton_riscv_tokens text,
                                                   triton_riscv_score_callback *callback,
                                                   void *context);

/* Ends the call that is generating or scoring, if any, after the model's current pass. A callback,
 * another thread or a signal handler may call it. */
void triton_riscv_session_stop(triton_riscv_session *session);

/* Empties the KV cache, so that the next prompt is computed from its start. */
void triton_riscv_session_reset(triton_riscv_session *session);

#ifdef __cplusplus
}
#endif

#endif
