"""Helpers that the readers share, for reading arguments and moving elements."""

from dataclasses import replace

from utcodegen import limits
from utcodegen.frontends.tflite.reading import Operator
from utcodegen.ir import Array, Shape, Value, require
from utcodegen.ops.layout import Margins, Reshape
from utcodegen.ops.strided import picking

NUMBERS = "int8 uint8 int16 int32 int64 float32"
ANY_TYPE = f"{NUMBERS} bool"


def numbers(source: Operator, position: int, role: str, count: int | None = None) -> Shape:
    values = source.integers(position, role).ravel()
    require(count in (None, len(values)), f"the {role} must be {count} numbers, not {len(values)}")
    limits.LIST.check(len(values) - len(source.outputs))  # a split lists one size for each output
    return tuple(values.tolist())


def number(source: Operator, position: int, role: str) -> int:
    values = numbers(source, position, role)
    require(len(values) == 1, f"the {role} must be one number")
    return values[0]


def margins(source: Operator, position: int, role: str, axes: int) -> Margins:
    values = numbers(source, position, role, 2 * axes)
    require(min(values, default=0) >= 0, f"one of the {role} is negative")
    return tuple(zip(values[::2], values[1::2], strict=True))


def reshaped(source: Operator, x: Value, shape: Shape) -> Value:
    return source.add(Reshape(shape), (x,), replace(x.type, shape=shape))


def picked(source: Operator, x: Value, places: Array, output: int | None = None) -> Value:
    """Returns the elements of `x` at `places`, as the operator's `output` if that is given."""
    op = picking(places, x.type)
    return source.add(op, (x,), x.type) if output is None else source.add_output(op, (x,), output)
