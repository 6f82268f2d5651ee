"""Real numbers to codes: by division or, where that is slow, by a search among thresholds."""

from collections.abc import Iterator

import numpy as np

from utcodegen.ir import Array, Tensor, TensorType
from utcodegen.lowering.elementwise import unary_calls
from utcodegen.lowering.functors import step
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.rule import Rules
from utcodegen.lowering.rules.convert import float_edge
from utcodegen.ops.convert import Quantize
from utcodegen.program import Call, Table, cpp_type

_INFINITY = 0x7F800000  # as a key of `ut::element::Search`
_CODES = 256


def quantize(op: Quantize, layer: Layer) -> Iterator[Call]:
    (x,), (out,) = layer.node.input_types, layer.node.output_types
    code, cycles = cpp_type(out.dtype), 26 if layer.target.fpu else 400
    division = float_edge("Quantize", out, cycles, (code, str(op.to_even).lower()))
    yield from unary_calls(layer, "quantize", division)
    if out.dtype.itemsize == 1 and out.size >= _CODES:  # fewer are not worth the table's flash
        table, lowest = Table(_thresholds(op, x, out)), np.iinfo(out.dtype).min
        search = step("search", "Search", code, cycles=60, thresholds=table, lowest=lowest)
        yield from unary_calls(layer, "quantize by search", search)


def _thresholds(op: Quantize, x: TensorType, out: TensorType) -> Array:
    """The least key that gives each code. Bisecting the reference keeps all of its rounding."""
    wanted = np.iinfo(out.dtype).min + np.arange(_CODES)
    below, reaching = np.full(_CODES, -_INFINITY - 1), np.full(_CODES, _INFINITY)
    while (reaching - below > 1).any():
        middle = (below + reaching + 1) // 2
        magnitudes = np.abs(middle).astype(np.int32).view(np.float32)
        (codes,) = op.reference((Tensor(x, np.where(middle < 0, -magnitudes, magnitudes)),), (out,))
        below = np.where(codes < wanted, middle, below)
        reaching = np.where(codes < wanted, reaching, middle)
    return reaching.astype(np.int32)


RULES: Rules = {Quantize: quantize}
