"""A library's kernel under `triton.autotune` and `triton.heuristics`.

A heuristic may ask about arguments that only the C caller knows. It is then run on stand-ins that
record each question in C, once for each way to answer them, and each way becomes a variant.
"""

import sys
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

from triton.runtime.autotuner import Heuristics

from ..compat.hooks import refuse_pre_hook
from ..compat.tuning import wrappers_of
from ..errors import InputError
from .decorators import agreeing, evaluate
from .signature import Variant

MAX_VARIANTS = 16


class _Path:
    """The answers to give, and the questions that were asked."""

    def __init__(self, answers: list[bool]) -> None:
        self._planned = answers
        self.taken: dict[str, bool] = {}

    def decide(self, question: str) -> bool:
        if question not in self.taken:
            if (count := len(self.taken)) >= MAX_VARIANTS:
                raise TypeError("it asks too many questions")
            self.taken[question] = self._planned[count] if count < len(self._planned) else True
        return self.taken[question]


def _refuse(self: Any, *_: object) -> Any:
    raise TypeError("that is known only at run time")


class _Unknown:
    """A pointer, of which a heuristic may only ask whether it is None."""

    __eq__ = __ne__ = __bool__ = __getattr__ = __hash__ = _refuse


def _in_c(value: Any, *, integer: bool) -> str:
    if isinstance(value, _Number) and (value.is_integer or not integer):
        return value.text
    if type(value) in (int, bool) or (type(value) is float and not integer and value - value == 0):
        return f"({value + 0!r})"
    raise TypeError(f"C cannot do that with a {type(value).__name__}")


def _arithmetic(form: str, *, swapped: bool = False) -> Callable[..., "_Number"]:
    def apply(self: "_Number", other: Any) -> "_Number":
        operands = [_in_c(value, integer=True) for value in (self, other)]
        return _Number(form.format(*(operands[::-1] if swapped else operands)), self.path)

    return apply


def _comparison(symbol: str) -> Callable[..., Any]:
    def compare(self: "_Number", other: Any) -> bool:
        return self.path.decide(f"{self.text} {symbol} {_in_c(other, integer=False)}")

    return compare


_MODULO = "(({0} % {1} + {1}) % {1})"  # Python's has the divisor's sign
_QUOTIENT = f"(({{0}} - {_MODULO}) / {{1}})"


class _Number:
    def __init__(self, text: str, path: _Path, *, is_integer: bool = True) -> None:
        self.text, self.path, self.is_integer = text, path, is_integer

    def __bool__(self) -> bool:
        return bool(self != 0)

    __add__ = __radd__ = _arithmetic("({0} + {1})")
    __mul__ = __rmul__ = _arithmetic("({0} * {1})")
    __and__ = __rand__ = _arithmetic("({0} & {1})")
    __sub__, __rsub__ = _arithmetic("({0} - {1})"), _arithmetic("({0} - {1})", swapped=True)
    __mod__, __rmod__ = _arithmetic(_MODULO), _arithmetic(_MODULO, swapped=True)
    __floordiv__, __rfloordiv__ = _arithmetic(_QUOTIENT), _arithmetic(_QUOTIENT, swapped=True)
    __eq__, __ne__ = _comparison("=="), _comparison("!=")
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")


def tuned_constants(kernel: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Of the configuration that the file's last launch chose or, without one, of the first."""
    constants: dict[str, Any] = {}
    for tuner in wrappers_of(kernel):
        if isinstance(tuner, Heuristics):
            continue
        candidates, best = agreeing(tuner, given), getattr(tuner, "best_config", None)
        config = best if best is not None and best in candidates else candidates[0]
        refuse_pre_hook(tuner, config, "a library")
        open_names = config.kwargs.keys() - given.keys()
        if config is not best and len(candidates) > 1 and open_names:
            chosen = ", ".join(f"{name}={config.kwargs[name]}" for name in sorted(open_names))
            print(
                f"note: its file does not launch {tuner.base_fn.__name__}, so it is not tuned, "
                f"and takes the first configuration: {chosen}",
                file=sys.stderr,
            )
        constants |= {name: v for name, v in config.all_kwargs().items() if name not in given}
    return constants


def heuristics_of(kernel: Any, given: Container[str]) -> dict[str, Any]:
    wrappers = (wrapper for wrapper in wrappers_of(kernel) if isinstance(wrapper, Heuristics))
    return {n: h for wrapper in wrappers for n, h in wrapper.values.items() if n not in given}


def _stand_in(name: str, kind: Any, path: _Path) -> Any:
    element = kind.element
    if kind.is_pointer or element.name in ("u64", "fp16", "bf16"):
        return _Unknown()
    if element.is_float:
        return _Number(f"{name}_", path, is_integer=False)
    return _Number(f"(int64_t){name}_", path)


def _follow(
    path: _Path, heuristics: Mapping[str, Any], types: Mapping[str, Any], known: Mapping[str, Any]
) -> Variant:
    values = {name: _stand_in(name, kind, path) for name, kind in types.items()} | dict(known)
    for name, heuristic in heuristics.items():
        try:
            values[name] = evaluate(name, heuristic, values)
            if isinstance(values[name], _Number | _Unknown):
                _refuse(None)
        except (TypeError, AttributeError):
            raise InputError(
                f"the heuristic for {name} needs more of the run-time arguments than tests of "
                f"their values; give it as --constant {name}=VALUE, or make those constants"
            ) from None
    conditions = tuple(text if holds else f"!({text})" for text, holds in path.taken.items())
    return Variant(conditions, {name: values[name] for name in heuristics})


def variants_of(
    heuristics: Mapping[str, Any], types: Mapping[str, Any], known: Mapping[str, Any]
) -> Iterator[Variant]:
    """Exactly one of them applies to any arguments."""
    answers: list[bool] = []
    for _ in range(MAX_VARIANTS):
        path = _Path(answers)
        yield _follow(path, heuristics, types, known)
        answers = list(path.taken.values())
        while answers and not answers[-1]:
            answers.pop()
        if not answers:
            return
        answers[-1] = False
    raise InputError(
        f"the heuristics for {', '.join(heuristics)} make more than {MAX_VARIANTS} variants of the "
        "kernel; give some of them with --constant"
    )
