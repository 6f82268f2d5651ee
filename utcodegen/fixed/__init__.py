"""The fixed-point arithmetic of quantized inference, in NumPy. Unlike `quant`, it is private."""

from utcodegen.fixed.exponential import exp_of_negative, reciprocal
from utcodegen.fixed.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    LEAST_RATIO,
    Integers,
    multiply_q31,
    rescale,
    round_half_away,
    shift_right_rounding,
    split_ratio,
    wrap_int32,
)
from utcodegen.fixed.requant import Activation, Requant
from utcodegen.fixed.single_rounding import EvenRequant, SingleRequant, divide_to_even

__all__ = [
    "INT32_MAX",
    "INT32_MIN",
    "LEAST_RATIO",
    "Activation",
    "EvenRequant",
    "Integers",
    "Requant",
    "SingleRequant",
    "divide_to_even",
    "exp_of_negative",
    "multiply_q31",
    "reciprocal",
    "rescale",
    "round_half_away",
    "shift_right_rounding",
    "split_ratio",
    "wrap_int32",
]
