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
  struct memory weights, state;
  triton_riscv_observer *observer;
  void *observer_context;
  int segment_count;
  struct memory scratch[];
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
  for (int i = 0; i < model->segment_count; i++)
    release(&model->scratch[i]);
  free(model);
}

static bool prepare(triton_riscv_model *model, const struct plan *plan, const char *weights) {
  if (!model)
    return triton_riscv_model_fail("no memory for a model");
  model->segment_count = plan->segment_count;
  model->weights.start = triton_riscv_map_weights(plan, weights);
  if (!model->weights.start)
    return false;
  model->weights.bytes = plan->weights_bytes;
  if (!reserve(&model->state, plan->state_bytes, "state"))
    return false;
  for (int i = 0; i < plan->initial_state_count; i++) {
    struct initial_state initial = plan->initial_state[i];
    memcpy(model->state.start + initial.state_offset, model->weights.start + initial.weights_offset,
           initial.bytes);
  }
  /* If the largest call does not fit, smaller ones still may. */
  reserve(model->scratch, plan->scratch_bytes, "scratch");
  return true;
}

triton_riscv_model *triton_riscv_model_open(const struct plan *plan, const char *weights) {
  triton_riscv_model *model =
      calloc(1, sizeof *model + plan->segment_count * sizeof *model->scratch);
  if (prepare(model, plan, weights))
    return model;
  triton_riscv_model_close(model);
  return NULL;
}

void triton_riscv_model_observe(triton_riscv_model *model, triton_riscv_observer *observer,
                                void *context) {
  model->observer = observer;
  model->observer_context = context;
}

static bool place_slots(struct memory *scratch, const struct segment *segment, const int64_t *sizes,
                        uint64_t *slots) {
  uint64_t end = 0;
  for (int i = 0; i < segment->slot_count; i++) {
    slots[i] = end;
    end += (number_of(segment->slot_bytes[i], sizes) + SLOT_ALIGNMENT - 1) & -SLOT_ALIGNMENT;
  }
  if (!reserve(scratch, end, "scratch"))
    return false;
  for (int i = 0; i < segment->slot_count; i++)
    slots[i] += (uintptr_t)scratch->start;
  return true;
}

static void *address_of(const struct port *port, const uint64_t *bases, const int64_t *sizes) {
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): kernels take addresses as numbers. */
  return (void *)(bases[port->data.base] + number_of(port->data, sizes));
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

static bool run_launches(const triton_riscv_model *model, const struct function *function,
                         const struct segment *segment, const uint64_t *bases,
                         const int64_t *sizes) {
  int threads = triton_riscv_threads();
  for (int i = 0; i < segment->launch_count; i++) {
    struct launch *launch = &segment->launches[i];
    double start = model->observer ? triton_riscv_seconds() : 0;
    if (!run_launch(launch, bases, sizes, threads))
      return false;
    if (!model->observer)
      continue;
    triton_riscv_launch_time report = {.function = function->name,
                                       .index = segment->first_launch + i,
                                       .kernel = launch->kernel,
                                       .module = launch->module,
                                       .seconds = triton_riscv_seconds() - start};
    model->observer(model->observer_context, &report);
  }
  return true;
}

static bool run_segments(triton_riscv_model *model, const struct function *function,
                         uint64_t *bases, int64_t *sizes) {
  uint64_t *slots = bases + BASE_INPUTS + function->input_count;
  for (int index = 0; index < function->segment_count; index++) {
    const struct segment *segment = &function->segments[index];
    if (!number_of(segment->when, sizes))
      continue;
    if (segment->read) {
      const void *element = address_of(&segment->source, bases, sizes);
      sizes[segment->read] = triton_riscv_read_number(segment->source.dtype, element);
      function->derive_sizes(sizes);
    }
    for (int i = 0; i < segment->condition_count; i++)
      if (!number_of(segment->conditions[i].holds, sizes))
        return triton_riscv_model_fail("the inputs' %s must be such that %s",
                                       index ? "values" : "shapes", segment->conditions[i].text);
    if (!place_slots(&model->scratch[index], segment, sizes, slots + segment->first_slot))
      return false;
    if (!run_launches(model, function, segment, bases, sizes))
      return false;
    if (segment->back)
      index -= segment->back + 1;
  }
  return true;
}

static bool is_scratch(const triton_riscv_model *model, const void *address) {
  for (int i = 0; i < model->segment_count; i++)
    if ((uintptr_t)address - (uintptr_t)model->scratch[i].start < model->scratch[i].bytes)
      return true;
  return false;
}

static bool call(triton_riscv_model *model, const struct function *function,
                 const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs) {
  if (!model)
    return triton_riscv_model_fail("the model is NULL");
  int64_t sizes[function->size_count];
  function = triton_riscv_bind_sizes(function, inputs, sizes);
  if (!function)
    return false;
  uint64_t bases[BASE_INPUTS + function->input_count + function->slot_count];
  bases[BASE_NONE] = 0;
  bases[BASE_WEIGHTS] = (uintptr_t)model->weights.start;
  bases[BASE_STATE] = (uintptr_t)model->state.start;
  for (int i = 0; i < function->input_count; i++) {
    if (is_scratch(model, inputs[i].data))
      return triton_riscv_model_fail("input %d (%s) is an output of the last call, which this "
                                     "call overwrites; pass a copy",
                                     i, function->inputs[i].name);
    bases[BASE_INPUTS + i] = (uintptr_t)inputs[i].data;
  }
  if (!run_segments(model, function, bases, sizes))
    return false;
  for (int i = 0; i < function->output_count; i++) {
    const struct port *port = &function->outputs[i];
    void *data = address_of(port, bases, sizes);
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

triton_riscv_task_status triton_riscv_call_for_floats(triton_riscv_model *model,
                                                      const struct plan *plan,
                                                      triton_riscv_tensor input, float *result) {
  triton_riscv_tensor output = {0};
  if (!call(model, plan->functions, &input, &output))
    return TRITON_RISCV_TASK_FAILED;
  for (int64_t i = 0; i < output.shape[0]; i++) {
    result[i] = ((const float *)output.data)[i];
    if (!isfinite(result[i])) {
      triton_riscv_model_fail("the model's results are not finite; try --weights f32");
      return TRITON_RISCV_TASK_FAILED;
    }
  }
  return TRITON_RISCV_TASK_OK;
}
