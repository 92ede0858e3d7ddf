/* The program that the `qemu` target keeps alive: it loads kernels and launches them on request.
 *
 *     triton-riscv-guest CHANNEL MEMORY LIFELINE        (three file descriptors)
 *
 * The host copies its pages into the file MEMORY, and the guest maps them at the host's addresses:
 * the arguments' before a launch, any others when the kernel faults on them. The other end of the
 * protocol is triton_riscv/remote/emulator.py.
 *
 * The fault handler must use no vector instruction, as QEMU does not save that state. */
#include "../src/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum request { LOAD, LAUNCH };
enum reply { READY, LOADED, NOT_LOADED, FINISHED, PRINTED, FAULTED, NOT_MAPPED, CRASHED };
enum { MESSAGE_BYTES = 1 << 16, MAX_REGIONS = 1 << 14 };

struct region {
  uint64_t address, length, offset;
};

static int channel, memory;
static struct region mapped[MAX_REGIONS];
static size_t mapped_count;
static pthread_mutex_t fault_lock = PTHREAD_MUTEX_INITIALIZER;

static void reply(enum reply kind, uint64_t value, uint64_t address, const char *text,
                  size_t length) {
  uint64_t header[] = {kind, value, address};
  struct iovec parts[] = {{header, sizeof header}, {(void *)text, length}};
  while (writev(channel, parts, 2) < 0)
    if (errno != EINTR)
      _exit(1);
}

static void receive(void *buffer, size_t capacity) {
  ssize_t length;
  while ((length = read(channel, buffer, capacity)) < 0 && errno == EINTR) {
  }
  if (length <= 0)
    _exit(0); /* The host has no more to ask. */
}

static void map(const struct region *region) {
  void *wanted = (void *)region->address;
  errno = mapped_count < MAX_REGIONS ? EEXIST : ENOMEM;
  if (mapped_count == MAX_REGIONS ||
      mmap(wanted, region->length, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_FIXED_NOREPLACE | MAP_POPULATE, memory, region->offset) != wanted) {
    reply(NOT_MAPPED, errno, region->address, NULL, 0);
    _exit(0);
  }
  mapped[mapped_count++] = *region;
}

static void on_missing_page(int signal, siginfo_t *info, void *context) {
  int saved_errno = errno;
  pthread_mutex_lock(&fault_lock);
  reply(FAULTED, ((ucontext_t *)context)->uc_mcontext.__gregs[REG_PC], (uint64_t)info->si_addr,
        NULL, 0);
  struct region region;
  receive(&region, sizeof region);
  if (region.length) /* Otherwise another thread has just asked for the same page. */
    map(&region);
  pthread_mutex_unlock(&fault_lock);
  errno = saved_errno;
}

static void on_crash(int signal, siginfo_t *info, void *context) {
  reply(CRASHED, signal, ((ucontext_t *)context)->uc_mcontext.__gregs[REG_PC], NULL, 0);
  _exit(0);
}

static void on_host_gone(int signal, siginfo_t *info, void *context) { _exit(0); }

static void handle(int signal, void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  sigaction(signal, &action, NULL);
}

static void print_on_host(const char *line, size_t length) {
  for (size_t part; length; line += part, length -= part) {
    part = length < MESSAGE_BYTES / 2 ? length : MESSAGE_BYTES / 2;
    reply(PRINTED, 0, 0, line, part);
  }
}

/* `names` is the library's path and then the symbol. */
static void load(uint64_t arena_bytes, const char *names) {
  void *library = dlopen(names, RTLD_NOW | RTLD_LOCAL);
  triton_riscv_kernel *programs = library ? dlsym(library, names + strlen(names) + 1) : NULL;
  triton_riscv_function *function = programs ? malloc(sizeof *function) : NULL;
  if (!function) {
    const char *cause = programs ? strerror(errno) : dlerror();
    reply(NOT_LOADED, 0, 0, cause, strlen(cause));
    return;
  }
  *function = (triton_riscv_function){.programs = programs, .arena_bytes = arena_bytes};
  reply(LOADED, (uint64_t)function, (uint64_t)programs, NULL, 0);
}

/* The launch follows the regions. */
static void launch(uint64_t count, const struct region *regions) {
  for (size_t i = 0; i < count; i++)
    map(&regions[i]);
  triton_riscv_status status = triton_riscv_launch_packed((const void *)(regions + count));
  for (size_t i = 0; i < mapped_count; i++)
    munmap((void *)mapped[i].address, mapped[i].length);
  mapped_count = 0;
  const char *cause = status ? triton_riscv_error() : NULL;
  reply(FINISHED, status, 0, cause, cause ? strlen(cause) : 0);
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  channel = atoi(argv[1]);
  memory = atoi(argv[2]);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  handle(SIGSEGV, on_missing_page);
  static const int crashes[] = {SIGILL, SIGBUS, SIGFPE, SIGTRAP, SIGABRT};
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
    handle(crashes[i], on_crash);

  /* The pipe closes when the host dies, which ends even a kernel that never would. */
  int lifeline = atoi(argv[3]);
  handle(SIGIO, on_host_gone);
  fcntl(lifeline, F_SETOWN, getpid());
  fcntl(lifeline, F_SETFL, O_ASYNC);

  triton_riscv_set_spinning(0); /* Emulated instructions are slow, and some users count them. */
  triton_riscv_set_printer(print_on_host);
  reply(READY, triton_riscv_probe_extensions(), 0, NULL, 0);

  static uint64_t message[MESSAGE_BYTES / sizeof(uint64_t)];
  for (;;) {
    receive(message, sizeof message);
    if (message[0] == LOAD)
      load(message[1], (const char *)&message[2]);
    else
      launch(message[1], (const struct region *)&message[2]);
  }
}
