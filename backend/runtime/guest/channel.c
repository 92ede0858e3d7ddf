#include "channel.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

static int channel;
static pthread_mutex_t reply_lock = PTHREAD_MUTEX_INITIALIZER;

void reply(enum reply kind, uint64_t value, uint64_t address, const void *text, size_t length) {
  uint64_t header[] = {kind, value, address, length};
  struct iovec parts[] = {{header, sizeof header}, {(void *)text, length}};
  pthread_mutex_lock(&reply_lock);
  while (parts[0].iov_len + parts[1].iov_len) {
    ssize_t written = writev(channel, parts, 2);
    if (written < 0 && errno != EINTR)
      _exit(1);
    for (struct iovec *part = parts; written > 0; part++) {
      size_t done = (size_t)written < part->iov_len ? (size_t)written : part->iov_len;
      *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
      written -= done;
    }
  }
  pthread_mutex_unlock(&reply_lock);
}

static uint64_t program_counter(const void *context) {
  return ((const ucontext_t *)context)->uc_mcontext.__gregs[REG_PC];
}

void reply_fault(const siginfo_t *info, const void *context) {
  reply(FAULTED, program_counter(context), (uint64_t)info->si_addr, NULL, 0);
}

void reply_finished(triton_riscv_status status, uint64_t nanoseconds) {
  const char *cause = status ? triton_riscv_error() : NULL;
  reply(FINISHED, status, nanoseconds, cause, cause ? strlen(cause) : 0);
}

static void on_crash(int signal, siginfo_t *info, void *context) {
  reply(CRASHED, signal, program_counter(context), NULL, 0);
  _exit(0);
}

void handle(int signal, handler *on_signal) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  sigaction(signal, &action, NULL);
}

static void print_on_host(const char *line, size_t length) {
  for (size_t part; length; line += part, length -= part) {
    part = length < MESSAGE_BYTES / 2 ? length : MESSAGE_BYTES / 2;
    reply(PRINTED, 0, 0, line, part);
  }
}

void open_channel(int file, handler *on_fault) {
  channel = file;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  handle(SIGSEGV, on_fault);
  static const int crashes[] = {SIGILL, SIGBUS, SIGFPE, SIGTRAP, SIGABRT};
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
    handle(crashes[i], on_crash);
  triton_riscv_set_printer(print_on_host);
}

void load(const char *path, const char *symbol, uint64_t arena_bytes) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  triton_riscv_kernel *programs = library ? dlsym(library, symbol) : NULL;
  triton_riscv_function *function = programs ? malloc(sizeof *function) : NULL;
  if (!function) {
    const char *cause = programs ? strerror(errno) : dlerror();
    reply(NOT_LOADED, 0, 0, cause, strlen(cause));
    return;
  }
  *function = (triton_riscv_function){.programs = programs, .arena_bytes = arena_bytes};
  reply(LOADED, (uint64_t)function, (uint64_t)programs, NULL, 0);
}

void map(const struct region *region, int file) {
  void *wanted = (void *)region->address;
  errno = EEXIST; /* Where the flag is unknown, a mapping that cannot go there goes elsewhere. */
  if (mmap(wanted, region->length, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_FIXED_NOREPLACE | MAP_POPULATE, file, region->offset) != wanted) {
    reply(NOT_MAPPED, errno, region->address, NULL, 0);
    _exit(0);
  }
}
