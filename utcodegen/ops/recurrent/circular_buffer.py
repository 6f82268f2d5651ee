"""A buffer that outputs the latest few inputs, oldest first."""

from dataclasses import dataclass

import numpy as np

from utcodegen.ir import INT8, Array, Op, Shape, Tensors, Types
from utcodegen.ops.constraints import require_type


@dataclass(frozen=True)
class CircularBuffer(Op):
    """Appends one slot of shape [1, 1, width, depth] to the earlier slots, which are its state."""

    state_count = 1

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        x, state = inputs
        require_type(x, "input", INT8)
        require_type(outputs[0], "output", INT8)
        return (1, state.shape[1] + 1, *x.shape[2:]), state.shape

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, state = inputs
        slots = np.concatenate([state.data, x.data], axis=1)
        return slots, slots[:, 1:]
