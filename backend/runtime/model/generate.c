/* The program `generate`: continues a prompt, or scores it, with an exported language model. */
#include "command.h"
#include "language.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_TOKENS = 128 };

static const char USAGE[] =
    "usage: %s (--prompt TEXT | --prompt-file FILE | --ids 1,2,3) [OPTION...]\n"
    "Continues the prompt with %s, compiled for %s with a context of %d tokens.\n"
    "  --tokens N        the most tokens to add (default: the model's limit, or 128)\n"
    "  --chat            the prompt is a user's message, for the model's chat template\n"
    "  --system TEXT     a system message for that chat\n"
    "  --sanitize        in that chat, a message that spells a special token gives its letters\n"
    "  --temperature T   sample; the default, 0, takes the likeliest token\n"
    "  --top-k K         sample from the K likeliest tokens\n"
    "  --top-p P         sample from the fewest tokens that have the probability P\n"
    "  --seed N          for sampling (default: a new one each time)\n"
    "  --ignore-eos      go on after the model has ended its text\n"
    "  --print text|ids  default: ids after --ids, and otherwise text\n"
    "  --tokenize        only print the prompt's tokens\n"
    "  --score           only print the prompt's log-probabilities and perplexity\n"
    "  --threads N       default: TRITON_RISCV_THREADS, or the usable cores\n"
    "  --weights FILE    default: weights.bin beside this program\n";

struct options {
  struct prompt prompt;
  struct sampler sampler;
  const char *threads, *weights, *print;
  int tokens;
  bool ignores_end, only_tokenizes, only_scores;
};

static double real_number(const char *name, const char *text, bool may_be_zero, double most) {
  char *end;
  double number = strtod(text, &end);
  if (end == text || *end || !(number <= most && (may_be_zero ? number >= 0 : number > 0)))
    quit(BAD_USAGE, "%s is '%s', but must be a number %s 0, up to %g", name, text,
         may_be_zero ? "from" : "above", most);
  return number;
}

static bool take_option(struct options *options, int letter) {
  struct sampling_settings *sampling = &options->sampler.settings;
  if (strchr("TKP", letter))
    sampling->samples = true;
  switch (letter) { // clang-format off
  case 'p': options->prompt.text = optarg; break;
  case 'f': options->prompt.file = optarg; break;
  case 'i': options->prompt.ids = optarg; break;
  case 'y': options->prompt.system = optarg; options->prompt.is_chat = true; break;
  case 'c': options->prompt.is_chat = true; break;
  case 'a': options->prompt.sanitizes = true; break;
  case 'n': options->tokens = whole_number("--tokens", optarg, 0, INT32_MAX); break;
  case 'T': sampling->temperature = real_number("--temperature", optarg, true, 1000); break;
  case 'K': sampling->top_k = whole_number("--top-k", optarg, 1, INT32_MAX); break;
  case 'P': sampling->top_p = real_number("--top-p", optarg, false, 1); break;
  case 'S': options->sampler.random = whole_number("--seed", optarg, 0, INT64_MAX); break;
  case 'e': options->ignores_end = true; break;
  case 'o': options->print = optarg; break;
  case 'z': options->only_tokenizes = true; break;
  case 's': options->only_scores = true; break;
  case 't': options->threads = optarg; break;
  case 'w': options->weights = optarg; break;
  default: return false;
  } // clang-format on
  return true;
}

static struct options parse_options(int argc, char **argv) {
  static const struct option known[] = {{"prompt", 1, NULL, 'p'},
                                        {"prompt-file", 1, NULL, 'f'},
                                        {"ids", 1, NULL, 'i'},
                                        {"system", 1, NULL, 'y'},
                                        {"chat", 0, NULL, 'c'},
                                        {"tokens", 1, NULL, 'n'},
                                        {"temperature", 1, NULL, 'T'},
                                        {"top-k", 1, NULL, 'K'},
                                        {"top-p", 1, NULL, 'P'},
                                        {"seed", 1, NULL, 'S'},
                                        {"ignore-eos", 0, NULL, 'e'},
                                        {"print", 1, NULL, 'o'},
                                        {"tokenize", 0, NULL, 'z'},
                                        {"score", 0, NULL, 's'},
                                        {"threads", 1, NULL, 't'},
                                        {"weights", 1, NULL, 'w'},
                                        {"sanitize", 0, NULL, 'a'},
                                        {"help", 0, NULL, 'h'},
                                        {NULL, 0, NULL, 0}};
  uint64_t seed = (uint64_t)time(NULL) << 22 | getpid();
  struct options options = {.tokens = -1,
                            .sampler = {.settings = this_model.sampling, .random = seed}};
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (take_option(&options, letter))
      continue;
    fprintf(letter == 'h' ? stdout : stderr, USAGE, argv[0], this_model.name, this_plan->cpu,
            this_model.context);
    flush_output();
    exit(letter == 'h' ? 0 : BAD_USAGE);
  }
  struct prompt prompt = options.prompt;
  if (optind < argc)
    quit(BAD_USAGE, "unexpected argument '%s'; put the prompt in quotes, after --prompt",
         argv[optind]);
  if (!!prompt.text + !!prompt.file + !!prompt.ids != 1)
    quit(BAD_USAGE, "give one of --prompt, --prompt-file and --ids; try --help");
  if (prompt.ids && prompt.is_chat)
    quit(BAD_USAGE, "a chat takes text, not --ids");
  if (prompt.sanitizes && !prompt.is_chat)
    quit(BAD_USAGE, "--sanitize needs --chat");
  if (!options.print)
    options.print = prompt.ids || !this_model.tokenizer ? "ids" : "text";
  if (strcmp(options.print, "ids") != 0 && strcmp(options.print, "text") != 0)
    quit(BAD_USAGE, "--print is '%s', but must be text or ids", options.print);
  if (!strcmp(options.print, "text") && !this_model.tokenizer)
    quit(BAD_USAGE, "this model prints only ids: %s", this_model.why_no_tokenizer);
  return options;
}

static int default_tokens(size_t prompt_count) {
  struct stopping_criteria limits = this_model.stopping;
  if (limits.max_new_tokens)
    return limits.max_new_tokens;
  if (!limits.max_length)
    return DEFAULT_TOKENS;
  if (prompt_count >= (size_t)limits.max_length)
    quit(BAD_USAGE, "the prompt has %zu tokens, and the model's max_length is %d; give --tokens",
         prompt_count, limits.max_length);
  return limits.max_length - (int)prompt_count;
}

/* Puts the text's tokens from `start` to before `end` in the cache. Returns the logits of the one
 * after them. */
static const float *feed(triton_riscv_model *model, struct span text, size_t start, size_t end) {
  int64_t ids[this_model.batch], positions[this_model.batch];
  int64_t length = (int64_t)text.count;
  triton_riscv_tensor logits = {0};
  for (size_t position = start; position < end;) {
    int count = 0;
    for (; count < this_model.batch && position < end; count++, position++) {
      ids[count] = text.at[position];
      positions[count] = (int64_t)position;
    }
    triton_riscv_tensor inputs[] = {{TRITON_RISCV_INT64, 1, {count}, ids},
                                    {TRITON_RISCV_INT64, 1, {count}, positions},
                                    {TRITON_RISCV_INT64, 1, {1}, &length}};
    call_model(model, count == 1 ? DECODE : PREFILL, inputs, &logits);
  }
  return logits.data;
}

static void score(triton_riscv_model *model, struct span tokens) {
  double total = 0;
  for (size_t i = 1; i < tokens.count; i++) {
    const float *logits = feed(model, tokens, i - 1, i);
    double value = log_probability(logits, this_model.vocabulary, tokens.at[i]);
    printf("%" PRIu32 " %.6f\n", tokens.at[i], value);
    flush_output();
    total += value;
  }
  printf("perplexity %.4f\n", exp(-total / (tokens.count - 1)));
  flush_output();
}

static void report_speed(const char *what, size_t tokens, double time) {
  if (tokens)
    fprintf(stderr, "%s: %zu token%s in %.2f s, %.2f tokens a second\n", what, tokens,
            tokens == 1 ? "" : "s", time, tokens / time);
}

static void generate(triton_riscv_model *model, struct span prompt, struct options *options) {
  struct utf8_writer writer = {.out = stdout};
  if (options->tokens < 0)
    options->tokens = default_tokens(prompt.count);
  double start = seconds();
  const float *logits = options->tokens ? feed(model, prompt, 0, prompt.count) : NULL;
  double prompted = seconds();
  int position = prompt.count, made = 0;
  bool is_full = false, has_ended = false;
  struct list tokens = {0};
  extend(&tokens, prompt);
  while (logits) {
    struct sequence sequence = {span_of(tokens), prompt.count, options->tokens};
    uint32_t token = choose_token(&options->sampler, logits, this_model.vocabulary, sequence);
    append(&tokens, token);
    if (tokens.has_failed)
      quit(FAILED, "out of memory");
    if (!strcmp(options->print, "text"))
      write_token(this_model.tokenizer, token, &writer);
    else
      printf("%s%" PRIu32, made ? "," : "", token);
    flush_output();
    made++;
    bool is_end = find_row(this_model.end_tokens, 1, (struct span){&token, 1}) ||
                  completes_stop_string(&this_model.stopping, span_of(tokens));
    has_ended = is_end && !options->ignores_end;
    if (has_ended || made == options->tokens)
      break;
    is_full = position == this_model.context;
    if (is_full)
      break;
    size_t cached = position == this_model.refills_cache_after ? 0 : position;
    logits = feed(model, span_of(tokens), cached, tokens.count);
    position++;
  }
  free(tokens.at);
  free_sampler(&options->sampler);
  /* Half a character is the model's fault only if it chose to end there. Otherwise leave it out. */
  if (has_ended)
    drop_held_bytes(&writer);
  puts("");
  flush_output();
  if (is_full)
    fprintf(stderr, "stopped: the context of %d tokens is full; export with a longer --context\n",
            this_model.context);
  report_speed("prompt", made ? prompt.count : 0, prompted - start);
  report_speed("decoding", position - prompt.count, seconds() - prompted);
}

int main(int argc, char **argv) {
  struct options options = parse_options(argc, argv);
  struct span prompt = span_of(prompt_tokens(options.prompt));
  if (options.only_tokenizes) {
    for (size_t i = 0; i < prompt.count; i++)
      printf("%s%" PRIu32, i ? "," : "", prompt.at[i]);
    puts("");
    flush_output();
    return 0;
  }
  if (!prompt.count)
    quit(BAD_USAGE, "the prompt is empty");
  if (options.only_scores && prompt.count == 1)
    quit(BAD_USAGE, "--score needs two tokens or more, as the first has no probability");
  if (prompt.count > (size_t)this_model.context)
    quit(FAILED,
         "the prompt has %zu tokens, but the context holds %d; export with a longer "
         "--context",
         prompt.count, this_model.context);
  for (size_t i = 0; i < prompt.count; i++)
    if (prompt.at[i] >= (uint32_t)this_model.vocabulary)
      quit(FAILED, "the tokeniser gives the token %" PRIu32 ", but the model has only %d",
           prompt.at[i], this_model.vocabulary);
  triton_riscv_model *model = open_model(options.weights, options.threads);
  if (options.only_scores)
    score(model, prompt);
  else
    generate(model, prompt, &options);
  triton_riscv_model_close(model);
  return 0;
}
