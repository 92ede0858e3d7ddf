"""The contents of NAME.index.json. docs/export.md explains them."""

from typing import TypedDict

VERSION = 1
SizeText = int | str
"""A number, or a formula in the shapes of a function's inputs."""


class PortEntry(TypedDict):
    name: str
    dtype: str
    shape: list[SizeText]
    address: str


class BufferEntry(TypedDict):
    name: str
    dtype: str
    bytes: SizeText
    slot: int


class LaunchEntry(TypedDict):
    kernel: str
    module: str
    grid: list[SizeText]
    arguments: dict[str, SizeText]


class SegmentEntry(TypedDict):
    when: str
    reads: str | None
    back: int
    conditions: list[str]
    launches: list[LaunchEntry]


class FunctionEntry(TypedDict):
    name: str
    variant_of: str | None
    inputs: list[PortEntry]
    outputs: list[PortEntry]
    limits: list[str]
    scratch_bytes: int
    buffers: list[BufferEntry]
    segments: list[SegmentEntry]


class TensorEntry(TypedDict):
    names: list[str]
    shape: list[int]
    format: str
    field: str
    dtype: str
    offset: int
    bytes: int


class Index(TypedDict):
    version: int
    weights_bytes: int
    state_bytes: int
    weights: list[TensorEntry]
    state: list[TensorEntry]
    functions: list[FunctionEntry]
