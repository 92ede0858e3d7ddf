#include "timing.h"

#include "../sites.h"
#include "pipeline.h"
#include "turns.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { READS_REGISTERS = 1, GUEST_CLOCK_GETTIME = 113 };

struct thread {
  struct pipeline pipeline;
  struct turn turn;
  uint64_t l1_misses, l2_misses;
  struct timespec *asked_time; /* Where the system call that it is in puts the time. */
  struct thread *next;
};

static struct thread *_Atomic threads;
static _Thread_local struct thread *self;
static bool charges_sites;
static double origin;
static uintptr_t guest_base;

static void take_turn(void) {
  static unsigned cores;
  bool is_new = !self;
  if (is_new) {
    if (!(self = calloc(1, sizeof *self)))
      abort();
    join_turns(&self->turn);
    self->next = atomic_exchange(&threads, self);
  }
  struct pipeline *p = &self->pipeline;
  double clock = await_turn(&self->turn, p->issue, is_new || self->turn.ends < 0);
  if (clock > p->issue)
    p->finished = later(p->finished, p->issue = clock);
  if (is_new)
    p->memory = new_memory(cores++);
}

static void on_instruction(unsigned vcpu, void *instruction) {
  if (!self || self->pipeline.issue >= self->turn.ends)
    take_turn();
  struct thread *t = self;
  struct delay delay = execute(&t->pipeline, instruction);
  if (charges_sites)
    charge_cycles(&delay);
  if (((const struct instruction *)instruction)->addressing) {
    struct misses misses = take_misses(t->pipeline.memory);
    t->l1_misses += misses.l1;
    t->l2_misses += misses.l2;
    if (charges_sites)
      charge_misses(misses);
  }
}

void watch_timing(struct tb *block, const uint32_t *words, bool by_site) {
  charges_sites = by_site;
  size_t length = qemu_plugin_tb_n_insns(block);
  struct instruction *decoded = calloc(length, sizeof *decoded);
  if (!decoded)
    abort();
  for (size_t n = 0; n < length; n++) {
    struct insn *insn = qemu_plugin_tb_get_insn(block, n);
    struct instruction *i = &decoded[n];
    guest_base = (uintptr_t)qemu_plugin_insn_haddr(insn) - qemu_plugin_insn_vaddr(insn);
    *i = decode(qemu_plugin_insn_vaddr(insn), words[n]);
    bool reads = i->addressing || (!i->is_vector && i->kind == S_CONFIGURE);
    qemu_plugin_register_vcpu_insn_exec_cb(insn, on_instruction, reads ? READS_REGISTERS : 0, i);
  }
}

void before_system_call(int64_t number, uint64_t first, uint64_t second) {
  if (!self)
    return;
  bool asks_time = number == GUEST_CLOCK_GETTIME && first == CLOCK_MONOTONIC;
  self->asked_time = asks_time ? (struct timespec *)(guest_base + second) : NULL;
  if (!asks_time)
    leave_turn(&self->turn, self->pipeline.finished);
}

void after_system_call(int64_t result) {
  if (!self || !self->asked_time || result)
    return;
  double seconds = self->pipeline.issue / (core.megahertz * 1e6);
  time_t whole = (time_t)seconds;
  *self->asked_time =
      (struct timespec){.tv_sec = whole, .tv_nsec = (long)((seconds - (double)whole) * 1e9)};
}

struct elapsed elapsed(void) {
  struct elapsed all = {0};
  double last = origin;
  for (struct thread *t = threads; t; t = t->next) {
    last = later(last, t->pipeline.finished);
    all.l1_misses += t->l1_misses;
    all.l2_misses += t->l2_misses;
  }
  all.cycles = last - origin;
  return all;
}

void reset_timing(void) {
  origin += elapsed().cycles;
  for (struct thread *t = threads; t; t = t->next)
    t->l1_misses = t->l2_misses = 0;
  forget_other_turns(self ? &self->turn : NULL);
}
