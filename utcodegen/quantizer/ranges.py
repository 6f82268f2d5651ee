"""Works out the range of real values that each tensor's codes must cover."""

import math
from collections.abc import Collection, Mapping

from utcodegen.ir import INT8, Graph, Node, Tensor, Value
from utcodegen.ops.arithmetic import Add, Arithmetic
from utcodegen.ops.convert import Dequantize, Requantize
from utcodegen.ops.elementwise import every_byte
from utcodegen.ops.indexing import Gather, MovingSlice
from utcodegen.ops.recurrent.svdf import Svdf
from utcodegen.ops.softmax import Softmax
from utcodegen.ops.unary import Unary
from utcodegen.ops.weighted.base import Weighted
from utcodegen.quantizer.kernels import computed_reals, fixed_coding, keeps_scale, selects
from utcodegen.quantizer.recipe import Recipe
from utcodegen.quantizer.statistics import Peaks, Range

Ranges = dict[Value, Range]

MASKED = -1000  # a softmax's input below this has had a mask added
_EVERYTHING = Range(-math.inf, math.inf)
_NEGLIGIBLE_EXPONENT = 12  # exp(-12) is less than half a step of any softmax output


def range_of(value: Value, ranges: Mapping[Value, Range]) -> Range:
    return ranges[value] if value.data is None else Range.of(value.data)


def possible(graph: Graph, peaks: Mapping[Value, Peaks], recipe: Recipe) -> Ranges:
    """Returns the range that each tensor is likely to take, which can exceed what was seen."""
    ranges = {value: found.seen() for value, found in peaks.items()}
    for node in graph.nodes:
        op = node.op
        for out in computed_reals(node.outputs):
            if isinstance(op, Gather | MovingSlice):  # other samples may pick other rows
                ranges[out] = range_of(node.inputs[0], ranges)
            elif isinstance(op, Dequantize) and (x := node.input_types[0]).dtype.itemsize == 1:
                ranges[out] = Range.of(op.compute((Tensor(x, every_byte(x.dtype)),), out.type))
            elif recipe.method == "expected" and not fixed_coding(op, recipe.activations):
                limits = _EVERYTHING
                if keeps_scale(op):
                    limits = ranges[out].hull(*(ranges[x] for x in computed_reals(node.inputs)))
                elif isinstance(op, Weighted | Arithmetic | Svdf):
                    limits = Range(*op.activation.value)
                ranges[out] = peaks[out].expected().within(*limits)
    return ranges


def relevant(
    graph: Graph,
    ranges: Ranges,
    floors: Mapping[Node, float],
    islands: Collection[Node],
    recipe: Recipe,
) -> Ranges:
    """Clips each tensor's range where the layers that read it saturate anyway.

    The flat ends of a sigmoid are an example. For each softmax whose input is masked, `floors`
    holds the smallest of its rows' maxima. Inputs far below that all give 0.
    """
    needs = dict.fromkeys(graph.results, _EVERYTHING)

    def narrowed(value: Value) -> Range:
        return ranges[value].within(*needs.get(value, _EVERYTHING))

    for node in reversed(graph.nodes):
        outputs = [narrowed(out) for out in computed_reals(node.outputs)]
        for position, x in enumerate(node.inputs):
            if node in floors and isinstance(node.op, Softmax):
                need = Range(floors[node] - _NEGLIGIBLE_EXPONENT / node.op.beta, math.inf)
            elif isinstance(node.op, Unary) and node not in islands:
                need = _unsaturated(node.op.name, 8 if recipe.activations == INT8 else 16)
            else:
                need = passed_on(node, position, outputs[0], ranges) if outputs else _EVERYTHING
            needs[x] = need.hull(needs.get(x, need))
    return {value: narrowed(value) for value in ranges}


def passed_on(node: Node, position: int, out: Range, ranges: Mapping[Value, Range]) -> Range:
    """Returns the range of an input beyond which the node's output would be outside `out`."""
    if selects(node.op) or isinstance(node.op, Requantize):
        return out
    if isinstance(node.op, Add):
        other = range_of(node.inputs[1 - position], ranges)
        return Range(out.low - other.high, out.high - other.low)
    return _EVERYTHING


def _unsaturated(function: str, bits: int) -> Range:
    """Returns the input range outside which the function is within half a step of its limit."""
    edge = (bits + 1) * math.log(2)
    return {
        "LOGISTIC": Range(-edge, edge),
        "TANH": Range(-edge / 2, edge / 2),
        "ELU": Range(-edge, math.inf),
        "HARD_SWISH": Range(-3, math.inf),
    }.get(function, _EVERYTHING)
