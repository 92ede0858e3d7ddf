import subprocess
from pathlib import Path

import pytest

from triton_riscv import RiscvToolchain, run_qemu
from triton_riscv.commands.compile import main
from triton_riscv.tools import installed_tools

KERNELS = """
import triton
import triton.language as tl

@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)

@triton.autotune([triton.Config({})], key=[])
@triton.jit
def widen(double, half, brain, NOTE: tl.constexpr = "*/ not code"):
    tl.store(double + 2 * tl.program_id(1), half)
    tl.store(double + 2 * tl.program_id(1) + 1, brain)

if __name__ == "__main__":
    raise SystemExit("this part must not run")
"""

PROGRAM = """
#include "kernels.h"
#include <stdio.h>

int main(void) {
  enum { N = 1003 };
  static float x[N + 1], y[N + 1], out[N + 1];
  int32_t a[3] = {1, 2, 3}, sum[3];
  double wide[4];
  for (int i = 0; i <= N; i++)
    x[i] = i, y[i] = 0.5f;
  triton_riscv_set_threads(2);
  if (add_launch(4, 1, 1, x, y, out, N) || add_i32_launch(1, 1, 1, a, a, sum) ||
      widen_launch(1, 2, 1, wide, 0.1f, 3.14f))
    return 1;
  for (int i = 0; i <= N; i++)
    if (out[i] != (i < N ? i + 0.5f : 0))
      return 2;
  printf("%d %.9g %.9g\\n", sum[2], wide[2], wide[3]);
  if (add_launch(-1, 1, 1, x, y, out, N))
    puts(triton_riscv_error());
}
"""
PRINTED = "6 0.0999755859 3.140625\nthe grid (-1, 1, 1) is negative or too large\n"
ADD = ["k.py:add", "--signature", "*kfp32, *kfp32, *fp32, i32", "--constant", "BLOCK=256"]
ALL = [
    *ADD,
    *("k.py:add", "-s", "x=*i32,y:*i32,out=*i32", "-D", "n=3,BLOCK=4", "--name", "add_i32"),
    *("k.py:widen", "-s", "*fp64:16 fp16 bf16"),
]


@pytest.fixture(autouse=True)
def sources(pinned_tools):
    Path("k.py").write_text(KERNELS)
    Path("main.c").write_text(PROGRAM)


def check_at_two_vector_lengths(program, monkeypatch):
    for vlen in ("128", "512"):
        monkeypatch.setenv("TRITON_RISCV_VLEN", vlen)
        assert run_qemu(program).stdout == PRINTED


def test_c_program_links_the_static_library(monkeypatch):
    assert main([*ALL, "--mcpu", "spacemit-x60", "-o", "libkernels.a"]) == 0
    cc = [*RiscvToolchain().c_compiler(), "-Wall", "-Wextra", "-Werror", "-pedantic", "main.c"]
    subprocess.run([*cc, "-static", "-L.", "-lkernels", "-lm", "-o", "program"], check=True)
    subprocess.run([cc[0], "-xc++", "-ffreestanding", "-fsyntax-only", "kernels.h"], check=True)
    check_at_two_vector_lengths("program", monkeypatch)


def test_cmake_project_links_the_shared_library(monkeypatch):
    assert main(["--march", "rv64gcv", "-o", "the lib/libkernels.so", *ALL]) == 0
    Path("CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(user C)
        find_package(kernels REQUIRED)
        add_executable(program main.c)
        target_link_libraries(program kernels::kernels)
    """)
    programs = installed_tools().path("llvm_bin")
    cc, *flags = RiscvToolchain().c_compiler()
    defines = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_C_COMPILER": cc,
        "CMAKE_C_FLAGS": " ".join(f'"{flag}"' for flag in flags),
        "CMAKE_MAKE_PROGRAM": programs / "ninja",
        "kernels_DIR": Path("the lib").absolute(),
    }
    configure = ["-S.", "-Bbuild", "-GNinja", *(f"-D{k}={v}" for k, v in defines.items())]
    subprocess.run([programs / "cmake", *configure], check=True)
    subprocess.run([programs / "cmake", "--build", "build"], check=True)
    check_at_two_vector_lengths("build/program", monkeypatch)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["k.py"], "the kernel name is missing after k.py: (its kernels: add, widen)"),
        (["k.py:sub"], "k.py has no kernel sub"),
        (["k.py:tl"], "tl is not a @triton.jit function"),
        (["absent.py:add"], "absent.py is not a file"),
        (["main.c:add"], "cannot load"),
        (["k.py:add", "-s", "*fp32,*fp32,*fp32", "-DBLOCK=4"], "missing argument n of add"),
        (["k.py:add", "-s", "*fp32,*fp32,*fp32,i32"], "missing constant BLOCK"),
        (["k.py:add", "-s", "*fp32,*fp33,*fp32,i32,64"], "the type of y is '*fp33'"),
        (["k.py:add", "-s", "i32," * 6], "the signature has 6 entries"),
        ([*ADD, "-D", "BLOK=4"], "--constant names BLOK"),
        ([*ADD, "-D", "BLOCK=1O24"], "the constant BLOCK is '1O24'"),
        ([*ADD, *ADD], "two kernels are called add"),
        ([*ADD, "--march", "rv64gcv_zfoo"], "unknown ISA string 'rv64gcv_zfoo'"),
        ([*ADD, "--mcpu", "pentium"], "CPU 'pentium'"),
        ([*ADD, "--shared", "-o", "libadd.a"], "does not suit --shared"),
        ([*ADD, "--header", "main.c"], "main.c exists and was not made by this command"),
    ],
)
def test_bad_input_is_named_before_anything_is_compiled(
    arguments, message, nothing_compiles, capsys
):
    assert main(arguments) == 1
    assert message in capsys.readouterr().err
    assert Path("main.c").read_text() == PROGRAM


@pytest.mark.parametrize("name", ["libadd.a", "libadd.so"])
def test_only_its_own_library_is_replaced_and_never_through_a_link(name, capsys):
    for _ in range(2):
        assert main([*ADD, "-o", f"first/{name}"]) == 0
    before = Path("first", name).read_bytes()
    Path("second").mkdir()
    Path("second", name).symlink_to(f"../first/{name}")
    assert main([*ADD, "--name", "other", "-o", f"second/{name}"]) == 1
    assert f"second/{name} is a symbolic link" in capsys.readouterr().err
    assert Path("first", name).read_bytes() == before

    Path("first", name).write_bytes(users := before[:8] + b"the user's own code")
    assert main([*ADD, "-o", f"first/{name}"]) == 1
    assert "was not made by this command" in capsys.readouterr().err
    assert Path("first", name).read_bytes() == users
