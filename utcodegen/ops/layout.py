"""Operators that move elements without changing them, whatever their type."""

import math
from dataclasses import dataclass

import numpy as np

from utcodegen.fixed import round_half_away
from utcodegen.ir import STORED_TYPES, UINT8, Array, Op, Shape, Tensors, TensorType, Types, require
from utcodegen.ops.constraints import require_scaled, require_type
from utcodegen.ops.elementwise import Elementwise
from utcodegen.support.text import shape_text

Margins = tuple[tuple[int, int], ...]  # before and after, for each axis


def require_moved(x: TensorType, out: TensorType) -> None:
    require(
        x.element_name == out.element_name,
        f"an input is {x.element_name} and the output is {out.element_name}; they must match",
    )


@dataclass(frozen=True)
class Reshape(Op):
    shape: Shape

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        require_moved(x, out)
        require(
            min(self.shape, default=0) >= 0 and math.prod(self.shape) == x.size,
            f"{shape_text(x.shape)} cannot become {shape_text(self.shape)}",
        )
        return (self.shape,)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        return (inputs[0].data.reshape(self.shape),)


@dataclass(frozen=True)
class Pad(Op):
    margins: Margins
    # The element to pad with, as it is stored. None stands for the output's zero point.
    value: float | None = None

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        require_moved(x, out)
        require(
            len(self.margins) == len(x.shape),
            f"there are paddings for {len(self.margins)} axes; the input has {len(x.shape)}",
        )
        require(all(min(pair) >= 0 for pair in self.margins), "a padding is negative")
        require_type(out, "output", *STORED_TYPES)
        return (tuple(n + sum(pair) for n, pair in zip(x.shape, self.margins, strict=True)),)

    def fill(self, out: TensorType) -> Array:
        return np.array(out.zero_point if self.value is None else self.value, out.dtype)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        data = inputs[0].data
        if not self.margins:
            return (data,)
        return (np.pad(data, self.margins, constant_values=self.fill(outputs[0])),)


@dataclass(frozen=True)
class Concatenate(Op):
    axis: int

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (out,), axis = outputs, self.axis
        require(inputs, "it has no inputs")
        first = inputs[0].shape
        for x in inputs:
            require_moved(x, out)
            require(
                0 <= axis < len(x.shape)
                and (x.shape[:axis], x.shape[axis + 1 :]) == (first[:axis], first[axis + 1 :]),
                f"{shape_text(first)} and {shape_text(x.shape)} do not join along axis {axis}",
            )
        return ((*first[:axis], sum(x.shape[axis] for x in inputs), *first[axis + 1 :]),)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        return (np.concatenate([x.data for x in inputs], self.axis),)

    def describe(self) -> str:
        return f"axis {self.axis}"


@dataclass(frozen=True)
class Rescale(Elementwise):
    """Rescales a part of a uint8 concatenation to the output's scale, in float32 like LiteRT."""

    def check(self, inputs: Types, out: TensorType) -> None:
        (x,) = inputs
        require_type(x, "input", UINT8)
        require_type(out, "output", UINT8)
        require_scaled(out, "output")
        require(
            max(float(x.scale), 2**-100) < 2**20 * float(out.scale),
            "the output's scale is too small",
        )

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        (x,) = inputs
        ratio = x.type.scale * (1 / out.scale)
        steps = x.data.astype(np.float32) * ratio - x.type.zero_point * ratio
        return np.clip(round_half_away(steps) + out.zero_point, 0, 255)
