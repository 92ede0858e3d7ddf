/* Opens an exported model, and takes a call through its launches. */
#include "plan.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SLOT_ALIGNMENT = 64 };

struct memory {
  char *start;
  uint64_t bytes;
};

struct triton_riscv_model {
  struct memory weights, state, scratch;
};

static _Thread_local char error[2048];

const char *triton_riscv_model_error(void) { return error; }

bool triton_riscv_model_fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(error, sizeof error, format, values);
  va_end(values);
  return false;
}

static void release(struct memory *memory) {
  if (memory->bytes)
    munmap(memory->start, memory->bytes);
  *memory = (struct memory){0};
}

/* A page costs nothing until it is used, so a long context or a large limit is free. */
static bool reserve(struct memory *memory, uint64_t bytes, const char *purpose) {
  if (bytes <= memory->bytes)
    return true;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED)
    return triton_riscv_model_fail("no memory for %" PRIu64 " bytes of %s", bytes, purpose);
  release(memory);
  *memory = (struct memory){start, bytes};
  return true;
}

void triton_riscv_model_close(triton_riscv_model *model) {
  if (!model)
    return;
  release(&model->weights);
  release(&model->state);
  release(&model->scratch);
  free(model);
}

static bool prepare(triton_riscv_model *model, const struct plan *plan, const char *weights) {
  if (!model)
    return triton_riscv_model_fail("no memory for a model");
  if (!(model->weights.start = triton_riscv_map_weights(plan, weights)))
    return false;
  model->weights.bytes = plan->weights_bytes;
  if (!reserve(&model->state, plan->state_bytes, "state"))
    return false;
  for (int i = 0; i < plan->initial_state_count; i++) {
    struct initial_state initial = plan->initial_state[i];
    memcpy(model->state.start + initial.to, model->weights.start + initial.from, initial.bytes);
  }
  /* If the largest call does not fit, smaller ones still may. */
  reserve(&model->scratch, plan->scratch_bytes, "scratch");
  return true;
}

triton_riscv_model *triton_riscv_model_open(const struct plan *plan, const char *weights) {
  triton_riscv_model *model = calloc(1, sizeof *model);
  if (prepare(model, plan, weights))
    return model;
  triton_riscv_model_close(model);
  return NULL;
}

static bool place_slots(triton_riscv_model *model, const struct function *function,
                        const int64_t *sizes, uint64_t *slots) {
  uint64_t end = 0;
  for (int i = 0; i < function->slot_count; i++) {
    slots[i] = end;
    end += (number_of(function->slot_bytes[i], sizes) + SLOT_ALIGNMENT - 1) & -SLOT_ALIGNMENT;
  }
  if (!reserve(&model->scratch, end, "scratch"))
    return false;
  for (int i = 0; i < function->slot_count; i++)
    slots[i] += (uintptr_t)model->scratch.start;
  return true;
}

static bool run_launch(struct launch *launch, const uint64_t *bases, const int64_t *sizes,
                       int threads) {
  int32_t grid[3];
  uint64_t arguments[launch->argument_count + 1];
  const struct term *term = launch->terms;
  for (int i = 0; i < 3; i++, term++)
    grid[i] = number_of(*term, sizes);
  for (int i = 0; i < launch->argument_count; i++, term++)
    arguments[i] = bases[term->base] + number_of(*term, sizes);
  return !triton_riscv_launch(&launch->function, arguments, grid, threads) ||
         triton_riscv_model_fail("kernel %s failed: %s", launch->kernel, triton_riscv_error());
}

static bool is_in(const struct memory *memory, const void *address) {
  return (uintptr_t)address - (uintptr_t)memory->start < memory->bytes;
}

static bool call(triton_riscv_model *model, const struct function *function,
                 const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs) {
  if (!model)
    return triton_riscv_model_fail("the model is NULL");
  int64_t sizes[function->size_count];
  uint64_t bases[BASE_INPUTS + function->input_count + function->slot_count];
  if (!triton_riscv_bind_sizes(function, inputs, sizes))
    return false;
  bases[BASE_NONE] = 0;
  bases[BASE_WEIGHTS] = (uintptr_t)model->weights.start;
  bases[BASE_STATE] = (uintptr_t)model->state.start;
  for (int i = 0; i < function->input_count; i++) {
    if (is_in(&model->scratch, inputs[i].data))
      return triton_riscv_model_fail("input %d (%s) is an output of the last call, which this "
                                     "call overwrites; pass a copy",
                                     i, function->inputs[i].name);
    bases[BASE_INPUTS + i] = (uintptr_t)inputs[i].data;
  }
  if (!place_slots(model, function, sizes, bases + BASE_INPUTS + function->input_count))
    return false;

  int threads = triton_riscv_threads();
  for (int i = 0; i < function->launch_count; i++)
    if (!run_launch(&function->launches[i], bases, sizes, threads))
      return false;

  for (int i = 0; i < function->output_count; i++) {
    const struct port *port = &function->outputs[i];
    void *data = (void *)(bases[port->data.base] + number_of(port->data, sizes));
    outputs[i] = (triton_riscv_tensor){.dtype = port->dtype, .rank = port->rank, .data = data};
    for (int axis = 0; axis < port->rank; axis++)
      outputs[i].shape[axis] = number_of(port->shape[axis], sizes);
  }
  return true;
}

int triton_riscv_model_call(triton_riscv_model *model, const struct function *function,
                            const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs) {
  return !call(model, function, inputs, outputs);
}
