"""Proves that two traces give the same results, by finding that they are the same formulas."""

import operator

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node, map_arg

aten = torch.ops.aten


def same_results(one: ExportedProgram, other: ExportedProgram) -> bool:
    """Of two exported programs with the same inputs. False means only that there is no proof."""
    numbers: dict[str, int] = {}
    return _number_results(one, numbers) == _number_results(other, numbers)


def _number_results(exported: ExportedProgram, numbers: dict[str, int]) -> list[int]:
    """Value numbering: nodes get one number if they do the same to operands that have one."""
    functional = exported.run_decompositions({})
    signature = functional.graph_signature
    constants = signature.inputs_to_lifted_tensor_constants
    numbered: dict[Node, int] = {}

    def formula(node: Node) -> str:
        if node.name in constants:
            constant = functional.constants[constants[node.name]]
            return repr((constant.dtype, constant.tolist()))
        if node.op == "get_attr":
            branch = operator.attrgetter(node.target)(functional.graph_module)
            return "".join(each.code for each in branch.modules() if isinstance(each, GraphModule))
        operands = map_arg((node.args, node.kwargs), lambda operand: f"%{numbered[operand]}")
        return f"{node.op} {node.target} {operands}"

    for node in functional.graph.nodes:
        if source := _copied(node):
            numbered[node] = numbered[source]
        else:
            numbered[node] = numbers.setdefault(formula(node), len(numbers))
    by_name = {node.name: number for node, number in numbered.items()}
    return [by_name[name] for name in signature.user_outputs]


def _copied(node: Node) -> Node | None:
    """The operand whose elements the node has, if any."""
    if node.target in (aten.clone.default, aten.alias.default, aten.detach.default):
        return node.args[0]
    if node.target is aten.copy.default and isinstance(source := node.args[1], Node):
        result, value = node.meta["val"], source.meta["val"]
        if (result.dtype, str(result.shape)) == (value.dtype, str(value.shape)):
            return source
    return None
