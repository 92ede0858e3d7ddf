/* A QEMU plugin for RV64 that counts instructions and beats (cost.c), and models cycles (timing/).
 *
 *   qemu-riscv64 -plugin libtriton_riscv_count.so,out=FILE,vlen=256 ...
 *
 * out=FILE     At exit each process appends "INSTRUCTIONS BEATS GUESSED". GUESSED counts the vector
 *              instructions that were charged the worst case, as their vtype was unknown.
 * laps=FILE    The same, so far, at each write to standard output, which ends a program's phase.
 * sites=FILE   At exit each process appends the cost of each instruction (sites.h) ...
 * files=GLOB   ... in the files whose path matches, with all that it calls ...
 * calls=apart  ... or without.
 * caches=on    Each of those lines also has "L1_MISSES L2_MISSES" (misses.c). This is slower.
 * core.NAME=N  The figures of a core (timing/core.h). The misses are then those of its caches, and
 *              "CYCLES" follows them.
 */
#include "cost.h"
#include "misses.h"
#include "qemu.h"
#include "registers.h"
#include "sites.h"
#include "timing/core.h"
#include "timing/timing.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int qemu_plugin_version = 1;

/* QEMU 7 accepts at most version 1; QEMU 9, which added scoreboards, at least 2. */
__attribute__((constructor)) static void choose_version(void) {
  if (dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new"))
    qemu_plugin_version = 2;
}

/* Each guest thread is a host thread and owns one record. */
struct thread {
  uint64_t instructions, beats, guessed, l1_misses, l2_misses;
  struct vtype vtype;
  struct thread *next;
};

static struct thread *_Atomic threads;
static _Thread_local struct thread *self;
static const char *out_path, *laps_path, *sites_path, *pattern = "*";
static bool counts_misses, calls_apart;
static int api_version;

static struct thread *this_thread(void) {
  if (!self) {
    if (!(self = calloc(1, sizeof *self)))
      abort();
    self->vtype = UNKNOWN_VTYPE;
    self->next = atomic_exchange(&threads, self);
  }
  return self;
}

/* Every instruction costs one beat; on_vector adds the rest. */
static void on_block(unsigned vcpu, void *length) {
  struct thread *t = this_thread();
  t->instructions += (uintptr_t)length;
  t->beats += (uintptr_t)length;
}

static void on_vector(unsigned vcpu, void *word) {
  struct thread *t = this_thread();
  struct cost cost = execute_vector((uintptr_t)word, &t->vtype);
  t->beats += cost.beats - 1;
  t->guessed += cost.guessed;
}

static void count_access(uint64_t address) {
  struct misses misses = touch(address);
  if (!misses.l1)
    return;
  struct thread *t = this_thread();
  t->l1_misses += misses.l1;
  t->l2_misses += misses.l2;
  if (sites_path)
    charge_misses(misses);
}

/* QEMU reports each element of a vector access, so none is wider than 8 bytes. */
static void on_memory(unsigned vcpu, uint32_t access, uint64_t address, void *data) {
  count_access(address);
  unsigned room = LINE_BYTES - address % LINE_BYTES;
  if (room < 8 && room < 1u << qemu_plugin_mem_size_shift(access))
    count_access(address + room);
}

static uint32_t read_word(const struct insn *insn) {
  uint32_t word = 0;
  size_t size = qemu_plugin_insn_size(insn) < sizeof word ? 2 : sizeof word;
  void *bytes = qemu_plugin_insn_data(insn, &word, size);
  if (api_version < 3)
    memcpy(&word, bytes, size);
  return word;
}

static void on_translate(uint64_t id, struct tb *block) {
  size_t length = qemu_plugin_tb_n_insns(block);
  uint32_t words[length];
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, 0, (void *)length);
  for (size_t i = 0; i < length; i++) {
    struct insn *insn = qemu_plugin_tb_get_insn(block, i);
    words[i] = read_word(insn);
    if (is_vector(words[i]))
      qemu_plugin_register_vcpu_insn_exec_cb(insn, on_vector, 0, (void *)(uintptr_t)words[i]);
    if (counts_misses)
      qemu_plugin_register_vcpu_mem_cb(insn, on_memory, 0, READS_AND_WRITES, NULL);
  }
  if (sites_path)
    watch_sites(block, words, pattern, calls_apart);
  if (has_core())
    watch_timing(block, words, sites_path);
}

/* The parent reports what ran before the fork. */
static void on_fork_child(void) {
  for (struct thread *t = threads; t; t = t->next)
    t->instructions = t->beats = t->guessed = t->l1_misses = t->l2_misses = 0;
  reset_sites();
  reset_timing();
}

static void write_totals(FILE *out) {
  uint64_t instructions = 0, beats = 0, guessed = 0, l1_misses = 0, l2_misses = 0;
  for (struct thread *t = threads; t; t = t->next) {
    instructions += t->instructions;
    beats += t->beats;
    guessed += t->guessed;
    l1_misses += t->l1_misses;
    l2_misses += t->l2_misses;
  }
  fprintf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64, instructions, beats, guessed);
  if (has_core()) {
    struct elapsed all = elapsed();
    fprintf(out, " %" PRIu64 " %" PRIu64 " %" PRIu64, all.l1_misses, all.l2_misses, all.cycles);
  } else if (counts_misses) {
    fprintf(out, " %" PRIu64 " %" PRIu64, l1_misses, l2_misses);
  }
  fputc('\n', out);
}

static void write_all_sites(FILE *out) { write_sites(out, counts_misses, has_core()); }

static void append(const char *path, void (*write)(FILE *)) {
  FILE *out = fopen(path, "a");
  if (!out) {
    perror(path);
    return;
  }
  setlinebuf(out); /* Other processes append to the same file. */
  write(out);
  fclose(out);
}

static void on_syscall(uint64_t id, unsigned vcpu, int64_t number, uint64_t file, uint64_t a1,
                       uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,
                       uint64_t a7) {
  enum { WRITE = 64, WRITEV = 66, STANDARD_OUTPUT = 1 };
  if (laps_path && (number == WRITE || number == WRITEV) && file == STANDARD_OUTPUT)
    append(laps_path, write_totals);
  before_system_call(number, file, a1);
}

static void on_syscall_return(uint64_t id, unsigned vcpu, int64_t number, int64_t result) {
  after_system_call(result);
}

static void on_process_exit(uint64_t id, void *data) {
  if (out_path)
    append(out_path, write_totals);
  if (sites_path)
    append(sites_path, write_all_sites);
}

static bool take(const char *argument, const char *prefix, const char **value) {
  if (strncmp(argument, prefix, strlen(prefix)))
    return false;
  *value = strdup(argument + strlen(prefix));
  return true;
}

EXPORTED int qemu_plugin_install(uint64_t id, const struct info *info, int argc, char **argv) {
  const char *vlen = "256", *caches = "off", *calls = "";
  bool valid = true;
  for (int i = 0; i < argc; i++)
    valid &= take(argv[i], "out=", &out_path) || take(argv[i], "vlen=", &vlen) ||
             take(argv[i], "sites=", &sites_path) || take(argv[i], "files=", &pattern) ||
             take(argv[i], "laps=", &laps_path) || take(argv[i], "caches=", &caches) ||
             take(argv[i], "calls=", &calls) || take_core_figure(argv[i]);
  calls_apart = !strcmp(calls, "apart");
  counts_misses = !strcmp(caches, "on");
  valid &= counts_misses || !strcmp(caches, "off");
  int bits = atoi(vlen);
  if (!valid || !(out_path || laps_path || sites_path) || bits < 64 || bits & (bits - 1)) {
    fputs("count: expected out=FILE, laps=FILE or sites=FILE[,files=GLOB]; vlen=POWER_OF_TWO; and "
          "caches=on or off\n",
          stderr);
    return 1;
  }
  if (has_core()) {
    if (wrong_core_figure()) {
      fprintf(stderr, "count: core.%s is missing or out of range\n", wrong_core_figure());
      return 1;
    }
    if (!can_read_registers()) {
      fputs("count: modelling a core needs QEMU 9 or later\n", stderr);
      return 1;
    }
    counts_misses = false;
  }
  set_vlen(bits);
  api_version = info->version;
  pthread_atfork(NULL, NULL, on_fork_child);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
  if (laps_path || has_core())
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
  if (has_core())
    qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
  qemu_plugin_register_atexit_cb(id, on_process_exit, NULL);
  return 0;
}
