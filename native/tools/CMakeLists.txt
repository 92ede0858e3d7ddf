add_executable(triton-riscv-opt triton-riscv-opt/Main.cpp)
target_link_libraries(triton-riscv-opt PRIVATE TritonRiscv)
install(TARGETS triton-riscv-opt)
