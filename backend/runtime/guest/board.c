/* The program that the `ssh` target keeps alive on a board. It speaks over its standard streams.
 *
 *     triton-riscv-board FOLDER        (where it may write a kernel's file for a moment)
 *
 * The host's bytes are kept in a sparse file, at offsets that equal their addresses on the host, so
 * they stay from launch to launch wherever they are mapped. A twin of that file holds what the host
 * has seen, which shows what a kernel changed. The other end is remote/boards/board.py. */
#include "../src/pool.h"
#include "channel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum request { LOAD, LAUNCH, STORE, FORGET };
enum { BLOCK = 4096, CHUNK = 1 << 18, HEARTBEAT_MILLISECONDS = 1000 };
static const off_t HOST_ADDRESSES = (off_t)1 << 57;

static int memory, twin;
static struct region *mapped;
static size_t mapped_count;
static atomic_bool launching;

static void require(bool holds, const char *what) {
  if (!holds) {
    perror(what);
    _exit(1);
  }
}

static void receive(void *buffer, size_t length) {
  if (fread(buffer, 1, length, stdin) != length)
    _exit(0); /* The host has no more to ask. */
}

static void write_at(int file, const char *bytes, size_t length, off_t offset) {
  for (ssize_t done; length; bytes += done, length -= done, offset += done)
    require((done = pwrite(file, bytes, length, offset)) > 0, "no room on the board");
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  reply_fault(info, context);
  _exit(0);
}

/* Ends even a kernel that never would once the host is gone, and shows the host that we are not. */
static void *watch_host(void *unused) {
  struct pollfd input = {STDIN_FILENO, POLLRDHUP, 0};
  while (poll(&input, 1, HEARTBEAT_MILLISECONDS) <= 0)
    if (launching)
      reply(ALIVE, 0, 0, NULL, 0);
  _exit(0);
}

static void describe_board(void) {
  static struct {
    int64_t hwprobe, vlen, cores, memory_bytes;
    char cpuinfo[MESSAGE_BYTES];
  } board;
  struct sysinfo system;
  require(!sysinfo(&system), "describing the board");
  board.hwprobe = triton_riscv_probe_extensions();
  board.vlen = triton_riscv_probe_vlen();
  board.cores = triton_riscv_usable_cores();
  board.memory_bytes = (int64_t)system.totalram * system.mem_unit;
  FILE *cpuinfo = fopen("/proc/cpuinfo", "r");
  size_t length = cpuinfo ? fread(board.cpuinfo, 1, sizeof board.cpuinfo, cpuinfo) : 0;
  if (cpuinfo)
    fclose(cpuinfo);
  reply(READY, 0, 0, &board, sizeof board - sizeof board.cpuinfo + length);
}

/* `text` is the symbol and then the library. The loader tells libraries apart by their paths. */
static void load_sent(const char *folder, uint64_t arena_bytes, const char *text, size_t length) {
  static unsigned count;
  char *path;
  require(asprintf(&path, "%s/kernel-%u-XXXXXX", folder, count++) > 0, folder);
  int file = mkstemp(path);
  require(file >= 0, path);
  size_t skipped = strlen(text) + 1;
  write_at(file, text + skipped, length - skipped, 0);
  close(file);
  load(path, text, arena_bytes);
  unlink(path);
  free(path);
}

/* Mappings stay for the next launch, so that one that is repeated is timed without page faults. */
static void remap(const struct region *regions, size_t count) {
  size_t bytes = count * sizeof *regions;
  if (count == mapped_count && (!count || !memcmp(regions, mapped, bytes)))
    return;
  for (size_t i = 0; i < mapped_count; i++)
    munmap((void *)mapped[i].address, mapped[i].length);
  require((mapped = realloc(mapped, bytes + 1)), "no room on the board");
  for (mapped_count = 0; mapped_count < count; mapped_count++) {
    mapped[mapped_count] = regions[mapped_count];
    map(&regions[mapped_count], memory);
  }
  triton_riscv_set_regions(mapped, mapped_count);
}

static void forget(void) {
  remap(NULL, 0);
  require(!ftruncate(memory, 0) && !ftruncate(memory, HOST_ADDRESSES) && !ftruncate(twin, 0) &&
              !ftruncate(twin, HOST_ADDRESSES),
          "cannot make room on the board");
}

static void send_changes(const char *after, size_t length, off_t offset) {
  static char before[CHUNK];
  require(pread(twin, before, length, offset) == (ssize_t)length, "reading the board's copy");
  for (size_t start = 0, end; start < length; start = end + BLOCK) {
    for (end = start; end < length && memcmp(before + end, after + end, BLOCK);)
      end += BLOCK;
    if (end > start) {
      write_at(twin, after + start, end - start, offset + start);
      reply(CHANGED, 0, offset + start, after + start, end - start);
    }
  }
}

/* The launch follows the regions. */
static void launch(uint64_t count, const struct region *regions) {
  remap(regions, count);
  uint64_t start = nanoseconds();
  triton_riscv_status status = triton_riscv_launch_packed((const void *)(regions + count));
  uint64_t elapsed = nanoseconds() - start;
  for (const struct region *region = regions; region < regions + count; region++)
    for (uint64_t done = 0; done < region->length; done += CHUNK)
      send_changes((const char *)region->address + done,
                   region->length - done < CHUNK ? region->length - done : CHUNK,
                   region->offset + done);
  reply_finished(status, elapsed);
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  open_channel(STDOUT_FILENO, on_fault);
  memory = memfd_create("triton-riscv", 0);
  twin = memfd_create("triton-riscv-twin", 0);
  require(memory >= 0 && twin >= 0, "memfd_create");
  forget();
  describe_board();
  triton_riscv_own_all_memory(); /* Kernels work on copies. */
  pthread_t watcher;
  require(!(errno = pthread_create(&watcher, NULL, watch_host, NULL)), "cannot start a thread");

  for (;;) {
    struct {
      uint64_t kind, value, length;
    } request;
    receive(&request, sizeof request);
    char *text = malloc(request.length + 1);
    require(text, "no room on the board");
    receive(text, request.length);
    if (request.kind == LOAD) {
      load_sent(argv[1], request.value, text, request.length);
    } else if (request.kind == LAUNCH) {
      launching = true;
      launch(request.value, (const struct region *)text);
      launching = false;
    } else if (request.kind == STORE) {
      write_at(memory, text, request.length, request.value);
      write_at(twin, text, request.length, request.value);
    } else {
      forget();
    }
    free(text);
  }
}
