"""Describes a plan in plain data."""

from ...model_ir.ir import Origin
from ...model_ir.sizes import Size, is_fixed
from .records import (
    Address,
    Float,
    Plan,
    PlannedArgument,
    PlannedFunction,
    PlannedLaunch,
    PlannedSegment,
    Port,
)
from .schema import (
    VERSION,
    BufferEntry,
    FunctionEntry,
    Index,
    LaunchEntry,
    PortEntry,
    SegmentEntry,
    SizeText,
    TensorEntry,
)


def describe(plan: Plan) -> Index:
    return Index(
        version=VERSION,
        weights_bytes=plan.weights.size,
        state_bytes=plan.state_bytes,
        weights=[_tensor(start) for start in plan.kept if start.area == "weights"],
        state=[_tensor(start) for start in plan.kept if start.area == "state"],
        functions=[
            _Describer(plan, each).function(None if each is general else general.name)
            for general in plan.functions
            for each in (general, *general.variants)
        ],
    )


def limits(function: PlannedFunction) -> list[str]:
    """The sizes that each dynamic axis may have."""
    return [
        f"{function.inputs[each.input].name}.shape[{each.axis}] is {each.smallest} "
        + (f"to {each.most}" if each.most else "or more")
        for each in function.dimensions
    ]


def _tensor(start: Address) -> TensorEntry:
    buffer = start.buffer
    origin = buffer.origin or Origin((), (int(buffer.elements),))
    return TensorEntry(
        names=list(origin.names),
        shape=list(origin.shape),
        format=origin.format,
        field=origin.field,
        dtype=buffer.dtype.name,
        offset=int(start.offset),
        bytes=int(buffer.size_in_bytes),
    )


class _Describer:
    def __init__(self, plan: Plan, function: PlannedFunction) -> None:
        self._plan, self._function = plan, function
        self._slots = [slot for segment in function.segments for slot in segment.slots]
        buffers = [buffer for slot in self._slots for buffer in slot]
        self._names = {buffer: f"buffer{index}" for index, buffer in enumerate(buffers)}

    def function(self, variant_of: str | None) -> FunctionEntry:
        function = self._function
        return FunctionEntry(
            name=function.name,
            variant_of=variant_of,
            inputs=[self._port(port) for port in function.inputs],
            outputs=[self._port(port) for port in function.outputs],
            limits=limits(function),
            scratch_bytes=function.scratch_bytes(),
            buffers=[
                BufferEntry(
                    name=self._names[buffer],
                    dtype=buffer.dtype.name,
                    bytes=self._size(buffer.size_in_bytes),
                    slot=index,
                )
                for index, slot in enumerate(self._slots)
                for buffer in slot
            ],
            segments=[self._segment(segment) for segment in function.segments],
        )

    def _port(self, port: Port) -> PortEntry:
        shape = [self._size(size) for size in port.shape]
        return PortEntry(
            name=port.name, dtype=port.dtype, shape=shape, address=self._address(port.address)
        )

    def _segment(self, segment: PlannedSegment) -> SegmentEntry:
        in_words, source = self._function.in_words, segment.source
        return SegmentEntry(
            when=in_words(segment.when),
            reads=f"{in_words(segment.symbol)} from {self._address(source.address)}"
            if source
            else None,
            back=segment.back,
            conditions=[in_words(condition) for condition in segment.conditions],
            launches=[self._launch(launch) for launch in segment.launches],
        )

    def _launch(self, launch: PlannedLaunch) -> LaunchEntry:
        kernel = self._plan.kernels[launch.kernel]
        return LaunchEntry(
            kernel=kernel.function.__name__,
            module=launch.module,
            grid=[self._size(size) for size in launch.grid],
            arguments=dict(zip(kernel.types, map(self._argument, launch.arguments), strict=True)),
        )

    def _argument(self, argument: PlannedArgument) -> SizeText:
        if isinstance(argument, Address):
            return self._address(argument)
        if isinstance(argument, Float):
            return self._function.in_words(argument.value)
        return self._size(argument)

    def _address(self, address: Address) -> str:
        start: str = address.area
        if address.area == "input":
            start = self._function.inputs[address.index].name
        elif address.area == "slot":
            start = self._names[address.buffer]
        return start if address.offset == 0 else f"{start}+{self._size(address.offset)}"

    def _size(self, size: Size) -> SizeText:
        return int(size) if is_fixed(size) else self._function.in_words(size)
