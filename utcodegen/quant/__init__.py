"""Quantization functions that work on NumPy arrays. docs/quantization.md describes them.

A code is a quantized number. It stands for the real value `(code - zero_point) * scale`. The names
in `__all__` are the public interface.
"""

from utcodegen.quant._arguments import ArgumentError
from utcodegen.quant._casting import cast
from utcodegen.quant._choosing import choose_params
from utcodegen.quant._conventions import Convention
from utcodegen.quant._linear import dequantize, fake_quantize, fake_quantize_gradient, quantize
from utcodegen.quant._min_max import MinMaxRange
from utcodegen.quant._noise import Snr, snr, snr_each
from utcodegen.quant._packing import pack, unpack
from utcodegen.quant._params import Params
from utcodegen.quant._requantizing import FixedPoint, requantize
from utcodegen.quant._shapes import conv_output_shape

__all__ = [
    "ArgumentError",
    "Convention",
    "FixedPoint",
    "MinMaxRange",
    "Params",
    "Snr",
    "cast",
    "choose_params",
    "conv_output_shape",
    "dequantize",
    "fake_quantize",
    "fake_quantize_gradient",
    "pack",
    "quantize",
    "requantize",
    "snr",
    "snr_each",
    "unpack",
]
