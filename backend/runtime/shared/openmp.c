/* Borrows the OpenMP threads that the process already has.
 *
 * After each of its operators, torch's threads spin for up to milliseconds. A second pool would
 * fight them for the cores, so a launch with as many threads as torch's runs on torch's. */
#include "../src/launch.h"

#include <dlfcn.h>
#include <pthread.h>

enum { OMP_PAUSE_SOFT = 1 };

static void (*parallel)(void (*)(void *), void *, unsigned threads, unsigned flags);
static int (*max_threads)(void);
static int (*pause_all)(int kind);

static bool run_on_openmp(void (*work)(void *), void *data, int threads) {
  if (max_threads() != threads) /* A team of another size would end and start threads. */
    return false;
  parallel(work, data, threads, 0);
  return true;
}

/* libgomp hangs in a child if the forking thread had a team, which our launch may have given it. */
static void dismiss_team(void) { pause_all(OMP_PAUSE_SOFT); }

static void stop_borrowing(void) { triton_riscv_set_team(NULL); }

static void find_openmp(void) {
  parallel = dlsym(RTLD_DEFAULT, "GOMP_parallel");
  max_threads = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
  pause_all = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
  /* LLVM's and Intel's runtimes have these names too, but their own rules for a fork. */
  if (!parallel || !max_threads || !pause_all || dlsym(RTLD_DEFAULT, "__kmpc_fork_call"))
    return;
  pthread_atfork(dismiss_team, NULL, stop_borrowing);
  triton_riscv_set_team(run_on_openmp);
}

/* Not for a forked child, whose OpenMP state may already be broken. */
void triton_riscv_borrow_openmp(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_openmp);
}
