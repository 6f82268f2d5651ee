"""QuantizeLinear and DequantizeLinear."""

from typing import Any

import numpy as np

from utcodegen import quant
from utcodegen.frontends.onnx.decode import element_type
from utcodegen.frontends.onnx.placement import Placed
from utcodegen.frontends.onnx.readers.elementwise import clamped, converted
from utcodegen.frontends.onnx.reading import Operator, Reader
from utcodegen.frontends.onnx.signs import UNSIGNED, signed
from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    UINT8,
    Array,
    Quantization,
    Shape,
    TensorType,
    require,
)
from utcodegen.ops.arithmetic import Add, Div, Mul, Sub
from utcodegen.ops.convert import Dequantize, Quantize, Requantize
from utcodegen.ops.layout import Reshape
from utcodegen.ops.unary import Unary

_REAL = TensorType(FLOAT32, ())
_FLOAT4_STEP = 0.5  # every float4 number is a multiple of this


def params_at(
    source: Operator, scale_at: int, dtype: np.dtype[Any], axis: int = 0, block_size: int = 0
) -> quant.Params:
    """Reads quantization parameters: the scale from input `scale_at`, the zero point next."""
    zero = source.data(scale_at + 1, "zero point") if source.optional(scale_at + 1) else 0
    scale = source.data(scale_at, "scale")
    return quant.Params(scale, zero, dtype, axis=axis, block_size=block_size, convention="onnx")


def _coding(params: quant.Params, dtype: np.dtype[Any]) -> TensorType | None:
    """Returns the graph's quantized type for `params`, or None if the graph has no such type."""
    if params.scale.size > 1 or params.scale <= 0 or dtype not in (INT8, INT16, *UNSIGNED):
        return None
    pair = (np.float32(params.scale.item()),), (int(params.zero_point.item()),)
    return TensorType(dtype, (), Quantization(*pair))


def _changed(params: quant.Params, scale: Array, zero_point: Array) -> quant.Params:
    axis, size = params.axis, params.block_size
    return quant.Params(
        scale, zero_point, params.dtype, axis=axis, block_size=size, convention="onnx"
    )


def _by_element(params: quant.Params, shape: Shape) -> tuple[Array, Array]:
    """Returns the scale and the zero point of each element of a tensor of that shape."""

    def real(code: int, scale: Array, zero_point: Array) -> Array:
        return quant.dequantize(np.full(shape, code), _changed(params, scale, zero_point))

    ones, zeros = np.ones_like(params.scale), np.zeros_like(params.zero_point)
    return real(1, params.scale, zeros), -real(0, ones, params.zero_point)


def dequantized(source: Operator, x: Placed, params: quant.Params) -> Placed:
    if x.data is not None:
        grid = np.abs(_by_element(params, x.shape)[0])
        grid = grid * _FLOAT4_STEP if x.dtype.name.startswith("float4") else grid
        return source.constant(quant.dequantize(x.data, params), grid)
    kind = _coding(params, x.dtype)
    if kind is None:
        scale, zero_point = map(source.constant, _by_element(params, x.shape))
        steps = source.apply(Sub(), converted(source, x, FLOAT32), zero_point)
        return source.apply(Mul(), steps, scale)
    codes = x.value
    if codes.type.quantization != kind.quantization:
        codes = source.add(Reshape(codes.type.shape), codes, kind=kind)
    if x.dtype in UNSIGNED:
        codes = source.add(Requantize(), codes, kind=signed(kind))
    return Placed(source.add(Dequantize(), codes, kind=_REAL), x.places)


def quantized(source: Operator, x: Placed, params: quant.Params) -> Placed:
    if x.data is not None:
        if not params.scale.all() and not x.data[_by_element(params, x.shape)[0] == 0].any():
            # A scale of 0 applies only to zeros here, and any other scale maps those to the zero
            # point.
            usable = np.where(params.scale == 0, 1, params.scale)
            params = _changed(params, usable, params.zero_point)
        saturate = bool(source.option("saturate", 1))
        return source.constant(quant.quantize(x.data, params, saturate=saturate))
    require(params.bounds, f"only constants can be {params.dtype}")
    assert params.bounds
    # Codes of 2 or 4 bits get a byte each.
    dtype = params.dtype if params.dtype.kind in "iu" else INT8
    x, kind = converted(source, x, FLOAT32), _coding(params, dtype)
    if kind is None:
        scale, zero_point = map(source.constant, _by_element(params, x.shape))
        steps = source.apply(Unary("ROUND"), source.apply(Div(), x, scale))
        codes = clamped(source, source.apply(Add(), steps, zero_point), *params.bounds)
        return converted(source, codes, dtype)
    if dtype != params.dtype:
        x = clamped(source, x, *quant.dequantize(np.array(params.bounds), params).ravel())
    codes = source.apply(Quantize(to_even=True), x, kind=signed(kind))
    return source.apply(Requantize(), codes, kind=kind) if dtype in UNSIGNED else codes


def _stated_params(source: Operator, dtype: np.dtype[Any]) -> quant.Params:
    return params_at(source, 1, dtype, source.option("axis", 1), source.option("block_size", 0))


def _dequantize(source: Operator) -> Placed:
    x = source.input(0)
    return dequantized(source, x, _stated_params(source, x.dtype))


def _quantize(source: Operator) -> Placed:
    precision = source.option("precision", 0)
    require(not precision or element_type(precision) == FLOAT32, "the precision must be float32")
    zero_point, stated = source.optional(2), source.option("output_dtype", 0)
    dtype = zero_point.dtype if zero_point else element_type(stated) if stated else UINT8
    return quantized(source, source.input(0), _stated_params(source, dtype))


READERS: dict[str, Reader] = {
    f"{domain}{name}": reader
    for domain in ("", "com.microsoft.")
    for name, reader in (("DequantizeLinear", _dequantize), ("QuantizeLinear", _quantize))
}
