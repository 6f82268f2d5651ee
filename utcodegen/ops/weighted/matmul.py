"""A general dense layer, whose weights and bias may be computed and whose weights have batches."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from utcodegen.fixed import Integers, Requant
from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    Array,
    Op,
    Shape,
    Tensor,
    Tensors,
    TensorType,
    Types,
    Value,
    Work,
    require,
)
from utcodegen.ops.constraints import (
    farthest_step,
    limits,
    require_multiplier,
    require_type,
)
from utcodegen.ops.weighted.base import usable_bias
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.support.text import shape_text

LARGEST_RANK = 5


@dataclass(frozen=True)
class MatMul(Op):
    """A product with weights [..., units, depth], whose batch axes broadcast with the input's."""

    dense: FullyConnected

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        x, weights, bias = inputs
        require_type(x, "input", INT8, INT16, FLOAT32)
        require(
            not weights.packed_bits,
            "int4 weights must be one constant matrix, with a constant bias",
        )
        (shape,) = self.dense.infer((x, one_matrix(weights), bias), outputs)
        if x.dtype != FLOAT32:
            reach = weights.shape[-1] * farthest_step(x) * farthest_step(weights)
            require_multiplier(self.dense.ratio(x, weights, outputs[0]).min(), reach)
        if len(weights.shape) == 2:
            return (shape,)
        pairs = zip(x.shape[-3::-1], weights.shape[-3::-1], strict=False)
        require(
            all(a == b or 1 in (a, b) for a, b in pairs) and weights.size,
            f"the batches of {shape_text(x.shape)} and {shape_text(weights.shape)} differ",
        )
        return ((*np.broadcast_shapes(shape[:-2], weights.shape[:-2]), *shape[-2:]),)

    def requant(self, inputs: Types, outputs: Types) -> Requant | None:
        x, weights, bias = inputs
        return self.dense.requant((x, one_matrix(weights), bias), outputs)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        def product(operands: Tensors, like: Array) -> Array:
            return self.dense.reference(operands, (replace(outputs[0], shape=like.shape),))[0]

        return (_by_matrix(product, inputs, np.empty(outputs[0].shape, outputs[0].dtype)),)

    def slack(self, inputs: Tensors, result: Array) -> float | Array:
        return _by_matrix(self.dense.slack, inputs, result) if result.dtype == FLOAT32 else 0.0

    def macs(self, inputs: Types, outputs: Types) -> int:
        return outputs[0].size * inputs[1].shape[-1]

    def work(self, inputs: Types, outputs: Types) -> Work:
        products = math.prod(outputs[0].shape[:-2]) if len(inputs[1].shape) > 2 else 1
        return Work(4 * products, self.macs(inputs, outputs))

    def describe(self) -> str:
        return self.dense.describe()


def product_bounds(inputs: Sequence[Value]) -> Integers:
    """Returns the least and the greatest accumulator for any weights, as two rows of one column."""
    x, weights, bias = inputs
    reach = weights.type.shape[-1] * farthest_step(x.type) * farthest_step(weights.type)
    offsets = usable_bias(np.array(limits(bias.type.dtype)) if bias.data is None else bias.data)
    return np.array([[offsets.min() - reach], [offsets.max() + reach]])


def one_matrix(batch: TensorType) -> TensorType:
    coding = batch.quantization
    coding = coding and replace(coding, axis=coding.axis - len(batch.shape[:-2]))
    return replace(batch, shape=batch.shape[-2:], quantization=coding)


def _by_matrix(
    function: Callable[[Tensors, Array], float | Array], inputs: Tensors, like: Array
) -> Array:
    """Calls `function` with the operands of each product, and with its part of `like`."""
    *factors, bias = inputs
    if len(factors[1].type.shape) == 2:
        return np.asarray(function(inputs, like))
    batch, results = like.shape[:-2], np.empty_like(like)
    spread = [np.broadcast_to(x.data, (*batch, *x.type.shape[-2:])) for x in factors]
    for index in np.ndindex(batch):
        pair = zip(factors, spread, strict=True)
        matrices = (Tensor(one_matrix(x.type), data[index]) for x, data in pair)
        results[index] = function((*matrices, bias), like[index])
    return results
