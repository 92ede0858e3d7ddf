/* A launch in flight, and the threads that work on it. */
#ifndef TRITON_RISCV_JOB_H
#define TRITON_RISCV_JOB_H

/* Its longjmp takes a jump from a waiting program's stack to the thread's for a fault. */
#undef _FORTIFY_SOURCE

#include "launch.h"

#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

enum { ERROR_BYTES = 2048, MOST_PRIVATE_TENSORS = 8 };

struct thread {
  void *arena;
  uint64_t arena_bytes;
  struct job *job;
  uint64_t claim, claim_end; /* The programs that it has taken. */
  struct turns *turns;       /* Set while it runs a kernel that may wait. */
  bool holds_cells, shares_cells;
  bool is_far; /* A helper that is taken to have another L2 than the thread that launches. */
  enum { MATRIX_UNASKED, MATRIX_TAKEN, MATRIX_REFUSED } matrix;
  bool is_confined; /* To the cores that have a matrix unit, from `affinity`. */
  cpu_set_t affinity;
  /* In a kernel's own code a thread holds no other lock, and may leave through `escape` at any
   * time. */
  volatile sig_atomic_t in_kernel, signalled;
  jmp_buf escape;
  char error[ERROR_BYTES];
};

struct job {
  triton_riscv_function *function;
  const uint64_t *arguments;
  const int32_t *grid;
  /* What each thread of a shared launch does: `triton_riscv_run_claims`, or more. */
  void (*work)(void *job);
  /* Whether a signalled thread gives up its program. NULL if signals mean nothing to the job. */
  bool (*must_stop)(struct thread *);
  uint64_t programs, claims;
  uint64_t in_whole_rows; /* So many of the first programs are claimed by whole rows of the grid. */
  int32_t threads;
  _Atomic uint64_t private_tensors[MOST_PRIVATE_TENSORS];
  char *error;
  _Atomic triton_riscv_status status;
  bool has_two_ends;
  /* The programs that are claimed: in all, and from each end of the grid. */
  _Atomic uint64_t claimed, from_start, from_end;
  _Atomic uint64_t busy_nanoseconds;
  /* The threads that have the matrix unit, and their share of the programs and of the time. */
  atomic_int matrix_threads;
  _Atomic uint64_t matrix_programs, matrix_nanoseconds;
  uint32_t matrix_gain; /* The function's, as the launch began. */
  /* Of a kernel that may wait: its programs under way, those in a wait, and a count of events. */
  _Atomic uint64_t begun, waiting, progress;
};

extern _Thread_local struct thread triton_riscv_this_thread;

triton_riscv_status triton_riscv_run_job(struct job *job, int32_t threads);
void triton_riscv_run_claims(void *job);
void triton_riscv_release_arena(void *thread);
void triton_riscv_leave_cells(struct thread *thread);

/* The thread has the unit, or not, from the first call until the second. */
bool triton_riscv_join_matrix_unit(struct thread *thread, struct job *job);
void triton_riscv_leave_matrix_unit(struct thread *thread);
bool triton_riscv_can_reach_matrix_unit(void);

/* The first failure is the one reported. No further programs are dealt out. */
__attribute__((format(printf, 3, 4))) void
triton_riscv_fail(struct job *job, triton_riscv_status status, const char *format, ...);

#pragma GCC visibility pop

/* Marks the thread as in its kernel, unless a signal that came meanwhile ends the program. */
static inline bool enter_kernel(struct thread *thread) {
  for (;;) {
    thread->in_kernel = true;
    if (!thread->signalled || !thread->job->must_stop)
      return true;
    thread->in_kernel = thread->signalled = false;
    if (thread->job->must_stop(thread))
      return false;
  }
}

static inline void resume_kernel(struct thread *thread) {
  if (!enter_kernel(thread))
    _longjmp(thread->escape, 1);
}

#endif
