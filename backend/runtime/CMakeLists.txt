# Configured once for the host and once for riscv64. Installs:
#   lib/libtriton_riscv_runtime.so   for Python and the guest; kernels link against it
#   lib/libtriton_riscv_runtime.a    for standalone programs and libraries
#   lib/libtriton_riscv_python.so    native launches from Python
#   lib/libtriton_riscv_device.a     functions that kernels call, linked into each
#   lib/libtriton_riscv_builtins.a   the C compiler's support routines, so a link needs lld alone
#   lib/libtriton_riscv_count.so     the QEMU plugin that counts instructions
cmake_minimum_required(VERSION 3.20)
project(triton_riscv_runtime C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wno-unused-parameter)
add_compile_definitions(_GNU_SOURCE)
include_directories(include)

add_library(core OBJECT src/bounds.c src/cells.c src/cores.c src/launch.c src/matrix.c
                        src/placement.c src/pool.c src/print.c src/tuning.c src/turns.c)

add_library(runtime_static STATIC $<TARGET_OBJECTS:core>)
add_library(runtime SHARED $<TARGET_OBJECTS:core> shared/addresses.c shared/crash.c shared/interrupt.c
                           shared/mirror.c shared/openmp.c shared/privacy.c shared/probe.c)
set_target_properties(runtime runtime_static PROPERTIES OUTPUT_NAME triton_riscv_runtime)
# Kernels find libm through this library, so they depend on no particular version of it.
target_link_libraries(runtime PRIVATE -pthread ${CMAKE_DL_LIBS} -Wl,--no-as-needed m)
target_link_options(runtime PRIVATE -Wl,-z,now -Wl,-z,nodelete -Wl,-Bsymbolic-functions)

add_library(triton_riscv_python SHARED shared/python_launch.c)
target_link_libraries(triton_riscv_python PRIVATE runtime)
set_target_properties(triton_riscv_python PROPERTIES SKIP_BUILD_RPATH ON)

install(TARGETS runtime runtime_static triton_riscv_python DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)

add_subdirectory(plugin)

separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
if(CMAKE_C_COMPILER_TARGET)
  list(APPEND flags --target=${CMAKE_C_COMPILER_TARGET})
endif()
if(CMAKE_SYSROOT)
  list(APPEND flags --sysroot=${CMAKE_SYSROOT})
endif()
execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} -print-libgcc-file-name
                OUTPUT_VARIABLE builtins OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
file(REAL_PATH "${builtins}" builtins)
install(FILES "${builtins}" DESTINATION lib RENAME libtriton_riscv_builtins.a)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
  add_subdirectory(guest)
endif()

add_subdirectory(device)
add_subdirectory(standalone)

# An export compiles these folders with the user's C compiler, and with libraries that only exports
# need. So they are installed as sources.
install(DIRECTORY libraries model text llm embedding image speech programs DESTINATION src/export)
