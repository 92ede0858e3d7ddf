"""The header of an export's library."""

from collections.abc import Sequence

from ..files import WEIGHTS
from ..plan.index import limits
from ..plan.records import Plan, PlannedFunction, Port

MARK = "/* A model exported by triton-riscv"


def opening_prototype(library: str) -> str:
    return f"triton_riscv_model *{library}_open(const char *weights)"


def call_prototype(library: str, function: PlannedFunction) -> str:
    return (
        f"int {library}_{function.name}(triton_riscv_model *model,\n"
        "    const triton_riscv_tensor *inputs, triton_riscv_tensor *outputs)"
    )


def _port_lines(function: PlannedFunction, array: str, ports: Sequence[Port]) -> list[str]:
    return [
        f"{array}[{index}]  {port.dtype} "
        f"[{', '.join(map(function.in_words, port.shape))}]"
        + (f"  {port.name}" if array == "inputs" else "")
        + (", which a call changes" if port.is_written else "")
        for index, port in enumerate(ports)
    ]


def _description(function: PlannedFunction) -> str:
    lines = _port_lines(function, "inputs", function.inputs)
    lines += _port_lines(function, "outputs", function.outputs)
    lines += limits(function)
    kinds = {
        tuple((port.dtype, len(port.shape)) for port in each.outputs)
        for each in [function, *function.variants]
    }
    if len(kinds) > 1:
        lines.append("with a size of 0 or 1, an output may have another rank or dtype")
    if function.numbers():
        lines.append("number0 and so on depend on the inputs' values")
    return "/* " + "\n * ".join(lines) + " */"


def _declaration(library: str, function: PlannedFunction) -> str:
    prefix = f"{library}_{function.name}".upper()
    counts = f"{prefix}_INPUTS = {len(function.inputs)}, {prefix}_OUTPUTS = {len(function.outputs)}"
    return f"{_description(function)}\nenum {{ {counts} }};\n{call_prototype(library, function)};\n"


def header(library: str, cpu: str, plan: Plan, common: str, more: str) -> str:
    """`common` is the text of the runtime's headers, and `more` the task's own declarations."""
    declarations = "\n".join(_declaration(library, function) for function in plan.functions)
    return f"""{MARK}, for {cpu}.
 *
 * Link with -l{library} -lm -pthread. A call returns 0, or else a failure that
 * triton_riscv_model_error describes. It fills in `outputs`, whose data are the model's own: read
 * them before its next call.
 */
{common}
#ifndef TRITON_RISCV_MODEL_{library}_H
#define TRITON_RISCV_MODEL_{library}_H

#ifdef __cplusplus
extern "C" {{
#endif

/* Takes the path of {WEIGHTS}, which it maps and checks. Returns NULL if it fails. */
{opening_prototype(library)};

{declarations}{more}
#ifdef __cplusplus
}}
#endif

#endif
"""
