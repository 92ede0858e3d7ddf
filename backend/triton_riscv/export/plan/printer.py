"""A plan's index as text, for `triton-riscv inspect` and for dumps."""

from collections.abc import Iterable, Iterator, Sequence

from .schema import FunctionEntry, Index, SegmentEntry, TensorEntry


def format_index(index: Index) -> str:
    lines = [f"weights: {index['weights_bytes']:,} bytes", *_tensors(index["weights"])]
    lines += ["", f"state: {index['state_bytes']:,} bytes", *_tensors(index["state"])]
    for function in index["functions"]:
        lines += ["", *_function(function)]
    return "\n".join(lines) + "\n"


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _table(heading: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if not rows:
        return
    cells = [heading, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _tensors(tensors: Sequence[TensorEntry]) -> Iterator[str]:
    rows = [
        (
            each["offset"],
            each["bytes"],
            each["dtype"],
            each["format"],
            each["field"],
            each["shape"],
            _listed(each["names"]),
        )
        for each in tensors
    ]
    return _table(("offset", "bytes", "dtype", "format", "field", "shape", "name"), rows)


def _function(function: FunctionEntry) -> Iterator[str]:
    variant = f", for small sizes of {function['variant_of']}" if function["variant_of"] else ""
    yield f"function {function['name']}{variant}: {function['scratch_bytes']:,} bytes of scratch"
    for port in function["inputs"]:
        yield f"  input {port['name']}: {port['dtype']} [{_listed(port['shape'])}]"
    for port in function["outputs"]:
        yield f"  {port['name']}: {port['dtype']} [{_listed(port['shape'])}] in {port['address']}"
    yield from (f"  {limit}" for limit in function["limits"])
    rows = [
        (each["name"], each["slot"], each["dtype"], each["bytes"]) for each in function["buffers"]
    ]
    yield from _table(("buffer", "slot", "dtype", "bytes"), rows)
    first_launch = 0
    for number, segment in enumerate(function["segments"]):
        yield from _segment(segment, number, first_launch)
        first_launch += len(segment["launches"])


def _segment(segment: SegmentEntry, number: int, first_launch: int) -> Iterator[str]:
    if number:
        yield f"  segment {number}, if {segment['when']}:"
    if segment["reads"]:
        yield f"  read {segment['reads']}"
    yield from (f"  require {condition}" for condition in segment["conditions"])
    for index, launch in enumerate(segment["launches"], first_launch):
        arguments = _listed(f"{name}={value}" for name, value in launch["arguments"].items())
        module = f"  # {launch['module']}" if launch["module"] else ""
        call = f"{launch['kernel']}[{_listed(launch['grid'])}]({arguments})"
        yield f"  launch {index}: {call}{module}"
    if segment["back"]:
        yield f"  go to segment {number - segment['back']}"
