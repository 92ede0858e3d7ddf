/* Helper threads, started on demand and shared by all launches in flight. */
#include "pool.h"

#include "job.h"
#include "tuning.h"

#include <pthread.h>
#include <sched.h>

struct task {
  void (*work)(void *);
  void *data;
  int vacancies;
  atomic_int working;
  struct task *next;
};

static struct pool {
  pthread_mutex_t lock;
  pthread_cond_t posted, finished;
  struct task *tasks;
  atomic_int vacancies;
  int helpers, placed;
  int busy_core; /* That of the thread which started the first helper. */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

static atomic_bool spinning = true;

void triton_riscv_set_spinning(int enabled) { spinning = enabled; }

void triton_riscv_spin_until(atomic_int *count, bool nonzero) {
  if (!spinning)
    return;
  uint64_t deadline = nanoseconds() + triton_riscv_tuning()->spin_nanoseconds;
  while ((*count != 0) != nonzero && nanoseconds() < deadline) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__riscv)
    __asm__ volatile(".4byte 0x0100000f"); /* `pause`, which any core may take as a fence */
#endif
  }
}

/* The lock is held for a few instructions only, which is not worth a sleep. */
static void lock_pool(void) {
  for (int attempt = 0; attempt < 200 && spinning; attempt++)
    if (pthread_mutex_trylock(&pool.lock) == 0)
      return;
  pthread_mutex_lock(&pool.lock);
}

static struct task *join_task(void) {
  triton_riscv_spin_until(&pool.vacancies, true);
  lock_pool();
  if (!pool.vacancies)
    pthread_cond_wait(&pool.posted, &pool.lock);
  struct task *task = pool.tasks;
  while (task && !task->vacancies)
    task = task->next;
  if (task) {
    task->vacancies--;
    pool.vacancies--;
    task->working++;
  }
  pthread_mutex_unlock(&pool.lock);
  return task;
}

static void *help(void *unused) {
  pthread_mutex_lock(&pool.lock);
  int helper = pool.placed++, helpers = pool.helpers, busy = pool.busy_core;
  pthread_mutex_unlock(&pool.lock);
  triton_riscv_this_thread.is_far = triton_riscv_place_helper(helper, helpers, busy);
  for (;;) {
    struct task *task = join_task();
    if (!task)
      continue;
    task->work(task->data);
    lock_pool();
    bool last = --task->working == 0; /* The task's owner may now return. */
    pthread_mutex_unlock(&pool.lock);
    if (last)
      pthread_cond_broadcast(&pool.finished);
  }
  return unused;
}

/* A child has none of its parent's threads, and one of them may have held the lock. */
static void forget_pool(void) {
  pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .posted = PTHREAD_COND_INITIALIZER,
                       .finished = PTHREAD_COND_INITIALIZER};
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_pool);
}

/* If the system refuses a thread, the launch goes on with those that there are. */
static void start_helpers(int count) {
  static const int own[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGPROF, STOP_SIGNAL};
  sigset_t blocked, previous;
  sigfillset(&blocked); /* Signals for the process go to the application's own threads. */
  for (size_t i = 0; i < sizeof own / sizeof *own; i++)
    sigdelset(&blocked, own[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  if (!pool.helpers)
    pool.busy_core = sched_getcpu();
  pthread_t thread;
  while (pool.helpers < count && pthread_create(&thread, NULL, help, NULL) == 0) {
    pthread_setname_np(thread, "triton-riscv");
    pthread_detach(thread);
    pool.helpers++;
  }
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void triton_riscv_share(void (*work)(void *), void *data, int helpers, int pool_size) {
  struct task task = {.work = work, .data = data, .vacancies = helpers};
  lock_pool();
  if (pool.helpers < helpers)
    start_helpers(pool_size);
  task.next = pool.tasks;
  pool.tasks = &task;
  pool.vacancies += helpers;
  pthread_mutex_unlock(&pool.lock);
  pthread_cond_broadcast(&pool.posted);

  work(data);

  lock_pool();
  struct task **link = &pool.tasks;
  while (*link != &task)
    link = &(*link)->next;
  *link = task.next;
  pool.vacancies -= task.vacancies;
  pthread_mutex_unlock(&pool.lock);

  triton_riscv_spin_until(&task.working, false);
  if (!task.working)
    return;
  lock_pool();
  while (task.working)
    pthread_cond_wait(&pool.finished, &pool.lock);
  pthread_mutex_unlock(&pool.lock);
}
