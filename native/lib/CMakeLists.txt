file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(TritonRiscv STATIC ${sources})
add_dependencies(TritonRiscv TritonRiscvGenerated)
target_link_libraries(TritonRiscv PUBLIC MLIR LLVM)
target_precompile_headers(TritonRiscv PRIVATE Precompiled.h)
# Without a timestamp in the precompiled header, ccache can reuse what depends on it.
target_compile_options(TritonRiscv PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
set_property(SOURCE Registration.cpp
  PROPERTY COMPILE_DEFINITIONS TRITON_RISCV_VERSION="${PROJECT_VERSION}")
