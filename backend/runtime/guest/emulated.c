/* The program that the `qemu` target keeps alive: it loads kernels and launches them on request.
 *
 *     triton-riscv-guest CHANNEL MEMORY LIFELINE        (three file descriptors)
 *
 * The host copies its pages into the file MEMORY, and the guest maps them at the host's addresses:
 * the arguments' before a launch, any others when the kernel faults on them. The other end of the
 * protocol is triton_riscv/remote/qemu/emulator.py.
 *
 * The fault handler must use no vector instruction, as QEMU does not save that state. */
#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum request { LOAD, LAUNCH };
enum { MAX_REGIONS = 1 << 14 };

static int channel, memory;
static struct region mapped[MAX_REGIONS];
static size_t mapped_count;
static pthread_mutex_t fault_lock = PTHREAD_MUTEX_INITIALIZER;

static void receive(void *buffer, size_t capacity) {
  ssize_t length;
  while ((length = read(channel, buffer, capacity)) < 0 && errno == EINTR) {
  }
  if (length <= 0)
    _exit(0); /* The host has no more to ask. */
}

static void mirror(const struct region *region) {
  if (mapped_count == MAX_REGIONS) {
    reply(NOT_MAPPED, ENOMEM, region->address, NULL, 0);
    _exit(0);
  }
  map(region, memory);
  mapped[mapped_count++] = *region;
}

static void on_missing_page(int signal, siginfo_t *info, void *context) {
  int saved_errno = errno;
  pthread_mutex_lock(&fault_lock);
  reply_fault(info, context);
  struct region region;
  receive(&region, sizeof region);
  if (region.length) /* Otherwise another thread has just asked for the same page. */
    mirror(&region);
  pthread_mutex_unlock(&fault_lock);
  errno = saved_errno;
}

static void on_host_gone(int signal, siginfo_t *info, void *context) { _exit(0); }

/* The launch follows the regions. */
static void launch(uint64_t count, const struct region *regions) {
  for (size_t i = 0; i < count; i++)
    mirror(&regions[i]);
  triton_riscv_status status = triton_riscv_launch_packed((const void *)(regions + count));
  for (size_t i = 0; i < mapped_count; i++)
    munmap((void *)mapped[i].address, mapped[i].length);
  mapped_count = 0;
  reply_finished(status, 0);
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  channel = atoi(argv[1]);
  memory = atoi(argv[2]);
  open_channel(channel, on_missing_page);

  /* The pipe closes when the host dies, which ends even a kernel that never would. */
  int lifeline = atoi(argv[3]);
  handle(SIGIO, on_host_gone);
  fcntl(lifeline, F_SETOWN, getpid());
  fcntl(lifeline, F_SETFL, O_ASYNC);

  triton_riscv_own_all_memory(); /* Kernels work on copies. */
  triton_riscv_set_spinning(0);  /* Emulated instructions are slow, and some users count them. */
  reply(READY, triton_riscv_probe_extensions(), 0, NULL, 0);

  static uint64_t message[MESSAGE_BYTES / sizeof(uint64_t)];
  for (;;) {
    receive(message, sizeof message);
    const char *path = (const char *)&message[2]; /* The symbol follows it. */
    if (message[0] == LOAD)
      load(path, path + strlen(path) + 1, message[1]);
    else
      launch(message[1], (const struct region *)&message[2]);
  }
}
