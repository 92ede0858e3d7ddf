/* The program `run`: one call of an exported model, from .npy files to .npy files. */
#include "exported.h"
#include "npy_reader.h"
#include "npy_writer.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "usage: %s INPUT.npy... [OPTION...]\n"
    "Runs a model, compiled for %s.\n"
    "  --function NAME  the entry point to call (default: the first)\n"
    "  --save FOLDER    write output0.npy, output1.npy and so on\n"
    "  --repeat N       time N further calls\n"
    "  --profile        time each launch, of those calls if there are any\n"
    "  --threads N      default: TRITON_RISCV_THREADS, or the usable cores\n"
    "  --weights FILE   default: weights.bin beside this program\n";

struct options {
  const struct function *function;
  const char *folder, *threads, *weights;
  int repeat;
  bool profiles;
};

static void list_inputs(FILE *out, const struct function *function) {
  for (int i = 0; i < function->input_count; i++) {
    const struct port *port = &function->inputs[i];
    fprintf(out, "input %d (%s): %s [", i, port->name, triton_riscv_dtypes[port->dtype].name);
    for (int axis = 0; axis < port->rank; axis++) {
      fputs(axis ? ", " : "", out);
      if (port->shape[axis].size)
        fputs("?", out);
      else
        fprintf(out, "%" PRIu64, port->shape[axis].plus);
    }
    fputs("]\n", out);
  }
}

static void list_functions(FILE *out) {
  for (int i = 0; i < this_plan->function_count; i++) {
    if (this_plan->function_count > 1)
      fprintf(out, "function %s:\n", this_plan->functions[i].name);
    list_inputs(out, &this_plan->functions[i]);
  }
}

static const struct function *find_function(const char *name) {
  for (int i = 0; i < this_plan->function_count; i++)
    if (!strcmp(this_plan->functions[i].name, name))
      return &this_plan->functions[i];
  list_functions(stderr);
  quit(BAD_USAGE, "the model has no function '%s'; its first is %s", name,
       this_plan->functions->name);
}

static struct options parse_options(int argc, char **argv) {
  static const struct option known[] = {
      {"save", required_argument, NULL, 's'},     {"repeat", required_argument, NULL, 'r'},
      {"threads", required_argument, NULL, 't'},  {"weights", required_argument, NULL, 'w'},
      {"function", required_argument, NULL, 'f'}, {"profile", no_argument, NULL, 'p'},
      {"help", no_argument, NULL, 'h'},           {NULL, 0, NULL, 0}};
  struct options options = {.function = this_plan->functions};
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (letter == 's') {
      options.folder = optarg;
    } else if (letter == 'r') {
      options.repeat = whole_number("--repeat", optarg, 1, MAX_REPEAT);
    } else if (letter == 'f') {
      options.function = find_function(optarg);
    } else if (letter == 'p') {
      options.profiles = true;
    } else if (letter == 't') {
      options.threads = optarg;
    } else if (letter == 'w') {
      options.weights = optarg;
    } else {
      FILE *out = letter == 'h' ? stdout : stderr;
      fprintf(out, USAGE, argv[0], this_plan->cpu);
      list_functions(out);
      exit(letter == 'h' ? 0 : BAD_USAGE);
    }
  }
  return options;
}

static void call(triton_riscv_model *model, const struct function *function,
                 const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs) {
  if (triton_riscv_model_call(model, function, inputs, outputs))
    quit(FAILED, "%s", triton_riscv_model_error());
}

static void time_calls(triton_riscv_model *model, struct options options,
                       const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs) {
  double *times = allocate(options.repeat, sizeof *times);
  for (int i = 0; i < options.repeat; i++) {
    double start = triton_riscv_seconds();
    call(model, options.function, inputs, outputs);
    times[i] = triton_riscv_seconds() - start;
  }
  report_times("a call", times, options.repeat);
  free(times);
}

/* After a failure the earlier files are as they were. */
static void save_outputs(const char *folder, const triton_riscv_tensor *outputs, int count) {
  struct npy_file *files = allocate(count, sizeof *files);
  struct {
    char name[32], dictionary[512];
  } *texts = allocate(count, sizeof *texts);
  for (int i = 0; i < count; i++) {
    sprintf(texts[i].name, "output%d", i);
    sprintf(texts[i].dictionary, "{'descr': '<%s', 'fortran_order': False, 'shape': %s}",
            triton_riscv_dtypes[outputs[i].dtype].npy, triton_riscv_shape_text(&outputs[i]).text);
    size_t bytes = triton_riscv_dtypes[outputs[i].dtype].bytes;
    for (int axis = 0; axis < outputs[i].rank; axis++)
      bytes *= outputs[i].shape[axis];
    files[i] = (struct npy_file){.name = texts[i].name,
                                 .dictionary = texts[i].dictionary,
                                 .data = outputs[i].data,
                                 .bytes = bytes};
  }
  if (!save_npy_files(folder, files, count))
    exit(FAILED);
  free(texts);
  free(files);
}

int main(int argc, char **argv) {
  struct options options = parse_options(argc, argv);
  const struct function *function = options.function;
  if (argc - optind != function->input_count) {
    list_inputs(stderr, function);
    quit(BAD_USAGE, "the model takes one .npy file for each input: %d, not %d; try --help",
         function->input_count, argc - optind);
  }
  triton_riscv_tensor inputs[function->input_count + 1], outputs[function->output_count + 1];
  for (int i = 0; i < function->input_count; i++)
    inputs[i] = read_npy(argv[optind + i], function->inputs[i].dtype);
  int64_t sizes[function->size_count];
  if (!triton_riscv_bind_sizes(function, inputs, sizes)) /* before all the weights are read */
    quit(FAILED, "%s", triton_riscv_model_error());
  triton_riscv_model *model =
      triton_riscv_model_open(this_plan, prepare_model(options.weights, options.threads));
  if (!model)
    quit(FAILED, "%s", triton_riscv_model_error());
  if (options.folder && !make_folders(options.folder))
    return FAILED;
  struct profile profile;
  if (options.profiles && !options.repeat)
    start_profile(&profile, model);
  call(model, function, inputs, outputs);
  for (int i = 0; i < function->output_count; i++)
    printf("output %d: %s %s\n", i, triton_riscv_dtypes[outputs[i].dtype].name,
           triton_riscv_shape_text(&outputs[i]).text);
  if (options.folder)
    save_outputs(options.folder, outputs, function->output_count);
  if (options.profiles && options.repeat)
    start_profile(&profile, model);
  if (options.repeat)
    time_calls(model, options, inputs, outputs);
  triton_riscv_model_close(model);
  flush_output();
  if (options.profiles)
    print_profile(&profile);
  return 0;
}
