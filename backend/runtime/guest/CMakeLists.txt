# The programs in which kernels run for a Python on another machine. Installs:
#   libexec/triton-riscv-guest   the process of the `qemu` target
#   libexec/triton-riscv-board   the process of the `ssh` target
add_executable(triton-riscv-guest emulated.c channel.c)
# At its fixed, low address it is clear of the host's heap, which the guest mirrors.
target_link_options(triton-riscv-guest PRIVATE -no-pie)

# This one must leave all low addresses to the host's tensors.
add_executable(triton-riscv-board board.c channel.c)
target_link_options(triton-riscv-board PRIVATE -pie)

foreach(guest triton-riscv-guest triton-riscv-board)
  target_link_libraries(${guest} PRIVATE runtime -pthread ${CMAKE_DL_LIBS} -Wl,-z,now)
  set_target_properties(${guest} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib"
                                            BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${guest} DESTINATION libexec)
endforeach()
