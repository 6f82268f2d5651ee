"""Samples for a model that comes with none."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from utcodegen.errors import InputError, ModelError
from utcodegen.ir import Array, Graph, Node, RunError, TensorType
from utcodegen.ops.control import ControlFlow
from utcodegen.reference import run_graph
from utcodegen.samples.arrays import Sample, input_coding

_MADE_UP_COUNT = 4
_WIDE = 2**20  # for 32 and 64 bits, whose extremes would only overflow
_INDEX_SPANS = (1, 100), (0, 8), (1, 4), (0, 2), (1, 2), (0, 1)


def made_up_samples(graph: Graph) -> list[Sample]:
    """Seeded noise. Inputs may become indices or divisors, so they shrink until it runs."""
    random = np.random.default_rng(0)
    coded = [(value.type, input_coding(value, graph)) for value in graph.inputs]
    may_fail = any(map(_may_fail, graph.nodes))
    plain = [_is_plain(kind) for kind, _ in coded]
    spare_long_loops = int(any(plain))  # for a count that has yet to shrink
    for spans in _attempts(plain):
        samples = [
            tuple(
                _whole_numbers(kind, span, random) if span else _noise(kind, coding, sample, random)
                for (kind, coding), span in zip(coded, spans, strict=True)
            )
            for sample in range(_MADE_UP_COUNT)
        ]
        try:
            if may_fail:
                deque(run_graph(graph, samples), maxlen=0)
            return samples
        except (RunError, ModelError) as error:
            failure = error
            spare_long_loops -= _is_long_loop(error)
            if spare_long_loops < 0:  # slow to find, and likely to recur
                break
    raise InputError(
        f"the model has no result for made-up samples. {failure}; "
        "check it with `verify --input FILE`, and build it with --no-verify"
    )


def _is_plain(kind: TensorType) -> bool:
    return kind.dtype.kind in "iu" and not kind.scale


def _may_fail(node: Node) -> bool:
    """The reference also gives up on loops that would keep compiled code busy for hours."""
    varying = (value.type for value in node.inputs if value.data is None)
    return isinstance(node.op, ControlFlow) or any(map(_is_plain, varying))


def _is_long_loop(error: RunError | ModelError) -> bool:
    return isinstance(error, ModelError) or bool(error.origin and error.origin.operator == "WHILE")


def _attempts(plain: list[bool]) -> Iterator[list[tuple[int, int] | None]]:
    """A span for each input, or None for noise: first for plain integers alone, then for all."""
    yield [None] * len(plain)
    for span in _INDEX_SPANS * any(plain):
        yield [span if is_plain else None for is_plain in plain]
    for span in _INDEX_SPANS * (not all(plain)):
        yield [span] * len(plain)


def _whole_numbers(kind: TensorType, span: tuple[int, int], random: np.random.Generator) -> Array:
    numbers = np.asarray(random.integers(*span, kind.shape))
    if kind.scale and kind.dtype.kind in "iu":
        limits = np.iinfo(kind.dtype)
        codes = np.ceil(numbers / np.float64(kind.scale)) + kind.zero_point
        numbers = codes.clip(max(limits.min, -_WIDE), min(limits.max, _WIDE))
    return np.asarray(numbers, kind.dtype)


def _noise(
    kind: TensorType, coding: TensorType | None, sample: int, random: np.random.Generator
) -> Array:
    """Loud to reach the extremes, and then quiet so that layers do not clamp."""
    if kind.dtype.kind == "b":
        return np.asarray(random.random(kind.shape) < 0.5)
    limits = np.iinfo(coding.dtype if coding else np.int8)
    low, high = (limits.min, limits.max) if limits.bits <= 16 else (max(limits.min, -_WIDE), _WIDE)
    codes = random.uniform(low, high + 1, kind.shape)
    if sample == 1:
        codes = np.where(codes > (low + high + 1) / 2, high, low)
    elif sample > 1:
        centre = coding.zero_point if coding else 0
        codes = centre + (codes - centre) / 2 ** (2 * sample - 3)
    if kind.dtype.kind != "f":
        return np.asarray(np.floor(codes), kind.dtype)
    with np.errstate(over="ignore"):
        real = (codes - coding.zero_point) * coding.scale if coding else codes / 64
        return np.asarray(real, np.float32)
