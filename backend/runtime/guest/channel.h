/* What both guests do: answer the host, load kernels, and report prints and crashes.
 * The host's side of the replies is triton_riscv/remote/replies.py. */
#ifndef TRITON_RISCV_CHANNEL_H
#define TRITON_RISCV_CHANNEL_H

#include "../src/launch.h"

#include <signal.h>

enum reply {
  READY,
  LOADED,
  NOT_LOADED,
  FINISHED,
  PRINTED,
  FAULTED,
  NOT_MAPPED,
  CRASHED,
  CHANGED,
  ALIVE,
};
enum { MESSAGE_BYTES = 1 << 16 };

typedef void handler(int signal, siginfo_t *info, void *context);

/* From now on replies go to `file`, and with them what kernels print and how they crash. */
void open_channel(int file, handler *on_fault);

void reply(enum reply kind, uint64_t value, uint64_t address, const void *text, size_t length);
void reply_fault(const siginfo_t *info, const void *context);
void reply_finished(triton_riscv_status status, uint64_t nanoseconds);

void handle(int signal, handler *on_signal);
void load(const char *path, const char *symbol, uint64_t arena_bytes);

/* Ends the process if the address cannot be had. */
void map(const struct region *region, int file);

#endif
