# The functions of CUDA's libdevice that libm lacks. Every kernel is linked with these and libm.
add_library(triton_riscv_device STATIC clock.c rounding.c special.c)
set_target_properties(triton_riscv_device PROPERTIES
  C_STANDARD 11
  C_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON)
target_compile_options(triton_riscv_device PRIVATE -Wall -ffp-contract=off -ffunction-sections)
install(TARGETS triton_riscv_device ARCHIVE DESTINATION lib)
