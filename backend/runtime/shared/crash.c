/* A wild address in a kernel ends the Python process. This says where it was, and what to do. */
#include "../src/job.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct sigaction displaced;

static void explain(const struct job *job, const void *address) {
  Dl_info entry = {0};
  dladdr((void *)job->function->programs, &entry);
  const char *name = entry.dli_sname ? entry.dli_sname : "";
  const char *suffix = strrchr(name, '_'); /* Of NAME_programs. */
  dprintf(STDERR_FILENO,
          "error: kernel %.*s crashed: segmentation fault at address %#lx\n"
          "Run with TRITON_RISCV_CHECK=bounds to find the first access outside its tensors.\n",
          suffix ? (int)(suffix - name) : 0, name, (unsigned long)address);
}

/* The fault then happens again, for whoever handled it before. */
static void on_fault(int signal, siginfo_t *info, void *context) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Threads often crash together. */
  static bool is_explained;
  struct thread *thread = &triton_riscv_this_thread;
  pthread_mutex_lock(&lock);
  if (thread->in_kernel && !is_explained)
    explain(thread->job, info->si_addr), is_explained = true;
  pthread_mutex_unlock(&lock);
  sigaction(signal, &displaced, NULL);
  if (info->si_code <= 0) /* It was sent, and so will not come again by itself. */
    raise(signal);
}

static void displace_handler(void) {
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &action, &displaced);
}

void triton_riscv_explain_crashes(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, displace_handler);
}
