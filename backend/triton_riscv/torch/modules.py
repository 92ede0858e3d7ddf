"""Traces and lowers a user's module, with its state and for every size that it allows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ..errors import CompileError
from . import inductor
from .exporting import Lowering
from .launches import tracing_launches
from .program import Program
from .small_sizes import Dims, small_examples, widened, with_variants
from .state import Arguments, NewStateError, State, Trace


def lower_module(
    module: torch.nn.Module, arguments: Arguments, dynamic_shapes: Any, weights: str
) -> tuple[Program, list[str]]:
    """Returns the program, and the names of its inputs."""
    dynamic_shapes, dims = inductor.dynamic_dims(module, arguments, dynamic_shapes)
    arguments = widened(arguments, dims)
    with torch.no_grad(), tracing_launches(), inductor.tracing_for_export():
        state, traces = State(module), None
        while traces is None:
            try:
                traces = _trace_all(state, arguments, dynamic_shapes, dims)
            except NewStateError as found:
                state = State(module, found.rebound, found.written)
        for trace in traces:
            state.check(trace)
    state.drop_unread(traces)
    lowering = Lowering(weights)
    general, *variants = lowering.together(lambda: _lower_all(lowering, traces))
    return with_variants(general, variants), _input_names(traces[0].exported)


def _trace_all(state: State, arguments: Arguments, dynamic_shapes: Any, dims: Dims) -> list[Trace]:
    """The general trace, and then one for each choice of small sizes that the module takes."""
    general = state.trace(arguments, dynamic_shapes)
    traces = [general]
    for example in small_examples(general.exported, arguments, dims):
        try:
            trace = state.trace(example.arguments, example.dynamic_shapes)
        except (CompileError, NewStateError):
            raise
        except Exception:  # such as the maximum of nothing; the program refuses these sizes too
            continue
        if _result_count(trace) == _result_count(general):
            traces.append(trace)
    return traces


def _result_count(trace: Trace) -> int:
    return sum(
        result is not None for result in tree_leaves(trace.exported.graph.output_node().args)
    )


def _lower_all(lowering: Lowering, traces: Sequence[Trace]) -> list[Program]:
    def lower(trace: Trace) -> Program:
        program = lowering.program(trace.exported)
        relations = inductor.simplified(trace.exported, trace.relations)
        return replace(program, conditions=tuple(dict.fromkeys([*program.conditions, *relations])))

    programs = [lower(traces[0])]
    for trace in traces[1:]:
        # Tracing passes some operations on empty tensors that eager torch and Inductor refuse.
        try:
            programs.append(lower(trace))
        except Exception as error:
            if not inductor.refuses_an_operation(error):
                raise
    return programs


def _input_names(exported: Any) -> list[str]:
    given = exported.graph_signature.user_inputs
    inputs = exported.graph.find_nodes(op="placeholder")
    return [
        node.name for node in inputs if node.name in given and torch.is_tensor(node.meta["val"])
    ]
