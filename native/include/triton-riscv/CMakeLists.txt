# Every folder with an Ops.td is a dialect, and every folder with a Passes.td a group of passes.
set(TABLEGEN_OUTPUT "")

file(GLOB dialects CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} Dialect/*/Ops.td)
foreach(LLVM_TARGET_DEFINITIONS ${dialects})
  get_filename_component(folder ${LLVM_TARGET_DEFINITIONS} DIRECTORY)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  mlir_tablegen(${folder}/Dialect.h.inc -gen-dialect-decls)
  mlir_tablegen(${folder}/Dialect.cpp.inc -gen-dialect-defs)
  mlir_tablegen(${folder}/Types.h.inc -gen-typedef-decls)
  mlir_tablegen(${folder}/Types.cpp.inc -gen-typedef-defs)
  mlir_tablegen(${folder}/Ops.h.inc -gen-op-decls)
  mlir_tablegen(${folder}/Ops.cpp.inc -gen-op-defs)
endforeach()

file(GLOB groups CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */Passes.td)
foreach(LLVM_TARGET_DEFINITIONS ${groups})
  get_filename_component(folder ${LLVM_TARGET_DEFINITIONS} DIRECTORY)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  mlir_tablegen(${folder}/Passes.h.inc -gen-pass-decls -name ${folder})
endforeach()

add_public_tablegen_target(TritonRiscvGenerated)
