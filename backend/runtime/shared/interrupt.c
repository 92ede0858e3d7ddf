/* Lets Ctrl-C end a launch of the main thread, at no cost to the kernel's code.
 *
 * Our SIGINT handler runs the one that it displaced, and then asks the launch's caller whether to
 * stop. It asks on the spot only in a kernel's own code, where that is as safe as a call from the
 * kernel; elsewhere the question waits for `enter_kernel`. To stop, each thread in a kernel is
 * signalled, and returns from the handler into `escape`. */
#include "../src/job.h"
#include "../src/pool.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { PATIENT_NANOSECONDS = 50000000, URGENT_NANOSECONDS = 1000000 };

struct watched_job {
  struct job job;
  const triton_riscv_interruption *interruption;
  _Atomic pthread_t *helpers;
  atomic_int joined, working;
  atomic_bool abandoned, caller_sleeps;
};

static _Thread_local enum { UNKNOWN, MAIN, OTHER } role;
static struct thread *_Atomic main_thread;
static pthread_t main_id;
static atomic_int launches_of_main;
static struct sigaction displaced;
static int (*note_signal)(int);

static void forget_main_thread(void) {
  if (role != MAIN)
    main_thread = NULL, launches_of_main = 0, role = UNKNOWN;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_main_thread);
}

static bool is_main_thread(void) {
  if (role == UNKNOWN && (role = syscall(SYS_gettid) == getpid() ? MAIN : OTHER) == MAIN) {
    main_id = pthread_self();
    main_thread = &triton_riscv_this_thread;
  }
  return role == MAIN;
}

/* The caller's handler may launch kernels itself, so the interrupted one's state is set aside. */
static bool caller_says_stop(const triton_riscv_interruption *interruption) {
  struct thread *thread = main_thread, interrupted = *thread;
  thread->arena_bytes = 0;
  thread->matrix = MATRIX_UNASKED, thread->is_confined = false;
  bool stop = interruption->should_stop(interruption->data);
  triton_riscv_release_arena(thread);
  interrupted.signalled = thread->signalled;
  *thread = interrupted;
  return stop;
}

static bool is_abandoned(struct watched_job *watched, struct thread *thread) {
  if (thread == main_thread && !watched->abandoned && caller_says_stop(watched->interruption)) {
    watched->job.claimed = watched->job.programs;
    watched->abandoned = true;
  }
  return watched->abandoned;
}

static bool must_stop(struct thread *thread) {
  return is_abandoned((struct watched_job *)thread->job, thread);
}

static void escape(void) { _longjmp(triton_riscv_this_thread.escape, 1); }

/* A jump out of the handler would keep the handler's signal mask and floating-point modes. */
static void return_into_escape(ucontext_t *context) {
#if defined(__x86_64__)
  greg_t *registers = context->uc_mcontext.gregs;
  registers[REG_RIP] = (greg_t)escape;
  registers[REG_RSP] = (registers[REG_RSP] & -16) - 8; /* As a call leaves it. */
#elif defined(__aarch64__)
  context->uc_mcontext.pc = (uintptr_t)escape;
#elif defined(__riscv)
  context->uc_mcontext.__gregs[REG_PC] = (uintptr_t)escape;
#else
  escape();
#endif
}

static void interrupt(struct thread *thread, void *context) {
  thread->signalled = true;
  if (thread->in_kernel && !enter_kernel(thread))
    return_into_escape(context);
}

static void on_stop_signal(int signal, siginfo_t *info, void *context) {
  interrupt(&triton_riscv_this_thread, context);
}

static void run_displaced_handler(int signal, siginfo_t *info, void *context) {
  static atomic_bool running;
  if (atomic_exchange(&running, true)) { /* It displaced ours in its turn, and calls it back. */
    note_signal(signal);
    return;
  }
  if (displaced.sa_flags & SA_SIGINFO)
    displaced.sa_sigaction(signal, info, context);
  else
    displaced.sa_handler(signal);
  running = false;
}

static void on_ctrl_c(int signal, siginfo_t *info, void *context) {
  int saved_errno = errno;
  struct thread *thread = main_thread;
  bool is_main = thread && pthread_equal(pthread_self(), main_id);
  if (!is_main && launches_of_main) {
    pthread_kill(main_id, signal);
  } else {
    run_displaced_handler(signal, info, context);
    if (is_main)
      interrupt(thread, context);
    else if (thread)
      thread->signalled = true;
  }
  errno = saved_errno;
}

/* At each launch, as a program may set its handler at any time, and nothing tells us. */
static void displace_handler(const triton_riscv_interruption *interruption) {
  struct sigaction action;
  sigaction(SIGINT, NULL, &action);
  if (action.sa_sigaction == on_ctrl_c || action.sa_handler == SIG_DFL ||
      action.sa_handler == SIG_IGN)
    return;
  displaced = action;
  note_signal = interruption->note_signal;
  action.sa_sigaction = on_ctrl_c;
  /* The caller's handler needs the whole stack, and can itself be interrupted. */
  action.sa_flags = (action.sa_flags & SA_RESTART) | SA_SIGINFO | SA_NODEFER;
  sigaction(SIGINT, &action, NULL);
  main_thread->signalled = true; /* One may have come just before. */
}

static void sleep_while_working(struct watched_job *watched, long nanoseconds) {
  watched->caller_sleeps = true;
  int working = watched->working;
  if (working)
    syscall(SYS_futex, &watched->working, FUTEX_WAIT_PRIVATE, working,
            &(struct timespec){.tv_nsec = nanoseconds});
}

static void stop_helpers(struct watched_job *watched) {
  struct sigaction action = {.sa_sigaction = on_stop_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  struct sigaction before;
  sigaction(STOP_SIGNAL, &action, &before);
  while (watched->working) {
    for (int i = 0; i < watched->joined; i++) {
      pthread_t helper = watched->helpers[i];
      if (helper)
        pthread_kill(helper, STOP_SIGNAL);
    }
    sleep_while_working(watched, URGENT_NANOSECONDS);
  }
  sigaction(STOP_SIGNAL, &before, NULL);
}

/* The pool and OpenMP would wait for the helpers too, but not heed a signal meanwhile. */
static void wait_for_helpers(struct watched_job *watched) {
  struct thread *thread = main_thread;
  triton_riscv_spin_until(&watched->working, false);
  while (watched->working && !watched->abandoned) {
    if (thread->signalled) {
      thread->signalled = false;
      is_abandoned(watched, thread);
    } else {
      sleep_while_working(watched, PATIENT_NANOSECONDS);
    }
  }
  if (watched->abandoned)
    stop_helpers(watched);
}

static void help(struct watched_job *watched) {
  watched->working++;
  _Atomic pthread_t *place = &watched->helpers[watched->joined++];
  *place = pthread_self();
  triton_riscv_run_claims(watched);
  *place = 0;
  if (--watched->working == 0 && watched->caller_sleeps)
    syscall(SYS_futex, &watched->working, FUTEX_WAKE_PRIVATE, 1);
}

static void work(void *job) {
  if (&triton_riscv_this_thread != main_thread) {
    help(job);
    return;
  }
  triton_riscv_run_claims(job);
  wait_for_helpers(job);
}

triton_riscv_status triton_riscv_launch_interruptibly(const struct packed_launch *launch,
                                                      const triton_riscv_interruption *how) {
  if (!is_main_thread())
    return triton_riscv_launch_packed(launch);
  _Atomic pthread_t helpers[launch->threads];
  memset(helpers, 0, sizeof helpers);
  struct watched_job watched = {.job = {.function = launch->function,
                                        .arguments = launch->arguments,
                                        .grid = launch->grid,
                                        .work = work,
                                        .must_stop = must_stop},
                                .interruption = how,
                                .helpers = helpers};
  displace_handler(how);
  launches_of_main++;
  triton_riscv_status status = triton_riscv_run_job(&watched.job, launch->threads);
  launches_of_main--;
  return watched.abandoned ? TRITON_RISCV_INTERRUPTED : status;
}
