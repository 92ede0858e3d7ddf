/* Who may update the cells of atomics, and how: one thread with plain instructions, or any number
 * with atomic ones. A thread that has begun to use atomic ones goes on to the end of its claim. */
#include "job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { TAKEN = -1, SPINS = 1000 };

/* TAKEN, or the number of threads that use atomic instructions. */
static _Alignas(64) atomic_int users;
static triton_riscv_privacy *_Atomic is_private;

static void forget_other_threads(void) { users = triton_riscv_this_thread.shares_cells; }

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_other_threads);
}

void triton_riscv_set_privacy(triton_riscv_privacy *test) { is_private = test; }

static bool always(uint64_t address) { return true; }

void triton_riscv_own_all_memory(void) { is_private = always; }

static bool is_private_to(struct job *job, uint64_t tensor) {
  triton_riscv_privacy *test = is_private;
  for (int place = 0; test && place < MOST_PRIVATE_TENSORS; place++) {
    uint64_t known = atomic_load_explicit(&job->private_tensors[place], memory_order_relaxed);
    if (!known && test(tensor))
      known = job->private_tensors[place] = tensor;
    if (!known || known == tensor)
      return known;
  }
  return false;
}

static void join(struct thread *thread, bool wants_alone) {
  for (unsigned round = 0;; round++) {
    int seen = atomic_load_explicit(&users, memory_order_relaxed);
    bool is_alone = wants_alone && !seen;
    if (seen != TAKEN && atomic_compare_exchange_weak(&users, &seen, is_alone ? TAKEN : seen + 1)) {
      thread->holds_cells = is_alone, thread->shares_cells = !is_alone;
      return;
    }
    if (round > SPINS)
      sched_yield();
  }
}

bool triton_riscv_take_cells(uint64_t tensor, int32_t most_threads) {
  struct thread *thread = &triton_riscv_this_thread;
  struct job *job = thread->job;
  if (thread->shares_cells || !job)
    return false;
  thread->in_kernel = false;
  join(thread, job->threads <= most_threads && is_private_to(job, tensor));
  resume_kernel(thread);
  return thread->holds_cells;
}

void triton_riscv_share_cells(void) { triton_riscv_take_cells(0, -1); }

void triton_riscv_leave_cells(struct thread *thread) {
  if (thread->holds_cells)
    atomic_store_explicit(&users, 0, memory_order_release);
  else if (thread->shares_cells)
    users--;
  thread->holds_cells = thread->shares_cells = false;
}

void triton_riscv_give_cells(void) {
  struct thread *thread = &triton_riscv_this_thread;
  thread->in_kernel = false;
  triton_riscv_leave_cells(thread);
  resume_kernel(thread);
}
