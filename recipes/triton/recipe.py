"""Triton, the front end: it turns a Python kernel into TTIR."""

from triton_riscv_bootstrap import generic
from triton_riscv_bootstrap.steps import Steps

_CHECK = """
import triton
from triton._C.libtriton import ir
context = ir.context()
ir.load_dialects(context)
print(ir.builder(context).get_int32_ty())
"""


class Triton(generic.Wheels):
    shapes_code = True
    shadows = True  # a CUDA build of torch in the environment brings a Triton of its own

    def verify(self, steps: Steps) -> None:
        check = steps.write(steps.scratch / "check.py", _CHECK)
        interpreter = self.workspace.host.interpreter
        steps.expect("i32", interpreter, "-P", check, env=steps.python_environment())


class Prebuilt(Triton):
    pass


class System(Triton, generic.SystemPackage):
    pass
