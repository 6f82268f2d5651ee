"""Functions of one number."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from utcodegen.fixed import Activation, Requant, round_half_away
from utcodegen.fixed.interpolation import interpolate, interpolation_table
from utcodegen.ir import (
    BOOL,
    FLOAT32,
    INT16,
    INT32,
    INT64,
    Array,
    Tensor,
    Tensors,
    TensorType,
    Types,
)
from utcodegen.ops.constraints import (
    CODES,
    float_slack,
    output_requant,
    require_type,
    tolerated_steps,
)
from utcodegen.ops.convert import Dequantize, to_codes
from utcodegen.ops.elementwise import BYTES, WORD, Elementwise, require_coded


def _rounded(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Computes `function` in float64 and rounds, since NumPy's float32 versions are less exact."""
    return lambda x: np.asarray(function(x.astype(np.float64)), FLOAT32)


_exp, _tanh = _rounded(np.exp), _rounded(np.tanh)
_erfc = _rounded(np.vectorize(math.erfc, [np.float64]))


def _gelu_tanh(x: Array) -> Array:
    return np.asarray(0.5 * x * (1 + _tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))))


class _Formula(NamedTuple):
    function: Callable[[Array], Array]  # computes in its argument's type, in TFLite's steps
    dtypes: tuple[np.dtype[Any], ...] = (FLOAT32,)
    exact: bool = False


_FAR_BEYOND = 2.0**60  # in output steps, so far beyond any code
_SIGNED = INT32, INT64, FLOAT32
_FORMULAS = {
    "ABS": _Formula(np.abs, (INT16, *_SIGNED), exact=True),
    "CEIL": _Formula(np.ceil, exact=True),
    "COS": _Formula(_rounded(np.cos)),
    "ELU": _Formula(lambda x: np.where(x < 0, _rounded(np.expm1)(x), x)),
    "ERF": _Formula(_rounded(np.vectorize(math.erf, [np.float64]))),
    "EXP": _Formula(_exp),
    "FLOOR": _Formula(np.floor, exact=True),
    "GELU": _Formula(lambda x: 0.5 * x * _erfc(x * -math.sqrt(0.5))),
    "GELU_TANH": _Formula(_gelu_tanh),
    "HARD_SWISH": _Formula(lambda x: x * np.clip(x + 3, 0, 6) / 6, exact=True),
    "LOG": _Formula(_rounded(np.log)),
    "LOGICAL_NOT": _Formula(np.logical_not, (BOOL,), exact=True),
    "LOGISTIC": _Formula(lambda x: 1 / (1 + _exp(-x))),
    "NEG": _Formula(np.negative, _SIGNED, exact=True),
    "ROUND": _Formula(np.rint, exact=True),
    "RSQRT": _Formula(lambda x: 1 / np.sqrt(x), exact=True),
    "SIGN": _Formula(np.sign, _SIGNED, exact=True),
    "SIN": _Formula(_rounded(np.sin)),
    "SQRT": _Formula(np.sqrt, exact=True),
    "SQUARE": _Formula(np.square, _SIGNED, exact=True),
    "TANH": _Formula(_tanh),
}


@dataclass(frozen=True)
class Unary(Elementwise):
    """A function of numbers that have no scale."""

    name: str

    def check(self, inputs: Types, out: TensorType) -> None:
        require_type(inputs[0], "input", *_FORMULAS[self.name].dtypes)
        require_type(out, "output", inputs[0].dtype)

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        return _FORMULAS[self.name].function(inputs[0].data)

    def slack(self, inputs: Tensors, result: Array) -> float:
        if _FORMULAS[self.name].exact:
            return 0.0
        # The usual formulas subtract from 1, for ERF near zero and for GELU_TANH far below zero.
        # Their error is therefore relative to 1, however small the result.
        return float_slack(np.append(result, np.float32(self.name in ("ERF", "GELU_TANH"))))


class Curve(Elementwise):
    """A function from codes to codes of the same type."""

    dtypes: tuple[np.dtype[Any], ...] = CODES

    def check(self, inputs: Types, out: TensorType) -> None:
        require_type(inputs[0], "input", *self.dtypes)
        require_type(out, "output", inputs[0].dtype)
        require_coded(inputs, out)


@dataclass(frozen=True)
class Sampled(Curve):
    """A function that is computed in float32 to fill a table. int16 codes interpolate the table."""

    name: str

    def _real(self, x: Array, out: TensorType) -> Array:
        if self.name == "ELU":  # TFLite's table uses exp(x) - 1, not the more precise expm1
            return np.where(x < 0, _exp(x) - 1, x)
        if self.name == "LOG":
            lowest = np.float32(np.iinfo(out.dtype).min - out.zero_point) * out.scale
            return np.where(x > 0, _FORMULAS["LOG"].function(x), lowest)
        return _FORMULAS[self.name].function(x)

    def knots(self, x: TensorType, out: TensorType) -> Array:
        def finite(real: Array) -> Array:
            return np.asarray(np.minimum(self._real(real, out), _FAR_BEYOND * out.scale))

        with np.errstate(all="ignore"):
            return interpolation_table(finite, x.scale, 0, out.scale)

    def patch(self, x: TensorType, out: TensorType) -> tuple[int, Array]:
        """Returns exact results for the run of int16 codes where interpolation is too coarse.

        The result is the first code and the outputs from there on, which may be empty. A patch is
        needed where the function bends sharply, as a logarithm does near 0.
        """
        return _patch(self, replace(x, shape=()), replace(out, shape=()))

    def exactly(self, x: Tensor, out: TensorType) -> Array:
        real = self._real(Dequantize().compute((x,), out), out)
        return to_codes(round_half_away(np.nan_to_num(real * (1 / out.scale))), out)

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        (x,) = inputs
        if out.dtype in BYTES:
            return self.exactly(x, out)
        first, patch = self.patch(x.type, out)
        results = interpolate(self.knots(x.type, out), x.centred())
        places = x.centred() - first
        is_patched = (places >= 0) & (places < len(patch))
        results[is_patched] = patch[places[is_patched]]
        return results


@lru_cache(maxsize=256)  # this tries all 65,536 codes, and the reference needs it on every run
def _patch(op: Sampled, x: TensorType, out: TensorType) -> tuple[int, Array]:
    codes = np.arange(-(2**15), 2**15)
    with np.errstate(all="ignore"):
        exact = op.exactly(Tensor(x, codes), out)
    lines = interpolate(op.knots(x, out), codes)
    errors = np.abs(lines - exact)
    results = np.where(errors > 1, exact, lines).astype(INT16)
    wrong = np.flatnonzero(errors > tolerated_steps(out))
    first, end = (wrong[0], wrong[-1] + 1) if wrong.size else (0, 0)
    return int(codes[first]), results[first:end].copy()


@dataclass(frozen=True)
class Sqrt(Curve):
    """The square root, rounded down as in LiteRT. A negative input counts as 0."""

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        real = Dequantize().compute(inputs, out).clip(min=0)
        return to_codes(np.trunc(np.sqrt(real) / out.scale), out)


@dataclass(frozen=True)
class Abs(Curve):
    def check(self, inputs: Types, out: TensorType) -> None:
        super().check(inputs, out)
        self.requant(inputs, (out,))

    def requant(self, inputs: Types, outputs: Types) -> Requant:
        (x,), (out,) = inputs, outputs
        return output_requant(np.float64(x.scale) / out.scale, out, Activation.NONE)

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        (x,) = inputs
        return self.requant((x.type,), (out,)).apply(np.abs(x.centred()))


@dataclass(frozen=True)
class LeakyRelu(Elementwise):
    slope: float

    def check(self, inputs: Types, out: TensorType) -> None:
        require_type(inputs[0], "input", *CODES, FLOAT32)
        require_type(out, "output", inputs[0].dtype)
        if out.dtype in CODES:
            require_coded(inputs, out, symmetric_int16=False)
            self.sides(inputs[0], out)

    def sides(self, x: TensorType, out: TensorType) -> tuple[Requant, Requant]:
        """Returns the requantization for inputs of zero or more, and the one for negative inputs.

        With a negative slope, the second gives output steps that the caller must still negate.
        """
        scale, below = np.float64(x.scale), WORD if self.slope < 0 else out
        return (
            output_requant(scale / out.scale, out, Activation.NONE),
            output_requant(scale * abs(self.slope) / out.scale, below, Activation.NONE),
        )

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        (x,) = inputs
        if out.dtype == FLOAT32:
            return np.where(x.data > 0, x.data, x.data * self.slope)
        (above, below), steps = self.sides(x.type, out), x.centred()
        negative = below.apply(steps)
        if self.slope < 0:
            negative = to_codes(-negative, out)
        return np.where(steps < 0, negative, above.apply(steps))

    def describe(self) -> str:
        return f"slope {self.slope:.3g}"
