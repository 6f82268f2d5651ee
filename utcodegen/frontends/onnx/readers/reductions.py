"""Reductions over any axes."""

from collections.abc import Callable
from functools import partial

from utcodegen.frontends.onnx.placement import Placed
from utcodegen.frontends.onnx.reading import Operator, Reader
from utcodegen.ir import INT64, Op, Shape, TensorType, require
from utcodegen.ops.constraints import CODES
from utcodegen.ops.reduce import Extreme, ExtremePosition, Mean, Product, Sum
from utcodegen.ops.unary import Unary

Reduction = Callable[[Shape, bool], Op]  # takes the axes, and whether to keep them


def reduced(
    source: Operator, reduction: Reduction, x: Placed, axes: Shape, kind: TensorType | None = None
) -> Placed:
    """Reduces `x` over `axes`, which stay in the shape with length 1."""
    order = x.order
    op = reduction(tuple(sorted(map(order.index, axes))), True)
    require(isinstance(op, Extreme) or x.dtype not in CODES, f"{x.dtype} is not supported")
    return Placed.of(source.add(op, source.arranged(x, order), kind=kind), order)


def _apply_keepdims(source: Operator, x: Placed, axes: Shape) -> Placed:
    return x if source.option("keepdims", 1) else Placed(x.value, x.places.squeeze(axes))


def _reduce(reduction: Reduction, source: Operator, before: str = "", after: str = "") -> Placed:
    """Reads a reduction.

    `before` names a unary function to apply to each term, and `after` one to apply to the result.
    """
    x = source.input(0)
    require(x.places.size, "the input is empty")
    axes = source.axes(x.rank, 1)
    if not (axes or source.option("noop_with_empty_axes", 0)):
        axes = tuple(range(x.rank))
    x = source.apply(Unary(before), x) if before else x
    x = reduced(source, reduction, x, axes) if axes else x
    return _apply_keepdims(source, source.apply(Unary(after), x) if after else x, axes)


def _position(greatest: bool, source: Operator) -> Placed:
    require(not source.option("select_last_index", 0), "select_last_index is not supported")
    x = source.input(0)
    axes, search = (source.axis(x.rank, 0),), partial(ExtremePosition, greatest=greatest)
    return _apply_keepdims(source, reduced(source, search, x, axes, TensorType(INT64, ())), axes)


READERS: dict[str, Reader] = {
    "ArgMax": partial(_position, True),
    "ArgMin": partial(_position, False),
    "ReduceL1": partial(_reduce, Sum, before="ABS"),
    "ReduceL2": partial(_reduce, Sum, before="SQUARE", after="SQRT"),
    "ReduceMax": partial(_reduce, partial(Extreme, greatest=True)),
    "ReduceMean": partial(_reduce, Mean),
    "ReduceMin": partial(_reduce, partial(Extreme, greatest=False)),
    "ReduceProd": partial(_reduce, Product),
    "ReduceSum": partial(_reduce, Sum),
    "ReduceSumSquare": partial(_reduce, Sum, before="SQUARE"),
}
