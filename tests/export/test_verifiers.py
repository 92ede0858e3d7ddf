"""The verifiers of the model IR and of the plan catch what a faulty pass would give them."""

import random
from dataclasses import replace

import numpy as np
import pytest
import sympy

from triton_riscv import CompileError
from triton_riscv.export.plan import planner
from triton_riscv.export.plan.liveness import LiveRange, live_ranges
from triton_riscv.export.plan.verifier import verify_plan
from triton_riscv.kernels.copying import copy_kernel
from triton_riscv.model_ir.ir import Buffer, DType, EntryPoint, Function, Launch, Segment, View
from triton_riscv.model_ir.printer import format_model

SIGNATURE = {"out": "*fp32", "x": "*fp32", "count": "i32", "BLOCK": "constexpr"}
AGAIN = sympy.Symbol("again", integer=True)


def tensor(kind="scratch", data=None):
    return View(Buffer(kind, DType("float32", 4), 4, data), (4,), (1,))


def copy(out, x):
    return Launch(copy_kernel, SIGNATURE, {"BLOCK": 4}, {"out": out, "x": x, "count": 4}, (1, 1, 1))


def model(function):
    return [EntryPoint("forward", ("x",), function)]


def looping():
    """`before` is last read early in the loop, and `late` is first written after that."""
    x, before, early, late = tensor("input"), tensor(), tensor(), tensor()
    launches = copy(before, x), copy(early, before), copy(late, early)
    segments = Segment(1, True), Segment(3, sympy.Ne(AGAIN, 0), AGAIN, late, back=1)
    return Function((x,), (late,), launches, {}, segments=segments)


def test_the_printer_shows_buffers_launches_and_loops():
    assert format_model(model(looping())).splitlines()[4:] == [
        "",
        "function forward(%input0[4]):",
        "  0: copy_kernel[1, 1, 1](out=%scratch1[4], x=%input0[4], count=4)",
        "segment 1, if True:",
        "  1: copy_kernel[1, 1, 1](out=%scratch2[4], x=%scratch1[4], count=4)",
        "  2: copy_kernel[1, 1, 1](out=%scratch0[4], x=%scratch2[4], count=4)",
        "segment 2, if Ne(again, 0): again = %scratch0[4] go to segment 1",
        "  return %scratch0[4]",
    ]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda f: {"outputs": (tensor("input"),)}, "an output is another function's input"),
        (
            lambda f: {"outputs": (replace(f.outputs[0], offset=1),)},
            "ends at element 5 of a buffer",
        ),
        (lambda f: {"outputs": (tensor("constant"),)}, "buffer that lacks its 16 bytes"),
        (
            lambda f: {"outputs": (replace(f.outputs[0], shape=(2, 2), strides=(1, 2)),)},
            "an output is not contiguous",
        ),
        (lambda f: {"inputs": f.inputs * 2 + (tensor("input"),)}, "it must have 1 inputs"),
        (lambda f: {"segments": f.segments[::-1]}, "its segments are out of order"),
        (lambda f: {"segments": f.segments[1:]}, "segment 1 goes back too far"),
        (lambda f: {"segments": (Segment(1, True, AGAIN),)}, "only one of a symbol and its source"),
        (lambda f: {"launches": (copy(tensor(), 7),) * 3}, r"gives x a value that is no \*fp32"),
        (lambda f: {"launches": (replace(f.launches[0], arguments={}),)}, "has the arguments"),
    ],
)
def test_a_faulty_model_is_refused(change, fault):
    function = looping()
    planner.make_plan(model(function))
    with pytest.raises(CompileError, match=fault):
        planner.make_plan(model(replace(function, **change(function))))


def test_liveness_that_forgets_a_loop_is_caught(monkeypatch):
    monkeypatch.setattr(planner, "live_ranges", lambda f: live_ranges(replace(f, segments=())))
    with pytest.raises(CompileError, match="launch 1 needs a buffer in slot 0, which another has"):
        planner.make_plan(model(looping()))


def test_two_operands_in_one_slot_are_caught(monkeypatch):
    def at_birth(function):
        return {each: LiveRange(first, first) for each, (first, _) in live_ranges(function).items()}

    monkeypatch.setattr(planner, "live_ranges", at_birth)
    with pytest.raises(CompileError, match="launch 1 has two buffers in slot 0"):
        planner.make_plan(model(looping()))


def test_weights_that_overlap_are_caught():
    weights = tuple(tensor("constant", np.zeros(16, np.uint8)) for _ in range(2))
    plan = planner.make_plan(model(Function((tensor("input"),), weights, (), {})))
    plan.kept[1] = replace(plan.kept[1], offset=plan.kept[0].offset + 8)
    with pytest.raises(CompileError, match="two buffers overlap at byte 72 of the weights"):
        verify_plan(plan)


def test_the_planner_satisfies_the_verifier_in_nested_loops():
    chance = random.Random(0)
    for _ in range(300):
        made, launches, segments, open_loops = [tensor("input")], [], [], []
        for _ in range(14):
            if chance.random() < 0.25:
                open_loops.append(len(segments))
                segments.append(Segment(len(launches), True))
            launches.append(copy(tensor(), chance.choice(made[-5:])))
            made.append(launches[-1].arguments["out"])
            while open_loops and chance.random() < 0.3:
                segments.append(Segment(len(launches), True, back=len(segments) - open_loops.pop()))
                segments.append(Segment(len(launches), True))
        function = Function((made[0],), (made[-1],), tuple(launches), {}, segments=tuple(segments))
        plan = planner.make_plan(model(function))
        assert sum(len(segment.slots) for segment in plan.functions[0].segments) < len(launches)
