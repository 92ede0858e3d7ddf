/* Programs that wait for each other take turns on a thread, each with a stack and an arena.
 *
 * Only a kernel with a wait calls any of this. Its first program hands the thread to `schedule`,
 * which runs the programs one at a time. It begins more of them only while those begun are stuck,
 * so a lock that is soon released costs no memory. */
#include "job.h"
#include "pool.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
  GUARD_BYTES = 1 << 16, /* A multiple of every page size. */
  STACK_BYTES = 1 << 19,
  /* How long other threads get to end a wait, for each program that waits, before more begin. */
  PATIENCE_NANOSECONDS = 20000,
  /* At the limit, a launch fails when nothing has moved for both of these. */
  HOPELESS_NANOSECONDS = 2000000000,
  HOPELESS_ROUNDS = 16,
};

/* It lies in its own mapping: after the guard and the stack, and before the arena. */
struct fiber {
  _Alignas(TRITON_RISCV_ARENA_ALIGNMENT) ucontext_t context;
  struct fiber *next;
  uint64_t program;
  int nested_waits;
  bool is_waiting, has_ended;
};

struct turns {
  struct job *job;
  ucontext_t scheduler;
  struct fiber *begun, *spare;
  struct fiber *due; /* The one that runs, and then the rest of the round. */
  unsigned begun_count;
};

static size_t mapping_bytes(const struct job *job) {
  return GUARD_BYTES + STACK_BYTES + sizeof(struct fiber) + job->function->arena_bytes;
}

static bool has_programs(const struct thread *thread) {
  return thread->claim < thread->claim_end || thread->job->claimed < thread->job->programs;
}

/* From the thread's own claim, and then from the launch. */
static bool take_program(struct thread *thread, uint64_t *program) {
  struct job *job = thread->job;
  if (thread->claim < thread->claim_end) {
    *program = thread->claim++;
    return true;
  }
  for (uint64_t claimed = job->claimed; claimed < job->programs;)
    if (atomic_compare_exchange_weak(&job->claimed, &claimed, claimed + 1)) {
      *program = job->from_start++;
      return true;
    }
  return false;
}

static void run_fiber(void) {
  struct thread *thread = &triton_riscv_this_thread;
  struct turns *turns = thread->turns;
  struct fiber *fiber = turns->due;
  struct job *job = turns->job;
  uint64_t width = job->grid[0], height = job->grid[1];
  for (;;) {
    uint64_t x = fiber->program % width, row = fiber->program / width;
    resume_kernel(thread);
    job->function->programs(job->arguments, fiber + 1, job->grid, x, x + 1, row % height,
                            row / height);
    thread->in_kernel = false;
    job->progress++;
    if (turns->begun_count > 1 || job->status || !take_program(thread, &fiber->program)) {
      fiber->has_ended = true;
      swapcontext(&fiber->context, &turns->scheduler);
    }
  }
}

static struct fiber *new_fiber(struct job *job) {
  char *memory = mmap(NULL, mapping_bytes(job), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    triton_riscv_fail(job, TRITON_RISCV_OUT_OF_MEMORY,
                      "no memory for an arena of %" PRIu64 " bytes for each program that waits",
                      job->function->arena_bytes);
    return NULL;
  }
  mprotect(memory, GUARD_BYTES, PROT_NONE);
  struct fiber *fiber = (struct fiber *)(memory + GUARD_BYTES + STACK_BYTES);
  getcontext(&fiber->context);
  fiber->context.uc_stack = (stack_t){.ss_sp = memory + GUARD_BYTES, .ss_size = STACK_BYTES};
  makecontext(&fiber->context, run_fiber, 0);
  return fiber;
}

static void unmap_fibers(const struct job *job, struct fiber *fiber) {
  for (struct fiber *next; fiber; fiber = next) {
    next = fiber->next;
    munmap((char *)fiber - STACK_BYTES - GUARD_BYTES, mapping_bytes(job));
  }
}

/* A thread may always have one, so that the earliest program of all never lacks a place. */
static bool begin_program(struct thread *thread, struct turns *turns) {
  struct job *job = turns->job;
  if (!has_programs(thread) || (!turns->spare && !(turns->spare = new_fiber(job))))
    return false;
  struct fiber *fiber = turns->spare;
  if ((job->begun++ >= TRITON_RISCV_MOST_WAITING && turns->begun) ||
      !take_program(thread, &fiber->program)) {
    job->begun--;
    return false;
  }
  turns->spare = fiber->next;
  fiber->next = turns->begun;
  fiber->has_ended = false;
  turns->begun = fiber;
  turns->begun_count++;
  job->progress++;
  return true;
}

/* Reverses their order, so that a chain of waits unwinds in one round whichever way it runs. */
static void give_each_a_turn(struct turns *turns) {
  turns->due = turns->begun;
  turns->begun = NULL;
  for (struct fiber *fiber; (fiber = turns->due);) {
    swapcontext(&turns->scheduler, &fiber->context);
    struct fiber **list = fiber->has_ended ? &turns->spare : &turns->begun;
    turns->due = fiber->next;
    fiber->next = *list;
    *list = fiber;
    if (fiber->has_ended)
      turns->begun_count--, turns->job->begun--;
  }
}

/* Doubles the thread's programs, so that a barrier takes few rounds to fill. */
static bool begin_more(struct thread *thread, struct turns *turns) {
  unsigned before = turns->begun_count;
  while (turns->begun_count < 2 * before && begin_program(thread, turns)) {
  }
  return turns->begun_count > before;
}

static void schedule(struct thread *thread, struct turns *turns) {
  struct job *job = turns->job;
  uint64_t stuck_since = 0, stuck_rounds = 0, seen = job->progress;
  while (!job->status && (turns->begun || begin_program(thread, turns))) {
    give_each_a_turn(turns);
    uint64_t progress = job->progress;
    if (progress != seen || !turns->begun) {
      seen = progress, stuck_rounds = 0;
      continue;
    }
    if (!stuck_rounds++)
      stuck_since = nanoseconds();
    uint64_t stuck_for = nanoseconds() - stuck_since;
    bool all_wait = job->waiting == job->begun;
    bool is_patient = !all_wait && stuck_for / turns->begun_count < PATIENCE_NANOSECONDS;
    if (!is_patient && begin_more(thread, turns))
      continue;
    if (all_wait && has_programs(thread) && stuck_for > HOPELESS_NANOSECONDS &&
        stuck_rounds > HOPELESS_ROUNDS && job->progress == seen)
      triton_riscv_fail(job, TRITON_RISCV_TOO_MANY_WAIT,
                        "its programs wait for ones that cannot begin: the grid has %" PRIu64
                        ", and the limit for programs that wait for each other is %d",
                        job->programs, TRITON_RISCV_MOST_WAITING);
    if (stuck_for > PATIENCE_NANOSECONDS)
      sched_yield();
  }
}

/* Apart from its caller, whose variables a jump would leave in doubt. */
__attribute__((noinline)) static void schedule_until_escape(struct thread *thread) {
  if (!_setjmp(thread->escape))
    schedule(thread, thread->turns);
}

void triton_riscv_take_turns(void) {
  struct thread *thread = &triton_riscv_this_thread;
  if (thread->turns)
    return;
  thread->in_kernel = false;
  struct turns turns = {.job = thread->job};
  jmp_buf claim_ends;
  memcpy(claim_ends, thread->escape, sizeof claim_ends);
  thread->turns = &turns;
  schedule_until_escape(thread);
  thread->in_kernel = false;
  thread->turns = NULL;
  unmap_fibers(turns.job, turns.due);
  unmap_fibers(turns.job, turns.begun);
  unmap_fibers(turns.job, turns.spare);
  _longjmp(claim_ends, 1);
}

void triton_riscv_begin_wait(void) { triton_riscv_this_thread.turns->due->nested_waits++; }

void triton_riscv_wait(void) {
  struct thread *thread = &triton_riscv_this_thread;
  struct turns *turns = thread->turns;
  struct fiber *fiber = turns->due;
  if (!fiber->is_waiting) { /* A loop that tests before it looks comes here once in any case. */
    fiber->is_waiting = true;
    turns->job->waiting++;
    return;
  }
  thread->in_kernel = false;
  swapcontext(&fiber->context, &turns->scheduler);
  resume_kernel(thread);
}

/* The end of an inner wait is no progress, as the outer one may repeat it for ever. */
void triton_riscv_end_wait(void) {
  struct turns *turns = triton_riscv_this_thread.turns;
  struct fiber *fiber = turns->due;
  if (--fiber->nested_waits || !fiber->is_waiting)
    return;
  fiber->is_waiting = false;
  turns->job->progress++;
  turns->job->waiting--;
}
