"""Functions of one code that TFLite Micro computes in fixed point."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from utcodegen.fixed import (
    Activation,
    Integers,
    Requant,
    exp_of_negative,
    reciprocal,
    rescale,
    shift_right_rounding,
    split_ratio,
)
from utcodegen.fixed.inverse_root import inverse_root
from utcodegen.fixed.sigmoid import logistic16, tanh16
from utcodegen.ir import INT8, INT16, Array, Tensors, TensorType, Types, require
from utcodegen.ops.constraints import output_requant
from utcodegen.ops.convert import to_codes
from utcodegen.ops.elementwise import BYTES
from utcodegen.ops.unary import Curve, Sampled

_SCALE_TOLERANCE = 1e-3  # in octaves


@dataclass(frozen=True)
class Sigmoid(Curve):
    """The logistic function or tanh, with the one output scale that spans the function's range."""

    tanh: bool

    dtypes = INT8, INT16

    def fits(self, out: TensorType) -> bool:
        if out.dtype == INT16:
            return _is_near(out.scale, -15) and out.zero_point == 0
        exponent, zero_point = (-7, 0) if self.tanh else (-8, -128)
        return out.dtype == INT8 and _is_near(out.scale, exponent) and out.zero_point == zero_point

    def check(self, inputs: Types, out: TensorType) -> None:
        super().check(inputs, out)
        require(self.fits(out), "the output's scale must span the function's range")
        require(
            out.dtype == INT8 or self.gain(inputs[0])[0] < 2**16,
            f"the input's scale is {inputs[0].scale:.3g}; it must be below 5.33",
        )

    def is_in_fixed_point(self, x: TensorType) -> bool:
        """Returns whether to use the fixed-point formula, or else the float one.

        From an int8 scale of 4 up, TFLite Micro's formula saturates the codes next to 0, or even 0.
        """
        return bool(x.dtype == INT16 or x.scale < 4)

    def gain(self, x: TensorType) -> tuple[int, int]:
        """Returns the multiplier and right shift from int16 codes to the steps of `logistic16`."""
        for doublings in range(1 + self.tanh):
            if _is_near(x.scale, doublings - 12):
                return 3 << doublings, 0
        ratio = float(x.scale) * 3 * 4096
        shift = next((bits for bits in range(31) if ratio * 2**bits > 32767 / 2), 31)
        return int(ratio * 2**shift), shift

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        (x,) = inputs
        steps = x.centred()
        if out.dtype == INT16:
            multiplier, shift = self.gain(x.type)
            scaled = (steps * multiplier + (1 << shift >> 1)) >> shift
            return tanh16(scaled) if self.tanh else logistic16(scaled)
        if not self.is_in_fixed_point(x.type):
            return Sampled("TANH" if self.tanh else "LOGISTIC").compute(inputs, out)
        multiplier_q27, shift_q27 = split_ratio(np.float64(x.type.scale) * 2**27)
        radius = math.floor(math.ldexp(15, 27 - int(shift_q27)))
        inside = rescale(steps.clip(-radius, radius), multiplier_q27, shift_q27)
        codes = to_codes(self._steps(inside), out)
        return np.where(steps <= -radius, -128, np.where(steps >= radius, 127, codes))

    def _steps(self, x: Integers) -> Integers:
        """Maps x in Q4.27 to output steps, using tanh(x) = 2 * logistic(2 * x) - 1."""
        upper = reciprocal(2**31 + exp_of_negative(-np.abs(x), 27 - self.tanh))
        if self.tanh:
            return shift_right_rounding(np.sign(x) * (2 * upper - 2**31), 24)
        return shift_right_rounding(np.where(x < 0, 2**31 - 1 - upper, upper), 23)


def _is_near(scale: np.float32, exponent: int) -> bool:
    return bool(scale > 0 and abs(math.log2(scale) - exponent) < _SCALE_TOLERANCE)


@dataclass(frozen=True)
class Rsqrt(Curve):
    """Computes 1 / sqrt(x). Zero gives the highest code, as do negatives, which TFLite refuses."""

    dtypes = INT8, INT16

    def check(self, inputs: Types, out: TensorType) -> None:
        super().check(inputs, out)
        self.requant(inputs, (out,))

    def requant(self, inputs: Types, outputs: Types) -> Requant:
        """Requantizes 1 / sqrt(code - zero_point), which has 20 fractional bits."""
        (x,), (out,) = inputs, outputs
        ratio = 2**-20 / (np.sqrt(np.float64(x.scale)) * out.scale)
        return output_requant(ratio, out, Activation.NONE)

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        (x,) = inputs
        steps, requant = x.centred(), self.requant((x.type,), (out,))
        multiplier, shift = inverse_root(steps.clip(min=1))
        return np.where(steps > 0, requant.apply(rescale(1, multiplier, shift + 20)), requant.high)


@dataclass(frozen=True)
class HardSwish(Curve):
    """Multiplies x by a gate that rises from 0 at x = -3 to 1 at x = 3, in 16-bit fixed point."""

    dtypes = BYTES

    def check(self, inputs: Types, out: TensorType) -> None:
        super().check(inputs, out)
        require(
            inputs[0].scale / out.scale < 128,
            "the input's scale must be less than 128 times the output's",
        )
        require(inputs[0].scale < 2**24, "the input's scale must be below 2^24")

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        (x,) = inputs
        real = np.float64 if out.dtype == INT8 else np.float32  # as in TFLite Micro, or else LiteRT
        fine, fine_scale = x.centred() << 7, real(x.type.scale) / 128
        multiplier, shift = _split_q15(fine_scale / (3 / 2**15))
        gate = _multiply_q15(_saturate(fine << max(shift - 1, 0)), multiplier)
        gate = _saturate(2 * gate) if shift > 0 else shift_right_rounding(gate, -shift)
        multiplier, shift = _split_q15(fine_scale / out.scale)
        product = ((gate + 2**15) >> 1) * _multiply_q15(fine, multiplier)
        return to_codes(
            shift_right_rounding(np.sign(product) * (np.abs(product) >> 15), -shift), out
        )


def _split_q15(ratio: ArrayLike) -> tuple[int, int]:
    multiplier, shift = map(int, split_ratio(ratio))
    return min((multiplier + 2**15) >> 16, 2**15 - 1), shift


def _multiply_q15(a: Integers, b: int) -> Integers:
    return (a * b + 2**14) >> 15


def _saturate(values: Integers) -> Integers:
    return values.clip(-(2**15), 2**15 - 1)
