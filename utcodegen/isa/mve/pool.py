"""Offers the kernel of `ut/micro/mve/pool.hpp`, for pooling and for MEAN and SUM."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.fixed import Requant, wrap_int32
from utcodegen.ir import Slide
from utcodegen.isa.mve.packing import MVE
from utcodegen.isa.mve.scaling import Scaling, shift_words
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.layer import Layer
from utcodegen.ops.pool import AveragePool2D, Pool2D, ScaledAveragePool2D
from utcodegen.ops.reduce import Sum
from utcodegen.program import Call, CppType, Fields, Method, Read, Spec

_MOST_ROWS = 64  # Each row of the window has a pointer on the stack.
_HALFWORD_TAPS = 256  # The sum of this many int8 still fits in 16 bits.
_RECIPROCAL_TAPS = 2896  # The kernel's `reciprocal` needs 256 * taps**2 < 2**31.

# The work for one vector of channels in one window.
_TAP = Work(vector_accesses=1, vector_alu=1, alu=0.5, branches=1)
_WINDOW_ROW = Work(loads=1, alu=3, branches=1)
_MAXIMUM_FINISH = Work(vector_accesses=1, vector_alu=2, alu=6, branches=1)
_MEAN_FINISH = Work(vector_accesses=1, vector_multiplies=2, vector_alu=14, alu=8, branches=1)
# The work of moving from window to window, and of starting a row of them.
_WINDOW = LOOP_TURN + Work(alu=3)
_ROW_POINTER = Work(alu=4, stores=1)
_CALL = Work(calls=1, loads=5, alu=32, stores=5)


def pool(op: Pool2D, layer: Layer) -> Iterator[Call]:
    if isinstance(op, ScaledAveragePool2D):
        return
    geometry = Geometry.of(layer, op.window)
    if geometry.down.size > _MOST_ROWS and geometry.in_w == 1 and geometry.across == Slide():
        # A column is the same bytes as a row, which needs only one pointer.
        geometry = replace(geometry, in_h=1, in_w=geometry.in_h, down=Slide(), across=geometry.down)
    divides = isinstance(op, AveragePool2D)
    if geometry.down.size > _MOST_ROWS or (divides and geometry.taps > _RECIPROCAL_TAPS):
        return
    low, high = op.bounds(layer.node.outputs[0].type)
    # With no multiplier of its own, this asks for neither a left shift nor a rounding of negatives.
    clamp = Scaling(Requant(np.zeros(1, np.int64), np.zeros(1, np.int64), 0, low, high))
    constants = clamp.constants() | {"keeps_negatives": 0, "start": 0, "shift": 0}
    lanes = _sum_lanes(geometry) if divides else 16
    yield from _call("pooling", layer, geometry, lanes, 0, constants | {"divides": divides})


def mean(op: Sum, layer: Layer) -> Iterator[Call]:
    """Offers a sum over neighbouring axes as pooling, with one window for each outer index."""
    (x,), (out,) = layer.node.input_types, layer.node.output_types
    axes = [axis for axis in op.axes if x.shape[axis] > 1]
    count = op.count(x)
    if not axes or math.prod(x.shape[axes[0] : axes[-1] + 1]) != count:
        return
    windows, channels = math.prod(x.shape[: axes[0]]), math.prod(x.shape[axes[-1] + 1 :])
    geometry = Geometry(1, windows, count, channels, channels, Slide(), Slide(count))
    requant = op.scaling(x, out)
    constants = Scaling(requant).constants() | {
        "start": -count * x.zero_point,
        "shift": wrap_int32(shift_words(requant)).item(),
        "divides": 0,
    }
    multiplier = requant.multiplier.item()
    yield from _call("reduction", layer, geometry, _sum_lanes(geometry), multiplier, constants)


def _sum_lanes(geometry: Geometry) -> int:
    return 8 if geometry.taps <= _HALFWORD_TAPS and geometry.in_c > 4 else 4


def _call(
    task: str,
    layer: Layer,
    geometry: Geometry,
    lanes: int,
    multiplier: int,
    constants: dict[str, int],
) -> Iterator[Call]:
    spec = Spec.of(
        "MvePool",
        MVE.assembly("pool", "PoolRoutine"),
        channels=geometry.in_c,
        lanes=lanes,
        window_step=geometry.across.stride * geometry.in_c,
        **constants,
    )
    shape = Spec.of("Pool", **geometry.constants())
    finish = _MAXIMUM_FINISH if lanes == 16 else _MEAN_FINISH
    block = geometry.taps * _TAP + geometry.down.size * _WINDOW_ROW + finish
    window = -(-geometry.in_c // lanes) * block + _WINDOW
    row = geometry.out_w * window + geometry.down.size * _ROW_POINTER + _CALL
    yield layer.call(
        Method(task, MVE.title),
        CppType("ut::mve::Pool2D", "ut/micro/mve/pool.hpp", (shape, spec)),
        Fields(multiplier=multiplier),
        (Read(layer.input(0, geometry.input_shape), geometry.rows),),
        geometry.output_shape,
        work=geometry.batch * geometry.out_h * row,
        code_bytes=360,
    )
