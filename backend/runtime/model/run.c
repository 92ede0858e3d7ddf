/* The program `run`: one call of an exported model, from .npy files to .npy files. */
#include "command.h"
#include "npy.h"
#include "triton_riscv/outputs.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_REPEAT = 10000000 };

static const char USAGE[] =
    "usage: %s INPUT.npy... [--save FOLDER] [--repeat N] [--threads N] [--weights FILE]\n"
    "Runs a model, compiled for %s.\n"
    "  --save FOLDER   write output0.npy, output1.npy and so on\n"
    "  --repeat N      time N further calls\n"
    "  --threads N     default: TRITON_RISCV_THREADS, or the usable cores\n"
    "  --weights FILE  default: weights.bin beside this program\n";

struct options {
  const char *folder, *threads, *weights;
  int repeat;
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

static struct options parse_options(int argc, char **argv) {
  static const struct option known[] = {
      {"save", required_argument, NULL, 's'},    {"repeat", required_argument, NULL, 'r'},
      {"threads", required_argument, NULL, 't'}, {"weights", required_argument, NULL, 'w'},
      {"help", no_argument, NULL, 'h'},          {NULL, 0, NULL, 0}};
  struct options options = {0};
  for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (letter == 's') {
      options.folder = optarg;
    } else if (letter == 'r') {
      options.repeat = whole_number("--repeat", optarg, 1, MAX_REPEAT);
    } else if (letter == 't') {
      options.threads = optarg;
    } else if (letter == 'w') {
      options.weights = optarg;
    } else {
      FILE *out = letter == 'h' ? stdout : stderr;
      fprintf(out, USAGE, argv[0], this_plan->cpu);
      list_inputs(out, this_plan->functions);
      exit(letter == 'h' ? 0 : BAD_USAGE);
    }
  }
  return options;
}

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static void time_calls(triton_riscv_model *model, const triton_riscv_tensor *inputs,
                       triton_riscv_tensor *outputs, int count) {
  double *times = allocate(count, sizeof *times);
  for (int i = 0; i < count; i++) {
    double start = seconds();
    call_model(model, 0, inputs, outputs);
    times[i] = (seconds() - start) * 1e3;
  }
  qsort(times, count, sizeof *times, ascending);
  printf("time of a call (repeat %d, threads %d): min %.6f ms, median %.6f ms, max %.6f ms\n",
         count, triton_riscv_threads(), times[0], (times[(count - 1) / 2] + times[count / 2]) / 2,
         times[count - 1]);
  free(times);
}

int main(int argc, char **argv) {
  const struct function *function = this_plan->functions;
  struct options options = parse_options(argc, argv);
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
  triton_riscv_model *model = open_model(options.weights, options.threads);
  if (options.folder && !triton_riscv_make_folders(options.folder))
    return FAILED;
  call_model(model, 0, inputs, outputs);
  for (int i = 0; i < function->output_count; i++)
    printf("output %d: %s %s\n", i, triton_riscv_dtypes[outputs[i].dtype].name,
           triton_riscv_shape_text(&outputs[i]).text);
  if (options.folder)
    save_outputs(options.folder, outputs, function->output_count);
  if (options.repeat)
    time_calls(model, inputs, outputs, options.repeat);
  triton_riscv_model_close(model);
  flush_output();
  return 0;
}
