/* What a RISC-V machine's cores can do. */
#include "../src/launch.h"

#if defined(__riscv)
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Spelled out, because the headers of many boards are older than their kernels. */
enum { SYS_RISCV_HWPROBE = 258, KEY_IMA_EXT_0 = 4, HWCAP_V = 1 << ('V' - 'A') };

int64_t triton_riscv_probe_extensions(void) {
  struct {
    int64_t key, value;
  } pair = {KEY_IMA_EXT_0, 0};
  bool known = syscall(SYS_RISCV_HWPROBE, &pair, 1L, 0L, NULL, 0L) == 0;
  return known && pair.key == KEY_IMA_EXT_0 ? pair.value : -1;
}

static sigjmp_buf refused;

static void on_illegal_instruction(int signal) { siglongjmp(refused, 1); }

/* The draft 0.7.1 has no `ta` and `ma`, so asking for them sets `vill`, the sign bit of `vtype`. */
static int64_t try_vector_unit(void) {
  register int64_t bytes __asm__("t0");
  int64_t vtype;
  __asm__ volatile(".4byte 0x0c0072d7\n" /* vsetvli t0, zero, e8, m1, ta, ma */
                   "csrr %1, 0xc21"
                   : "=r"(bytes), "=r"(vtype));
  return vtype < 0 ? 0 : 8 * bytes;
}

int64_t triton_riscv_probe_vlen(void) {
  /* The kernel can deny a process the unit that the cores have, or name one and not turn it on. */
  if (!(getauxval(AT_HWCAP) & HWCAP_V))
    return 0;
  struct sigaction action = {.sa_handler = on_illegal_instruction}, before;
  sigaction(SIGILL, &action, &before);
  volatile int64_t bits = 0;
  if (!sigsetjmp(refused, 1))
    bits = try_vector_unit();
  sigaction(SIGILL, &before, NULL);
  return bits;
}
#else
int64_t triton_riscv_probe_extensions(void) { return -1; }
int64_t triton_riscv_probe_vlen(void) { return 0; }
#endif
