/* The program `generate`: continues a prompt, scores it, or holds a conversation. */
#include "answer.h"
#include "conversation.h"
#include "prompt.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "usage: %s (--prompt TEXT | --prompt-file FILE | --ids 1,2,3 | --messages FILE |\n"
    "    --interactive) [OPTION...]\n"
    "Continues the prompt with %s, compiled for %s.\n"
    "  --tokens N        the most tokens to add (default: the model's limit, or 128)\n"
    "  --stop TEXT       end the text before this; may be repeated\n"
    "  --chat            the prompt is a user's message, for the model's chat template\n"
    "  --messages FILE   a chat so far: a JSON list of role and content\n"
    "  --interactive     a chat that goes on, with each line of standard input\n"
    "  --system TEXT     a system message for a chat\n"
    "  --sanitize        in a chat, a message that spells a special token gives its letters\n"
    "  --temperature T   sample; the default, 0, takes the likeliest token\n"
    "  --top-k K         sample from the K likeliest tokens\n"
    "  --top-p P         sample from the fewest tokens that have the probability P\n"
    "  --min-p P         sample from the tokens that are P times as likely as the best\n"
    "  --seed N          for sampling (default: a new one each time)\n"
    "  --repetition-penalty R  above 1, the text's tokens are less likely to come again\n"
    "  --beams N         search for the likeliest text (default: the model's, or 1)\n"
    "  --speculate N     the most tokens to guess ahead; 0 turns it off (default: 7)\n"
    "  --ignore-eos      go on after the model has ended its text\n"
    "  --print text|ids  default: ids after --ids, and otherwise text\n"
    "  --tokenize        only print the prompt's tokens\n"
    "  --score           only print the prompt's log-probabilities and perplexity\n" PROFILE_USAGE
        COMMON_USAGE;

struct options {
  struct common_options common;
  struct prompt prompt;
  triton_riscv_generation_config config;
  const char **stop;
  const char *print;
  bool has_temperature, is_interactive, only_tokenizes, only_scores;
};

static double real_number(const char *name, const char *text, bool may_be_zero, double most) {
  char *end;
  double number = strtod(text, &end);
  if (end == text || *end || !(number <= most && (may_be_zero ? number >= 0 : number > 0)))
    quit(BAD_USAGE, "%s is '%s', but must be a number %s 0, up to %g", name, text,
         may_be_zero ? "from" : "above", most);
  return number;
}

static void take_option(struct options *options, int letter) {
  triton_riscv_generation_config *config = &options->config;
  options->has_temperature |= letter == 'T';
  if (strchr("KPM", letter) && !options->has_temperature)
    config->temperature = 1;
  options->prompt.is_chat |= strchr("ycmI", letter) != NULL;
  switch (letter) { // clang-format off
  case 'p': options->prompt.text = optarg; break;
  case 'f': options->prompt.file = optarg; break;
  case 'i': options->prompt.ids = optarg; break;
  case 'm': options->prompt.messages = optarg; break;
  case 'y': options->prompt.system = optarg; break;
  case 'c': break;
  case 'I': options->is_interactive = true; break;
  case 'a': options->prompt.sanitizes = true; break;
  case 'n': config->max_tokens = (int)whole_number("--tokens", optarg, 0, INT32_MAX); break;
  case 'x': options->stop[config->stop_count++] = optarg; break;
  case 'T': config->temperature = real_number("--temperature", optarg, true, 1000); break;
  case 'K': config->top_k = (int)whole_number("--top-k", optarg, 1, INT32_MAX); break;
  case 'P': config->top_p = real_number("--top-p", optarg, false, 1); break;
  case 'M': config->min_p = real_number("--min-p", optarg, true, 1); break;
  case 'R': config->repetition_penalty = real_number("--repetition-penalty", optarg, false, 100); break;
  case 'b': config->beams = (int)whole_number("--beams", optarg, 1, TRITON_RISCV_MOST_BEAMS); break;
  case 'S': config->seed = whole_number("--seed", optarg, 0, INT64_MAX); break;
  case 'g': config->speculate = (int)whole_number("--speculate", optarg, 0, INT32_MAX); break;
  case 'e': config->ignore_eos = true; break;
  case 'o': options->print = optarg; break;
  case 'z': options->only_tokenizes = true; break;
  case 's': options->only_scores = true; break;
  default: take_common_option(&options->common, letter, USAGE, this_llm->name);
  } // clang-format on
}

static void check_options(const struct options *options) {
  struct prompt prompt = options->prompt;
  int sources = !!prompt.text + !!prompt.file + !!prompt.ids + !!prompt.messages;
  if (sources > 1 || (!sources && !options->is_interactive))
    quit(BAD_USAGE, "give one of --prompt, --prompt-file and --ids, or --messages or "
                    "--interactive; try --help");
  if (prompt.ids && prompt.is_chat)
    quit(BAD_USAGE, "a chat takes text, not --ids");
  if (prompt.sanitizes && !prompt.is_chat)
    quit(BAD_USAGE, "--sanitize needs --chat");
  const char *file = prompt.file ? prompt.file : prompt.messages;
  if (options->is_interactive && file && !strcmp(file, "-"))
    quit(BAD_USAGE, "--interactive reads standard input, so no file can be -");
  if (options->is_interactive && (options->only_tokenizes || options->only_scores))
    quit(BAD_USAGE, "--interactive does not go with --tokenize or --score");
  if (strcmp(options->print, "ids") != 0 && strcmp(options->print, "text") != 0)
    quit(BAD_USAGE, "--print is '%s', but must be text or ids", options->print);
  if (!strcmp(options->print, "text") && this_llm->why_no_tokenizer)
    quit(BAD_USAGE, "this model prints only ids: %s", this_llm->why_no_tokenizer);
  if (!prompt.ids && this_llm->why_no_tokenizer)
    quit(BAD_USAGE, "this model takes only --ids: %s", this_llm->why_no_tokenizer);
  if (prompt.is_chat && this_llm->why_no_chat)
    quit(BAD_USAGE, "--chat cannot be used: %s", this_llm->why_no_chat);
}

static struct options parse_options(int argc, char **argv) {
  // clang-format off
  static const struct option known[] = {
      {"prompt", 1, NULL, 'p'},      {"prompt-file", 1, NULL, 'f'}, {"ids", 1, NULL, 'i'},
      {"messages", 1, NULL, 'm'},    {"interactive", 0, NULL, 'I'}, {"system", 1, NULL, 'y'},
      {"chat", 0, NULL, 'c'},        {"sanitize", 0, NULL, 'a'},    {"tokens", 1, NULL, 'n'},
      {"stop", 1, NULL, 'x'},        {"temperature", 1, NULL, 'T'}, {"top-k", 1, NULL, 'K'},
      {"top-p", 1, NULL, 'P'},       {"min-p", 1, NULL, 'M'},       {"seed", 1, NULL, 'S'},
      {"beams", 1, NULL, 'b'},       {"speculate", 1, NULL, 'g'},   {"ignore-eos", 0, NULL, 'e'},
      {"print", 1, NULL, 'o'},       {"tokenize", 0, NULL, 'z'},    {"score", 0, NULL, 's'},
      {"repetition-penalty", 1, NULL, 'R'}, PROFILE_OPTION, COMMON_OPTIONS};
  // clang-format on
  struct options options = {.config = triton_riscv_default_generation_config(),
                            .stop = (const char **)allocate(argc, sizeof *options.stop)};
  options.config.seed = new_seed();
  options.config.stop = options.stop;
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;)
    take_option(&options, letter);
  if (optind < argc)
    quit(BAD_USAGE, "unexpected argument '%s'; put the prompt in quotes, after --prompt",
         argv[optind]);
  if (!options.print)
    options.print = options.prompt.ids || this_llm->why_no_tokenizer ? "ids" : "text";
  if (options.is_interactive && options.config.max_tokens < 0)
    options.config.max_tokens = this_llm->context;
  check_options(&options);
  return options;
}

static void answer_once(struct conversation *chat, const struct options *options) {
  triton_riscv_session *session = chat->session;
  const struct messages *messages = &chat->messages;
  triton_riscv_tokens prompt;
  if (!options->prompt.is_chat)
    prompt = prompt_tokens(session, options->prompt);
  else if (options->only_tokenizes || options->only_scores)
    require(session, triton_riscv_session_chat(session, messages->at, messages->count,
                                               chat->sanitizes, &prompt));
  else
    require(session, next_prompt(chat, &prompt));
  if (options->only_tokenizes) {
    print_tokens(prompt);
    return;
  }
  require(session, triton_riscv_session_check_prompt(session, prompt));
  if (options->only_scores && prompt.count == 1)
    quit(BAD_USAGE, "--score needs two tokens or more, as the first has no probability");
  load_session(session, options->common);
  if (options->only_scores)
    print_scores(session, prompt);
  else
    print_answer(session, prompt, &options->config, chat->prints_ids, NULL);
}

int main(int argc, char **argv) {
  struct options options = parse_options(argc, argv);
  struct conversation chat = {.session = new_session(),
                              .config = options.config,
                              .sanitizes = options.prompt.sanitizes,
                              .prints_ids = !strcmp(options.print, "ids"),
                              .is_interactive = options.is_interactive};
  if (options.prompt.is_chat)
    chat.messages = first_messages(options.prompt);
  bool is_well = true;
  if (options.is_interactive) {
    load_session(chat.session, options.common);
    is_well = converse(&chat);
  } else {
    answer_once(&chat, &options);
  }
  free_messages(&chat.messages);
  triton_riscv_session_free(chat.session);
  free((void *)options.stop);
  return is_well ? 0 : FAILED;
}
