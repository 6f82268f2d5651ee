"""An operator whose meaning and kernel come from the user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from utcodegen.errors import InputError
from utcodegen.ir import STORED_TYPES, Array, Op, Shape, Tensors, Types, require
from utcodegen.ops.constraints import float_slack, require_type


@dataclass(frozen=True, eq=False)
class Custom(Op):
    compute: Callable[[Sequence[Array]], Sequence[Array]]
    shapes: tuple[Shape, ...]
    kernel: str
    header: str  # the contents of the header file
    parameters: tuple[tuple[str, Array], ...]

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        require(inputs and outputs, "it needs an input and an output")
        require(
            len(self.shapes) == len(outputs),
            f"it has {len(outputs)} output(s), and its reference returns {len(self.shapes)}",
        )
        for tensor in *inputs, *outputs:
            require(tensor.element_name != "int4", "a tensor is int4, which C++ has no type for")
            require(tensor.dtype in STORED_TYPES, f"a tensor is {tensor.element_name}")
        for tensor in outputs:
            require_type(tensor, "output", *STORED_TYPES)
        return self.shapes

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        results = tuple(self.compute([x.data for x in inputs]))
        if tuple(result.shape for result in results) != self.shapes:
            raise InputError(f"the reference for {self.kernel} changes its shapes; keep them fixed")
        return results

    def slack(self, inputs: Tensors, result: Array) -> float:
        return float_slack(result)
