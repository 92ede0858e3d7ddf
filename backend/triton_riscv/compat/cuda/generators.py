"""CUDA's random generators, on the CPU's.

Kernels read a CUDA generator's state as Philox's seed and offset, and write a later offset back.
torch's operators here draw from a Mersenne twister, so each state of that is given an offset, and
each offset a state. The twister thus holds everything, and whatever restores it, as
`torch.utils.checkpoint` does, restores the offset too.
"""

import hashlib
import struct
import zlib
from typing import Any

import torch

from .tensors import GPU, is_asked_by_a_library, names_cuda

_Real: Any = torch._C.Generator
_PHILOX = struct.Struct("<QQ")
_SEED_BYTES = 8  # at the start of a twister's state too

_offsets: dict[bytes, int] = {}
"""The offsets that were set, by a digest of the twister's state for each."""
_drawn: dict[tuple[int, int], torch.Tensor] = {}
"""By seed and offset, the states that were read after torch had drawn numbers."""


def _bytes_of(state: torch.Tensor) -> bytes:
    return bytes(state.tolist())


def _digest(state: torch.Tensor) -> bytes:
    return hashlib.sha256(_bytes_of(state)).digest()


def _twister_at(seed: int, offset: int) -> torch.Tensor:
    if (seed, offset) in _drawn:
        return _drawn[seed, offset]
    state = _Real().manual_seed(seed).get_state()
    if offset:
        other = _Real().manual_seed(zlib.crc32(_PHILOX.pack(seed, offset))).get_state()
        state[_SEED_BYTES:] = other[_SEED_BYTES:]
    _offsets[_digest(state)] = offset
    return state


class CudaGenerator(_Real):  # type: ignore[misc]
    @property
    def on_cpu(self) -> Any:
        """The generator that torch's operators draw from."""
        return self

    @property
    def device(self) -> torch.device:
        return torch.device("cpu") if is_asked_by_a_library() else GPU

    def manual_seed(self, seed: int) -> "CudaGenerator":
        _Real.manual_seed(self.on_cpu, seed)
        return self

    def seed(self) -> int:
        return int(_Real.seed(self.on_cpu))

    def initial_seed(self) -> int:
        return int(_Real.initial_seed(self.on_cpu))

    def get_offset(self) -> int:
        state, seed = _Real.get_state(self.on_cpu), self.initial_seed()
        digest = _digest(state)
        if digest in _offsets:
            return _offsets[digest]
        if torch.equal(state, _twister_at(seed, 0)):
            return 0
        offset = 4 * (1 + int.from_bytes(digest[:4]))
        _drawn[seed, offset] = state
        return offset

    def set_offset(self, offset: int) -> "CudaGenerator":
        return self._move_to(self.initial_seed(), offset)

    def get_state(self) -> torch.Tensor:
        packed = _PHILOX.pack(self.initial_seed(), self.get_offset())
        return torch.tensor(list(packed), dtype=torch.uint8, device="cpu")

    def set_state(self, state: torch.Tensor) -> "CudaGenerator":
        if state.dtype == torch.uint8 and state.numel() == _PHILOX.size:
            return self._move_to(*_PHILOX.unpack(_bytes_of(state)))
        _Real.set_state(self.on_cpu, state)
        return self

    def clone_state(self) -> "CudaGenerator":
        return CudaGenerator().set_state(_Real.get_state(self.on_cpu))

    def __reduce__(self) -> Any:
        return _restored, (_Real.get_state(self.on_cpu),)

    def _move_to(self, seed: int, offset: int) -> "CudaGenerator":
        if offset % 4:
            raise RuntimeError("offset must be a multiple of 4")
        if (seed, offset) != (self.initial_seed(), self.get_offset()):
            _Real.set_state(self.on_cpu, _twister_at(seed, offset))
        return self


def _restored(state: torch.Tensor) -> CudaGenerator:
    return CudaGenerator().set_state(state)


class _DefaultGenerator(CudaGenerator):
    on_cpu = torch.default_generator


class _AnyGenerator(type(_Real)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _Real)


def _create(cls: type, device: Any = "cpu") -> Any:
    return CudaGenerator() if names_cuda(device) or type(device) is int else _Real(device)


def install() -> None:
    torch.Generator = _AnyGenerator("Generator", (_Real,), {"__new__": _create})
    default = _DefaultGenerator()
    torch.cuda.default_generators = (default,)
    torch.cuda.manual_seed = torch.cuda.manual_seed_all = default.manual_seed
    torch.cuda.seed = torch.cuda.seed_all = default.seed
    torch.cuda.initial_seed = default.initial_seed
    torch.cuda.get_rng_state = lambda device=None: default.get_state()
    torch.cuda.get_rng_state_all = lambda: [default.get_state()]
    torch.cuda.set_rng_state = lambda new_state, device=None: default.set_state(new_state)
    torch.cuda.set_rng_state_all = lambda new_states: default.set_state(*new_states)
    torch.cuda._get_rng_state_offset = lambda device=None: default.get_offset()
    torch.cuda._set_rng_state_offset = lambda offset, device=None: default.set_offset(offset)
