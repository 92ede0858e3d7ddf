/* What all exported models have in common. Each model's header holds a copy. */
#ifndef TRITON_RISCV_MODEL_H
#define TRITON_RISCV_MODEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  TRITON_RISCV_BOOL,
  TRITON_RISCV_INT8,
  TRITON_RISCV_INT16,
  TRITON_RISCV_INT32,
  TRITON_RISCV_INT64,
  TRITON_RISCV_UINT8,
  TRITON_RISCV_UINT16,
  TRITON_RISCV_UINT32,
  TRITON_RISCV_UINT64,
  TRITON_RISCV_FLOAT16,
  TRITON_RISCV_BFLOAT16,
  TRITON_RISCV_FLOAT32,
  TRITON_RISCV_FLOAT64,
} triton_riscv_dtype;

enum { TRITON_RISCV_MAX_RANK = 8 };

/* Its elements lie in row-major order, with no gaps. */
typedef struct {
  triton_riscv_dtype dtype;
  int rank;
  int64_t shape[TRITON_RISCV_MAX_RANK];
  void *data;
} triton_riscv_tensor;

/* Mapped weights, state and scratch memory. It takes one call at a time; open one for each thread
 * that calls. They share the weights' pages. */
typedef struct triton_riscv_model triton_riscv_model;

void triton_riscv_model_close(triton_riscv_model *model);

/* Why the calling thread's last opening or call failed. */
const char *triton_riscv_model_error(void);

/* Of a call that takes raw input. triton_riscv_model_error describes a failure. */
typedef enum {
  TRITON_RISCV_TASK_OK,
  TRITON_RISCV_TASK_BAD_INPUT,
  TRITON_RISCV_TASK_FAILED, /* Memory ran out, or the model's results are not finite. */
} triton_riscv_task_status;

/* One launch of a kernel, within a call. */
typedef struct {
  const char *function;
  int index; /* Among the function's launches, as `triton-riscv inspect` numbers them. */
  const char *kernel;
  const char *module; /* The path of the PyTorch module that it comes from. The root's is "". */
  double seconds;
} triton_riscv_launch_time;

typedef void triton_riscv_observer(void *context, const triton_riscv_launch_time *launch);

/* From now on, each launch is timed and then reported. NULL ends that. */
void triton_riscv_model_observe(triton_riscv_model *model, triton_riscv_observer *observer,
                                void *context);

/* The most threads that a call uses. 0 means TRITON_RISCV_THREADS, or else the usable cores. */
void triton_riscv_set_threads(int threads);

#ifdef __cplusplus
}
#endif

#endif
