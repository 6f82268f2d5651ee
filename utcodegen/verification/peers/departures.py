"""Where utcodegen gives the true result, and TFLite Micro and LiteRT give another.

docs/numerics.md lists the same cases.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from utcodegen.fixed.overflow import would_wrap
from utcodegen.frontends.tflite.readers.scales import RESCALED
from utcodegen.frontends.tflite.records import ABSENT, ModelRecord, OperatorRecord
from utcodegen.ir import FLOAT32, INT8, INT16, Array, Node
from utcodegen.ops.arithmetic import Arithmetic
from utcodegen.ops.audio.channels import ChannelLog
from utcodegen.ops.binary import Compare
from utcodegen.ops.convert import Quantize, Requantize
from utcodegen.ops.curves import Sigmoid
from utcodegen.ops.pool import MaxPool2D
from utcodegen.ops.recurrent.lstm import Lstm
from utcodegen.ops.recurrent.svdf import Svdf
from utcodegen.ops.reduce import Extreme
from utcodegen.ops.resize import ResizeBilinear
from utcodegen.ops.softmax import LogSoftmax, Softmax
from utcodegen.ops.unary import Sampled
from utcodegen.ops.weighted.base import Weighted
from utcodegen.reference import evaluate

ZEROS_LIKE = "TFLite fills ZEROS_LIKE with code 0, where the number 0 is the zero point."
_IGNORED_SCALES = "TFLite copies codes here, although their scales or zero points differ."
_OWN_RESCALING = (
    "QUANTIZE",
    "RELU",
    "RELU6",
    "RELU_0_TO_1",
    "RELU_N1_TO_1",
    "ADD_N",
    "CONCATENATION",
)


def departure(model: ModelRecord, node: Node, inputs: Sequence[Array]) -> str | None:
    """Returns the reason why TFLite may be wrong for these inputs, or None if none is known."""
    if would_wrap(lambda: evaluate(node, inputs)):
        return "TFLite's integers overflow in this layer, and wrap."
    return _in_the_file(model, node) or _in_the_formula(node, inputs)


def wrong_zeros(model: ModelRecord) -> Iterator[tuple[int, OperatorRecord]]:
    """Yields each ZEROS_LIKE whose zero point is not 0. These are folded, so no node shows them."""
    for index, operator in enumerate(model.operators):
        if operator.kind == "ZEROS_LIKE" and any(model.tensors[operator.outputs[0]].zero_points):
            yield index, operator


def _in_the_file(model: ModelRecord, node: Node) -> str | None:
    """Looks for a cause in the file itself, since importing rescales constants and hides it."""
    operator = model.operators[node.origin.index]
    if any(zeros.outputs[0] in operator.inputs for _, zeros in wrong_zeros(model)):
        return ZEROS_LIKE
    tensors = [model.tensors[i] for i in (*operator.inputs, *operator.outputs) if i != ABSENT]
    codings = {(t.scales, t.zero_points) for t in tensors if t.scales}
    if operator.kind in RESCALED and len(codings) > 1:
        return _IGNORED_SCALES
    x, name = node.input_types[0], node.origin.operator
    if name in ("ADD_N", "CUMSUM") and x.dtype == INT8 and x.zero_point:
        return "TFLite Micro counts the input's zero point once too often."
    if isinstance(node.op, Requantize) and name not in _OWN_RESCALING:
        return _IGNORED_SCALES
    if isinstance(node.op, Quantize) and name != "QUANTIZE":
        return "TFLite's integer arithmetic is not precise with these scales, so this uses floats."
    return None


def _in_the_formula(node: Node, inputs: Sequence[Array]) -> str | None:
    op, x, out = node.op, node.input_types[0], node.output_types[0]
    if x.dtype == FLOAT32:
        is_clamped = isinstance(op, Arithmetic | Extreme | MaxPool2D | Weighted)
        if is_clamped and any(np.isinf(y).any() for y in (*inputs, *evaluate(node, inputs))):
            return "TFLite turns an infinity into the largest float."
        return None
    match op:
        case Compare() if x.scale and not op.is_as_in_tflite(node.input_types):
            return "TFLite compares in steps of 1/256, or without the scales."
        case Sigmoid() if not op.is_in_fixed_point(x):
            return "With a scale this coarse, TFLite Micro saturates the codes next to 0."
        case Sampled() if x.dtype == INT16 and op.patch(x, out)[1].size:
            return "TFLite joins samples of this function with lines, also where it bends sharply."
        case LogSoftmax() if op.scaling(x)[0] < 2**35 / 31:
            return "With this scale, TFLite gives the lowest code from -15.5 on, and not from -16."
        case Softmax() if x.dtype == INT16 and x.shape[-1] > 64:
            return "TFLite takes no exponential as less than exp(-10), which adds up in a long row."
        case ResizeBilinear() if op.drifts(x, 1) or op.drifts(x, 2):
            return "TFLite rounds the step between samples, so their positions drift."
        case Svdf() if node.input_types[-1].zero_point:
            return "TFLite Micro adds the state's zero point after saturating, and lets that wrap."
        case Svdf() if (clamp := node.requant()) and (clamp.low, clamp.high) != (-128, 127):
            return "TFLite Micro ignores the activation of an integer SVDF."
        case Lstm() if np.log2(float(node.input_types[-1].scale)) % 1:
            return "TFLite Micro takes the cell state's scale as the nearest power of two."
        case ChannelLog() if op.needs_true_slope:
            return "TFLite Micro hardly interpolates between the entries of its logarithm table."
        case Weighted() if (requant := node.requant()) and (requant.shift == -31).any():
            return "TFLite takes a multiplier below 2^-32 as 0, and loses that channel's bias."
    return None
