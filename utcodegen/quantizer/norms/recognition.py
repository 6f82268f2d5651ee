"""Finds normalizations by what they compute, since every framework spells them differently.

A candidate is a stretch of plain arithmetic that leads from one tensor, through a square root, to
another tensor of the same size. It is run on noise of many magnitudes, and is replaced only if a
Normalization gives the same results for all of them.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from utcodegen.fixed import Activation
from utcodegen.ir import FLOAT32, Array, Graph, Node, Shape, Value
from utcodegen.ops.arithmetic import Add, Arithmetic, Mul
from utcodegen.ops.binary import Combine
from utcodegen.ops.convert import Requantize
from utcodegen.ops.l2_norm import L2Normalize
from utcodegen.ops.layout import Reshape
from utcodegen.ops.reduce import Sum
from utcodegen.ops.strided import Strided
from utcodegen.ops.unary import Unary
from utcodegen.passes.rewriting import Replacement, Upstream, rewrite
from utcodegen.quantizer.kernels import is_real
from utcodegen.quantizer.norms.operator import Guard, Normalization
from utcodegen.quantizer.recipe import Recipe
from utcodegen.quantizer.steps import Steps
from utcodegen.reference import run_subgraph

_Function = Callable[[Array], Array]

_ROOTS = Unary("SQRT"), Unary("RSQRT"), Combine("POW"), L2Normalize()
_MOST_NODES = 32
# The magnitudes of the noise, from far above any epsilon to far below.
_LEVELS = 16.0 ** np.arange(5, -14, -1)
_LEAST_EPSILON = 1e-18  # for an epsilon below those levels; a float32 still holds its square
_FITTING_RUNS = 4
_TOLERANCE = 1e-3  # as a share of a result's length; float32 rounding is far smaller
_PLAIN_RANK = 4  # every kernel of TFLite Micro takes this many axes


@dataclass(frozen=True)
class _Match:
    source: Value
    shape: Shape  # a shape for the source in which each row covers whole axes
    op: Normalization
    gain: Array
    offset: Array


def recognize_normalizations(graph: Graph, recipe: Recipe) -> Graph:
    """Replaces each normalization by a Normalization to length 1, then a Mul and an Add."""
    places = {out: place for place, node in enumerate(graph.nodes) for out in node.outputs}

    def rule(end: Node, upstream: Upstream) -> Replacement:
        if not (isinstance(end.op, Arithmetic | L2Normalize) and is_real(end.outputs[0])):
            return None
        activation, bare = Activation.NONE, end
        if isinstance(end.op, Arithmetic):
            activation = end.op.activation
            bare = replace(end, op=replace(end.op, activation=Activation.NONE))
        best, nodes = None, [end]
        for part in _candidates(bare, upstream, places):
            # After one match, a larger candidate is better only if it also subtracts the mean.
            found = _match(part, (True,) if best else (False, True))
            if found:
                best, nodes = found, list(part.nodes)
            if found and found.op.centres:
                break
        if not best:
            return None
        # The layer is float as a whole if the user asked that for any part of it.
        kept = (node.origin for node in nodes if node.origin.index in recipe.keep_float)
        step = Steps(replace(end, origin=next(kept, end.origin)))
        unit = step(best.op, step(Reshape(best.shape), best.source))
        result = step(Add(activation), step(Mul(), unit, best.gain), best.offset)
        if best.shape != (shape := end.outputs[0].type.shape):
            step(Reshape(shape), result)
        return step.replacement()

    return rewrite(graph, rule)


def _candidates(end: Node, upstream: Upstream, places: dict[Value, int]) -> Iterator[Graph]:
    """Walks back from `end`, and yields the nodes so far whenever they read just one tensor."""
    nodes, size = [end], end.outputs[0].type.size
    needed = {x for x in end.inputs if x.data is None}
    while needed and len(nodes) <= _MOST_NODES:
        latest = max(needed, key=lambda x: places.get(x, -1))
        is_whole = len(needed) == 1 and latest.type.size == size > 1
        if is_whole and any(node.op in _ROOTS for node in nodes):
            yield Graph(tuple(reversed(nodes)), (latest,), end.outputs)
        node = upstream.producers.get(latest)
        if not (node and latest in places and _is_plain(node, size)):
            return
        nodes.append(node)
        needed = needed - {latest} | {x for x in node.inputs if x.data is None}


def _is_plain(node: Node, size: int) -> bool:
    """Whether the node may be part of a candidate.

    Testing with noise could miss a clamp, so a clamp is allowed only on a row's statistics, where
    it acts as the guard.
    """
    op, is_statistic = node.op, node.outputs[0].type.size < size
    if not all(map(is_real, node.inputs)):
        return False
    if isinstance(op, Arithmetic):
        return is_statistic or op.activation is Activation.NONE
    if op in (Combine("MAXIMUM"), Requantize(Activation.RELU)):
        return is_statistic
    return isinstance(op, Sum | Reshape | Strided) or op in (*_ROOTS, Unary("ABS"))


def _match(part: Graph, centrings: tuple[bool, ...]) -> _Match | None:
    (source,), random = part.inputs, np.random.default_rng(0)

    def run(x: Array) -> Array:
        (y,) = run_subgraph(part, [x.astype(FLOAT32).reshape(source.type.shape)])
        return y.reshape(x.shape).astype(np.float64)

    layout = _layout(run, random.normal(size=source.type.shape))
    if not layout:
        return None
    shape, axes = layout
    # Another function can agree by chance on long rows, so the fit is checked on noise of a
    # different distribution.
    fitting = random.normal(1, size=(_FITTING_RUNS, *shape)) * _LEVELS[0]
    checking = random.exponential(size=shape) ** 2 * np.linspace(1, 3, source.type.size).reshape(
        shape
    )
    for centres in centrings:
        op = Normalization(axes, centres, Guard.UNDER_ROOT, 0.0, np.ones((1,) * len(shape)))
        with np.errstate(all="ignore"):  # a candidate that is no normalization may give NaN
            gain, offset = _gain_and_offset(run, op, fitting)
            guarded = _with_guard(run, replace(op, gain=gain), offset, checking)
        if guarded:
            return _Match(source, shape, replace(guarded, gain=op.gain), gain, offset)
    return None


def _layout(run: _Function, noise: Array) -> tuple[Shape, Shape] | None:
    """Finds the rows: returns a shape for the tensor, and the axes of it that a row covers.

    It sets the first element to NaN. The outputs that then change are the first row.
    """
    spoiled = noise.copy()
    spoiled.flat[0] = np.nan
    row = np.flatnonzero(run(noise) != run(spoiled))
    if len(row) < 2 or row[0]:
        return None
    axes = tuple(n for n, steps in enumerate(np.unravel_index(row, noise.shape)) if steps.any())
    if noise.ndim <= _PLAIN_RANK and math.prod(noise.shape[axis] for axis in axes) == len(row):
        return noise.shape, axes
    # The row covers only part of an axis, as a group of channels does. Split the tensor into axes
    # that are inside or outside the row, starting with the innermost.
    lengths: list[tuple[int, bool]] = []
    while len(row) > 1:
        regular = row == np.arange(len(row)) * row[1]
        count = len(row) if regular.all() else int(regular.argmin())
        lengths += (int(row[1]) // math.prod(n for n, _ in lengths), False), (count, True)
        row = row[::count]
        if not lengths[-2][0]:
            return None
    lengths.append((noise.size // math.prod(n for n, _ in lengths), False))
    kept = [(n, is_row) for n, is_row in reversed(lengths) if n != 1]
    shape = tuple(n for n, _ in kept)
    axes = tuple(axis for axis, (_, is_row) in enumerate(kept) if is_row)
    return (shape, axes) if math.prod(shape) == noise.size else None


def _gain_and_offset(run: _Function, op: Normalization, noises: Array) -> tuple[Array, Array]:
    """Fits each element's gain and offset by least squares, on noise too large for any guard."""
    results, units = np.array(list(map(run, noises))), [np.divide(*op.rows(x)) for x in noises]
    offset = (results[0] + run(-noises[0])) / 2
    return np.sum((results - offset) * units, axis=0) / np.square(units).sum(axis=0), offset


def _with_guard(
    run: _Function, op: Normalization, offset: Array, noise: Array
) -> Normalization | None:
    """Returns `op` with the guard that reproduces the results at every level, or else None."""
    x, lengths = op.rows(noise)
    noise, loud = noise / lengths, x / lengths * op.gain  # now a level is the length of each row
    allowed = _TOLERANCE * np.linalg.norm(loud)
    shares = []  # for each level, the result's size relative to the result without a guard
    for level in _LEVELS:
        result = run(noise * level) - offset
        shares.append(np.vdot(result, loud) / np.vdot(loud, loud))
        if not np.linalg.norm(result - shares[-1] * loud) <= allowed:
            return None
    fading = [(n, share) for n, share in zip(_LEVELS, shares, strict=True) if share < 0.9]
    level, share = fading[0] if fading else (0.0, 1.0)
    epsilons = {
        Guard.UNDER_ROOT: level * np.sqrt(share**-2 - 1),
        Guard.ADDED: level * (1 / share - 1),
        Guard.FLOOR: level / share,
    }
    for guard, epsilon in epsilons.items():
        op = replace(op, guard=guard, epsilon=max(float(epsilon), _LEAST_EPSILON))
        if np.allclose(_LEVELS / op.guarded(_LEVELS), shares, rtol=0, atol=_TOLERANCE):
            return op
    return None
