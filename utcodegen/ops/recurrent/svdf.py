"""SVDF: a convolution over time, factored into a filter on the input and one on its history."""

from dataclasses import dataclass, replace

import numpy as np

from utcodegen.fixed import Activation, Requant, wrap_int32
from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    INT32,
    Array,
    Node,
    Op,
    Shape,
    Tensors,
    TensorType,
    Types,
    require,
)
from utcodegen.ops.constraints import float_slack, output_requant, require_type, with_activation
from utcodegen.ops.recurrent.base import (
    real_weights,
    require_constant,
    require_tensor,
    require_weights,
    rows_overflow,
)


@dataclass(frozen=True)
class Svdf(Op):
    """Its inputs are x, the feature weights, the time weights, the bias and the history.

    The history is the state, and has the oldest entry first.
    """

    rank: int  # the number of filters for each output
    activation: Activation

    state_count = 1

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x, features, time, bias, state), out = inputs, outputs[0]
        require_type(x, "input", INT8, FLOAT32)
        require(
            len(x.shape) == len(time.shape) == 2 and x.size,
            "the input and the time filter must have rank 2, and not be empty",
        )
        (batch, depth), (filters, memory) = x.shape, time.shape
        require(
            self.rank > 0 and filters % self.rank == 0,
            f"the rank is {self.rank}, which does not divide {filters} filters",
        )
        is_float, shape = x.dtype == FLOAT32, (batch, filters // self.rank)
        require_weights(
            features, "feature filter", (filters, depth), x, *dict.fromkeys((x.dtype, INT8))
        )
        require_weights(time, "time filter", time.shape, x, FLOAT32 if is_float else INT16, INT8)
        require_constant(bias, "bias", shape[1:], FLOAT32 if is_float else INT32)
        require_tensor(
            state, "state", (batch, filters * memory), x.dtype if is_float else time.dtype
        )
        require_tensor(replace(out, shape=shape), "output", shape, x.dtype)
        if not is_float:
            self.to_state(inputs), self.requant(inputs, outputs)
        return shape, state.shape

    def to_state(self, inputs: Types) -> Requant:
        x, features, _, _, state = inputs
        return _requant(x, features, state, Activation.NONE)

    def requant(self, inputs: Types, outputs: Types) -> Requant | None:
        (x, _, time, _, state), out = inputs, outputs[0]
        return None if x.dtype == FLOAT32 else _requant(state, time, out, self.activation)

    def can_overflow(self, node: Node) -> tuple[bool, bool]:
        """Returns whether 32 bits can overflow in the feature filter, and in the time filter."""
        (x, features, time, bias, state), requant = node.inputs, node.requant()
        if requant is None:
            return False, False
        to_state = self.to_state(node.input_types)
        wide_totals = rows_overflow(state, time, requant, bias) and not self.wraps(node)
        return rows_overflow(x, features, to_state), wide_totals

    def wraps(self, node: Node) -> bool:
        """Returns whether its sums wrap as TFLite Micro's do; see `_keeps_wrapping`."""
        time, requant = node.inputs[2], node.requant()
        assert time.data is not None
        return bool(requant and self._keeps_wrapping(time.data, requant))

    def _keeps_wrapping(self, time_weights: Array, requant: Requant) -> bool:
        """Returns whether int16 time weights are so large that they alone can overflow 32 bits.

        Converters limit them to 10 bits to prevent that. TFLite Micro's own keyword benchmark has
        random weights, though, and wrapping as it does preserves that model's results.
        """
        sizes = np.abs(time_weights.astype(np.int64)).reshape(-1, self.rank * time_weights.shape[1])
        is_large = time_weights.dtype == INT16 and sizes.sum(axis=1).max() > 2**16
        return bool(is_large and requant.shift < 0)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, features, time, bias, state = inputs
        types, zero_point = tuple(tensor.type for tensor in inputs), state.type.zero_point
        if requant := self.requant(types, outputs):
            sums = x.centred() @ features.centred().T
            newest, weights = self.to_state(types).apply(sums), time.centred()
        else:
            newest, weights = x.data @ real_weights(features).T, real_weights(time)
        older = state.data.reshape(-1, *weights.shape)[..., 1:]
        history = np.dstack([older, newest.astype(older.dtype)])
        products = (history.astype(weights.dtype) - zero_point) * weights
        totals = products.reshape(*outputs[0].shape, -1).sum(axis=-1) + bias.data
        if requant and self._keeps_wrapping(time.data, requant):
            totals = wrap_int32(totals)
        result = requant.apply(totals) if requant else totals.clip(*self.activation.value)
        return result, history.reshape(state.type.shape)

    def slack(self, inputs: Tensors, result: Array) -> float:
        """Adds the operands' slack, since a clamp or cancellation can make the result small."""
        return float_slack(result) + float_slack(inputs[0].data) + float_slack(inputs[-1].data)

    def macs(self, inputs: Types, outputs: Types) -> int:
        return inputs[0].shape[0] * (inputs[1].size + inputs[2].size)

    def describe(self) -> str:
        return with_activation(f"rank {self.rank}", self.activation)


def _requant(
    x: TensorType, weights: TensorType, out: TensorType, activation: Activation
) -> Requant:
    """Computes the ratio of scales in float32, unlike other layers, which use float64."""
    with np.errstate(over="ignore"):
        return output_requant(np.float64(x.scale * weights.scale / out.scale), out, activation)
