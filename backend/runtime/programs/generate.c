/* The program `generate`: continues a prompt, or scores it, with an exported language model. */
#include "exported.h"
#include "prompt.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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
    "  --speculate N     the most tokens to guess ahead; 0 turns it off (default: 7)\n"
    "  --ignore-eos      go on after the model has ended its text\n"
    "  --print text|ids  default: ids after --ids, and otherwise text\n"
    "  --tokenize        only print the prompt's tokens\n"
    "  --score           only print the prompt's log-probabilities and perplexity\n"
    "  --profile         time each launch of a kernel\n"
    "  --threads N       default: TRITON_RISCV_THREADS, or the usable cores\n"
    "  --weights FILE    default: weights.bin beside this program\n";

struct options {
  struct prompt prompt;
  triton_riscv_generation_config config;
  const char *threads, *weights, *print;
  bool has_temperature, only_tokenizes, only_scores, profiles;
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
  triton_riscv_generation_config *config = &options->config;
  options->has_temperature |= letter == 'T';
  if ((letter == 'K' || letter == 'P') && !options->has_temperature)
    config->temperature = 1;
  switch (letter) { // clang-format off
  case 'p': options->prompt.text = optarg; break;
  case 'f': options->prompt.file = optarg; break;
  case 'i': options->prompt.ids = optarg; break;
  case 'y': options->prompt.system = optarg; options->prompt.is_chat = true; break;
  case 'c': options->prompt.is_chat = true; break;
  case 'a': options->prompt.sanitizes = true; break;
  case 'n': config->max_tokens = whole_number("--tokens", optarg, 0, INT32_MAX); break;
  case 'T': config->temperature = real_number("--temperature", optarg, true, 1000); break;
  case 'K': config->top_k = whole_number("--top-k", optarg, 1, INT32_MAX); break;
  case 'P': config->top_p = real_number("--top-p", optarg, false, 1); break;
  case 'S': config->seed = whole_number("--seed", optarg, 0, INT64_MAX); break;
  case 'g': config->speculate = whole_number("--speculate", optarg, 0, INT32_MAX); break;
  case 'e': config->ignore_eos = true; break;
  case 'o': options->print = optarg; break;
  case 'z': options->only_tokenizes = true; break;
  case 's': options->only_scores = true; break;
  case 'r': options->profiles = true; break;
  case 't': options->threads = optarg; break;
  case 'w': options->weights = optarg; break;
  default: return false;
  } // clang-format on
  return true;
}

static struct options parse_options(int argc, char **argv) {
  static const struct option known[] = {
      {"prompt", 1, NULL, 'p'},      {"prompt-file", 1, NULL, 'f'}, {"ids", 1, NULL, 'i'},
      {"system", 1, NULL, 'y'},      {"chat", 0, NULL, 'c'},        {"tokens", 1, NULL, 'n'},
      {"temperature", 1, NULL, 'T'}, {"top-k", 1, NULL, 'K'},       {"top-p", 1, NULL, 'P'},
      {"seed", 1, NULL, 'S'},        {"ignore-eos", 0, NULL, 'e'},  {"print", 1, NULL, 'o'},
      {"tokenize", 0, NULL, 'z'},    {"score", 0, NULL, 's'},       {"threads", 1, NULL, 't'},
      {"weights", 1, NULL, 'w'},     {"sanitize", 0, NULL, 'a'},    {"profile", 0, NULL, 'r'},
      {"speculate", 1, NULL, 'g'},   {"help", 0, NULL, 'h'},        {NULL, 0, NULL, 0}};
  struct options options = {.config = triton_riscv_default_generation_config()};
  options.config.seed = (uint64_t)time(NULL) << 22 | getpid();
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (take_option(&options, letter))
      continue;
    fprintf(letter == 'h' ? stdout : stderr, USAGE, argv[0], this_llm->name, this_plan->cpu,
            this_llm->context);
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
    options.print = prompt.ids || this_llm->why_no_tokenizer ? "ids" : "text";
  if (strcmp(options.print, "ids") != 0 && strcmp(options.print, "text") != 0)
    quit(BAD_USAGE, "--print is '%s', but must be text or ids", options.print);
  if (!strcmp(options.print, "text") && this_llm->why_no_tokenizer)
    quit(BAD_USAGE, "this model prints only ids: %s", this_llm->why_no_tokenizer);
  return options;
}

static void print_score(void *total, uint32_t token, double log_probability) {
  printf("%" PRIu32 " %.6f\n", token, log_probability);
  flush_output();
  *(double *)total += log_probability;
}

static void score(triton_riscv_session *session, triton_riscv_tokens text) {
  double total = 0;
  require(session, triton_riscv_session_score(session, text, print_score, &total));
  printf("perplexity %.4f\n", exp(-total / (text.count - 1)));
  flush_output();
}

static void print_text(void *unused, uint32_t token, const char *text, size_t bytes) {
  fwrite(text, 1, bytes, stdout);
  flush_output();
}

static void print_id(void *count, uint32_t token, const char *text, size_t bytes) {
  size_t *printed = count;
  printf("%s%" PRIu32, *printed ? "," : "", token);
  flush_output();
  ++*printed;
}

static void report_speed(const char *what, size_t tokens, double time) {
  if (tokens)
    fprintf(stderr, "%s: %zu token%s in %.2f s, %.2f tokens a second\n", what, tokens,
            tokens == 1 ? "" : "s", time, tokens / time);
}

static void report_passes(const triton_riscv_generation_result *result) {
  size_t passes = 0;
  for (int guesses = 0; guesses <= TRITON_RISCV_MOST_GUESSES; guesses++)
    passes += result->passes[guesses];
  if (!passes)
    return;
  fprintf(stderr, "passes: %zu, with %.2f tokens each; by guesses from 0:", passes,
          (double)(result->new_tokens - 1) / (double)passes);
  for (int guesses = 0; guesses <= TRITON_RISCV_MOST_GUESSES; guesses++)
    fprintf(stderr, " %zu", result->passes[guesses]);
  fputc('\n', stderr);
}

static void generate(triton_riscv_session *session, triton_riscv_tokens prompt,
                     const struct options *options) {
  triton_riscv_token_callback *print = strcmp(options->print, "text") ? print_id : print_text;
  size_t printed = 0;
  triton_riscv_generation_result result;
  require(session, triton_riscv_session_generate(session, prompt, &options->config, print, &printed,
                                                 &result));
  puts("");
  flush_output();
  if (result.finish_reason == TRITON_RISCV_FINISH_CONTEXT)
    fprintf(stderr, "stopped: the context of %d tokens is full; export with a longer --context\n",
            this_llm->context);
  if (!result.new_tokens)
    return;
  report_speed("prompt", prompt.count, result.prompt_seconds);
  report_speed("decoding", result.new_tokens - 1, result.decoding_seconds);
  report_passes(&result);
}

int main(int argc, char **argv) {
  struct options options = parse_options(argc, argv);
  triton_riscv_session *session = triton_riscv_session_new(this_llm);
  if (!session)
    quit(FAILED, "out of memory");
  triton_riscv_tokens prompt = prompt_tokens(session, options.prompt);
  if (options.only_tokenizes) {
    for (size_t i = 0; i < prompt.count; i++)
      printf("%s%" PRIu32, i ? "," : "", prompt.ids[i]);
    puts("");
    flush_output();
    return 0;
  }
  require(session, triton_riscv_session_check_prompt(session, prompt));
  if (options.only_scores && prompt.count == 1)
    quit(BAD_USAGE, "--score needs two tokens or more, as the first has no probability");
  require(session,
          triton_riscv_session_load(session, prepare_model(options.weights, options.threads)));
  struct profile profile;
  if (options.profiles)
    start_profile(&profile, triton_riscv_session_model(session));
  if (options.only_scores)
    score(session, prompt);
  else
    generate(session, prompt, &options);
  if (options.profiles)
    print_profile(&profile);
  triton_riscv_session_free(session);
  return 0;
}
