#include "launch.h"

#include <sys/auxv.h>
#include <unistd.h>

int64_t triton_riscv_probe_extensions(void) {
#if defined(__riscv)
  /* Spelled out, because the headers of many boards are older than their kernels. */
  enum { SYS_RISCV_HWPROBE = 258, KEY_IMA_EXT_0 = 4, IMA_V = 1 << 2, HWCAP_V = 1 << ('V' - 'A') };
  struct {
    int64_t key, value;
  } pair = {KEY_IMA_EXT_0, 0};
  if (syscall(SYS_RISCV_HWPROBE, &pair, 1L, 0L, NULL, 0L) == 0 && pair.key == KEY_IMA_EXT_0) {
    /* The kernel can deny a process the vector unit that the cores have. */
    return getauxval(AT_HWCAP) & HWCAP_V ? pair.value : pair.value & ~(int64_t)IMA_V;
  }
#endif
  return -1;
}
