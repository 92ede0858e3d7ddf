#include "core.h"

#include <stdlib.h>
#include <string.h>

struct core core;

/* clang-format off */
#define PIPELINE(name) {"pipeline." #name, &core.pipeline.name, 1, false},
#define MEMORY(name) {"memory." #name, &core.memory.name, 1, false},
#define SCALAR(kind, name) \
  {"scalar." #name ".cycles", &core.scalar[S_##kind].cycles, 1, false}, \
  {"scalar." #name ".latency", &core.scalar[S_##kind].latency, 1, false},
#define VECTOR(kind, name) \
  {"vector." #name ".cycles", core.vector[V_##kind].cycles, GROUP_SIZES, false}, \
  {"vector." #name ".units", &core.vector[V_##kind].units, 1, false}, \
  {"vector." #name ".latency", &core.vector[V_##kind].latency, 1, false},

static struct figure {
  const char *name;
  double *values;
  int count;
  bool given;
} figures[] = {
  {"vlen", &core.vlen, 1, false},
  {"megahertz", &core.megahertz, 1, false},
  PIPELINE_FIGURES(PIPELINE) MEMORY_FIGURES(MEMORY) SCALAR_KINDS(SCALAR) VECTOR_KINDS(VECTOR)
};
/* clang-format on */

enum { FIGURES = sizeof figures / sizeof *figures };

static bool any_taken;

bool take_core_figure(const char *argument) {
  if (strncmp(argument, "core.", strlen("core.")))
    return false;
  const char *name = argument + strlen("core.");
  size_t length = strcspn(name, "=");
  for (struct figure *figure = figures; figure < figures + FIGURES; figure++) {
    if (strlen(figure->name) != length || strncmp(figure->name, name, length))
      continue;
    char *rest = (char *)name + length;
    int count = 0;
    while (count < figure->count && *rest)
      figure->values[count++] = strtod(rest + 1, &rest);
    figure->given = count == figure->count && !*rest;
    return any_taken = true;
  }
  return false;
}

bool has_core(void) { return any_taken; }

static bool is_length(double figure) { return figure >= 1 && figure <= LONGEST_QUEUE; }

const char *wrong_core_figure(void) {
  for (const struct figure *figure = figures; figure < figures + FIGURES; figure++)
    if (!figure->given)
      return figure->name;
  if (core.pipeline.window && !is_length(core.pipeline.window))
    return "pipeline.window";
  if (!is_length(core.pipeline.vector_queue))
    return "pipeline.vector_queue";
  if (!is_length(core.memory.outstanding_misses))
    return "memory.outstanding_misses";
  return is_length(core.memory.streams) ? NULL : "memory.streams";
}
