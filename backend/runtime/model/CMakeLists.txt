# For exported models. An export compiles these with the user's C compiler, so they are installed as
# sources, in src/model. They are built here only to have them checked.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(triton_riscv_model OBJECT ${sources})
target_compile_options(triton_riscv_model PRIVATE -O0)
install(DIRECTORY ./ DESTINATION src/model FILES_MATCHING PATTERN *.c PATTERN *.h)
