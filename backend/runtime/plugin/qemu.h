/* The part of QEMU's plugin interface used here. Its own header needs glib's, and fixes one version
 * of the interface; these declarations serve QEMU 7 to 10. */
#ifndef TRITON_RISCV_PLUGIN_QEMU_H
#define TRITON_RISCV_PLUGIN_QEMU_H

#include <stddef.h>
#include <stdint.h>

struct tb;
struct insn;
struct info {
  const char *target;
  int oldest_version, version;
};
typedef void exec_fn(unsigned vcpu, void *data);
typedef void memory_fn(unsigned vcpu, uint32_t access, uint64_t address, void *data);
typedef void syscall_fn(uint64_t id, unsigned vcpu, int64_t number, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
enum { READS_AND_WRITES = 3 };

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, exec_fn *, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct insn *, exec_fn *, int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct insn *, memory_fn *, int flags, int kinds, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, syscall_fn *);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id,
                                              void (*)(uint64_t, unsigned, int64_t, int64_t));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *data);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
size_t qemu_plugin_tb_n_insns(const struct tb *);
struct insn *qemu_plugin_tb_get_insn(const struct tb *, size_t index);
size_t qemu_plugin_insn_size(const struct insn *);
uint64_t qemu_plugin_insn_vaddr(const struct insn *);
void *qemu_plugin_insn_haddr(const struct insn *);
/* Up to version 2 this takes one argument and returns the bytes; later it copies them. */
void *qemu_plugin_insn_data(const struct insn *, void *buffer, size_t size);

#endif
