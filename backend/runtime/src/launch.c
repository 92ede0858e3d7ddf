/* Deals a grid's programs out to threads, each with its own arena. */
#include "job.h"
#include "pool.h"
#include "tuning.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
  /* A shorter launch ends before helpers could repay the cost of calling them. */
  WORTH_SHARING_NANOSECONDS = 15000,
  /* Each claim takes this part of one thread's share of what is left, so all end together. */
  CLAIMS_PER_SHARE = 4,
  /* The programs of so short a row of the grid tend to read the same data, such as one panel of
   * weights. Cores that do not share a cache would each fetch it. */
  LONGEST_WHOLE_ROW = 8,
  /* The matrix unit's peak over the vector units'. A greater gain is an accident of timing. */
  MOST_GAIN = 16,
};

_Thread_local struct thread triton_riscv_this_thread;

static triton_riscv_team *_Atomic other_team;
static pthread_key_t arena_owner;

void triton_riscv_release_arena(void *owner) {
  struct thread *thread = owner;
  if (thread->arena_bytes)
    munmap(thread->arena, thread->arena_bytes);
  thread->arena_bytes = 0;
}

__attribute__((constructor)) static void release_arenas_with_their_threads(void) {
  pthread_key_create(&arena_owner, triton_riscv_release_arena);
}

static bool grow_arena(struct thread *thread, uint64_t bytes) {
  triton_riscv_release_arena(thread);
  /* Aligned to a cache's way, it takes the same sets in each run, so its misses repeat. */
  enum { WAY = 1 << 16 };
  bytes = (bytes + WAY - 1) / WAY * WAY;
  char *room = mmap(NULL, bytes + WAY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED)
    return false;
  size_t before = -(uintptr_t)room % WAY;
  if (before)
    munmap(room, before);
  munmap(room + before + bytes, WAY - before);
  thread->arena = room + before;
  thread->arena_bytes = bytes;
  pthread_setspecific(arena_owner, thread);
  return true;
}

void triton_riscv_fail(struct job *job, triton_riscv_status status, const char *format, ...) {
  triton_riscv_status expected = TRITON_RISCV_OK;
  job->claimed = job->programs;
  if (!atomic_compare_exchange_strong(&job->status, &expected, status))
    return;
  va_list values;
  va_start(values, format);
  vsnprintf(job->error, ERROR_BYTES, format, values);
  va_end(values);
}

void triton_riscv_assert_fail(const char *message, int32_t x, int32_t y, int32_t z) {
  struct thread *thread = &triton_riscv_this_thread;
  thread->in_kernel = false;
  triton_riscv_fail(thread->job, TRITON_RISCV_ASSERTION_FAILED, "program (%d, %d, %d): %s", x, y, z,
                    message);
  _longjmp(thread->escape, 1);
}

/* Programs are numbered with x fastest; the kernel itself loops over a run of x. */
__attribute__((noinline)) static void run_rows(const struct job *job, void *arena, uint64_t first,
                                               uint64_t count) {
  triton_riscv_kernel *programs = job->function->programs;
  const uint64_t *arguments = job->arguments;
  const int32_t *grid = job->grid;
  uint64_t width = grid[0], height = grid[1];
  uint64_t x = first % width, y = first / width % height, z = first / width / height;
  while (count) {
    uint64_t length = count < width - x ? count : width - x;
    programs(arguments, arena, grid, x, x + length, y, z);
    count -= length;
    x = 0;
    if (++y == height)
      y = 0, z++;
  }
}

static void run(struct job *job, uint64_t first, uint64_t count) {
  struct thread *thread = &triton_riscv_this_thread;
  uint64_t bytes = job->function->arena_bytes;
  if (thread->arena_bytes < bytes && !grow_arena(thread, bytes)) {
    triton_riscv_fail(job, TRITON_RISCV_OUT_OF_MEMORY,
                      "no memory for an arena of %" PRIu64 " bytes", bytes);
    return;
  }
  thread->job = job;
  thread->claim = first, thread->claim_end = first + count, thread->turns = NULL;
  if (!_setjmp(thread->escape))
    if (enter_kernel(thread))
      run_rows(job, thread->arena, first, count);
  thread->in_kernel = false;
  if (thread->holds_cells || thread->shares_cells)
    triton_riscv_leave_cells(thread);
}

/* Programs that are neighbours tend to read neighbouring memory, which a core fetches ahead into
 * its cluster's L2. So two clusters work from the grid's two ends. The thread that launches has the
 * start, as no helper need come. */
static uint64_t first_of_claim(struct job *job, uint64_t count) {
  if (job->has_two_ends && triton_riscv_this_thread.is_far)
    return job->programs - atomic_fetch_add(&job->from_end, count) - count;
  return atomic_fetch_add(&job->from_start, count);
}

/* Returns how many programs it ran. A thread that is `slower` times as slow as those with the
 * matrix unit takes as much less, and nothing that they would finish before it. */
static uint64_t run_next_claim(struct job *job, uint64_t slower) {
  uint64_t claimed = job->claimed, count, kept = slower > 1 ? slower * job->matrix_threads : 0;
  do {
    if (claimed >= job->programs || job->programs - claimed <= kept)
      return 0;
    count = (job->programs - claimed - 1) / (job->claims * slower) + 1;
    if (claimed < job->in_whole_rows)
      count += (job->grid[0] - count % job->grid[0]) % job->grid[0];
  } while (!atomic_compare_exchange_weak(&job->claimed, &claimed, claimed + count));
  run(job, first_of_claim(job, count), count);
  return count;
}

static void finish_share(struct job *job, uint64_t programs, uint64_t elapsed) {
  struct thread *thread = &triton_riscv_this_thread;
  if (programs)
    job->busy_nanoseconds += elapsed;
  if (programs && thread->matrix == MATRIX_TAKEN) {
    job->matrix_programs += programs;
    job->matrix_nanoseconds += elapsed;
  }
  triton_riscv_leave_matrix_unit(thread);
}

void triton_riscv_run_claims(void *data) {
  struct job *job = data;
  uint64_t slower = 1, programs = 0;
  if (job->matrix_gain > 1 && !triton_riscv_join_matrix_unit(&triton_riscv_this_thread, job)) {
    slower = job->matrix_gain;
    triton_riscv_spin_until(&job->matrix_threads, true);
  }
  uint64_t start = nanoseconds();
  for (uint64_t count; (count = run_next_claim(job, slower));)
    programs += count;
  finish_share(job, programs, nanoseconds() - start);
}

/* Runs a launch that should be short, until it ends or proves the estimate wrong. */
static void run_while_short(struct job *job) {
  uint64_t start = nanoseconds(), elapsed = 0;
  while (elapsed < WORTH_SHARING_NANOSECONDS && run_next_claim(job, 1))
    elapsed = nanoseconds() - start;
  finish_share(job, job->claimed, elapsed);
  job->matrix_threads = 0;
}

static void estimate_matrix_gain(struct job *job) {
  uint64_t others = job->programs - job->matrix_programs;
  if (!job->matrix_nanoseconds || !others || job->status)
    return;
  double slow = (double)(job->busy_nanoseconds - job->matrix_nanoseconds) / others;
  double gain = slow * job->matrix_programs / job->matrix_nanoseconds + 0.5;
  __atomic_store_n(&job->function->matrix_gain, gain < MOST_GAIN ? gain : MOST_GAIN,
                   __ATOMIC_RELAXED);
}

static void run_on_threads(struct job *job, int threads) {
  uint32_t *estimate = &job->function->program_nanoseconds;
  uint64_t before = __atomic_load_n(estimate, __ATOMIC_RELAXED);
  job->threads = threads;
  job->claims = (uint64_t)threads * CLAIMS_PER_SHARE;
  job->matrix_gain = __atomic_load_n(&job->function->matrix_gain, __ATOMIC_RELAXED);
  job->has_two_ends = __atomic_load_n(&job->function->never_waits, __ATOMIC_RELAXED);
  /* The rows that are left when each thread has had as many are shared out by programs. */
  if (job->grid[0] <= LONGEST_WHOLE_ROW && job->matrix_gain <= 1)
    job->in_whole_rows = job->programs - job->programs % ((uint64_t)threads * job->grid[0]);
  if (before && before < WORTH_SHARING_NANOSECONDS / job->programs)
    run_while_short(job);

  uint64_t left = job->programs - job->claimed;
  /* Which helpers answer is chance, so all are called if some are much faster. */
  int wanted = left < (uint64_t)threads && job->matrix_gain <= 1 ? (int)left : threads;
  triton_riscv_team *team = other_team;
  if (left && !(left > 1 && team && team(job->work, job, threads)))
    triton_riscv_share(job->work, job, wanted - 1, threads - 1);

  /* The estimate falls slowly: calling helpers in vain costs less than doing without them. */
  uint64_t measured = job->busy_nanoseconds / job->programs + 1;
  measured = measured < UINT32_MAX ? measured : UINT32_MAX;
  __atomic_store_n(estimate, measured > before / 2 ? measured : before / 2, __ATOMIC_RELAXED);
  estimate_matrix_gain(job);
  /* Only a kernel that may wait counts its progress. Its programs must begin in order. */
  if (!job->status)
    __atomic_store_n(&job->function->never_waits, !job->progress, __ATOMIC_RELAXED);
}

static void run_alone(struct job *job) {
  atomic_store_explicit(&job->claimed, job->programs, memory_order_relaxed);
  run(job, 0, job->programs);
  triton_riscv_leave_matrix_unit(&triton_riscv_this_thread);
}

triton_riscv_status triton_riscv_run_job(struct job *job, int32_t threads) {
  const int32_t *grid = job->grid;
  job->error = triton_riscv_this_thread.error;
  if ((grid[0] | grid[1] | grid[2]) < 0 ||
      __builtin_mul_overflow((uint64_t)grid[0] * grid[1], (uint64_t)grid[2], &job->programs))
    triton_riscv_fail(job, TRITON_RISCV_BAD_GRID, "the grid (%d, %d, %d) is negative or too large",
                      grid[0], grid[1], grid[2]);
  else if (triton_riscv_tuning()->matrix == MATRIX_ON && !triton_riscv_can_reach_matrix_unit())
    triton_riscv_fail(job, TRITON_RISCV_NO_MATRIX_UNIT,
                      "TRITON_RISCV_MATRIX is on, but no core that this thread may run on has a "
                      "matrix unit");
  else if (threads > 1 && job->programs > 1)
    run_on_threads(job, threads);
  else if (job->programs)
    run_alone(job);
  return job->status;
}

triton_riscv_status triton_riscv_launch(triton_riscv_function *function, const uint64_t *arguments,
                                        const int32_t grid[3], int32_t threads) {
  struct job job = {
      .function = function, .arguments = arguments, .grid = grid, .work = triton_riscv_run_claims};
  return triton_riscv_run_job(&job, threads);
}

triton_riscv_status triton_riscv_launch_packed(const struct packed_launch *launch) {
  return triton_riscv_launch(launch->function, launch->arguments, launch->grid, launch->threads);
}

const char *triton_riscv_error(void) { return triton_riscv_this_thread.error; }

void triton_riscv_set_team(triton_riscv_team *team) { other_team = team; }
