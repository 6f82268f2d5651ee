"""The ways in which other runtimes are known to differ."""

from utcodegen.frontends.tflite.decode import has_trailing_buffers
from utcodegen.ir import FLOAT32, INT16, INT32, Node
from utcodegen.verification.peers.running import Peer

USUAL_KERNELS = (
    "That is expected: they round differently, for speed on a desktop, and it adds up over layers."
)
FLOAT_ROUNDING = "That is float rounding, which later layers magnify."

_FLOAT64_SCALES_BY = "0.dev20261023182759"  # the release of tflite-micro that the tests run


def explain(peer: Peer, node: Node, steps: float, stale_shape: bool) -> str | None:
    """Returns the known reason why a layer differs by up to `steps` on the same inputs, if any."""
    if peer.name == "litert":
        return _in_litert(node, steps)
    if stale_shape:
        return "TFLite Micro trusts the shape in the file, which is out of date here."
    return _in_tflite_micro(peer, node, steps)


def _in_tflite_micro(peer: Peer, node: Node, steps: float) -> str | None:
    operator, types = node.origin.operator, node.input_types
    if any(value.data is not None for value in node.inputs) and has_trailing_buffers(peer.model):
        return "TFLite Micro misses constants that are stored after the flatbuffer."
    if operator == "SPACE_TO_BATCH_ND" and types[0].zero_point:
        return "TFLite Micro does not pad this layer with the zero point."
    has_narrow_bias = [kind.dtype for kind in types[::2]] == [INT16, INT32]
    if operator in ("DEPTHWISE_CONV_2D", "TRANSPOSE_CONV") and has_narrow_bias:
        return "TFLite Micro misreads the 32-bit bias of this int16 layer."
    if operator == "FULLY_CONNECTED" and steps == 1 and peer.version < _FLOAT64_SCALES_BY:
        return "Older TFLite Micro multiplies this layer's scales in float32."
    return None


def _in_litert(node: Node, steps: float) -> str | None:
    operator = node.origin.operator
    if node.input_types[0].dtype == FLOAT32:
        return None
    if operator == "FULLY_CONNECTED" and steps == 1:
        return "LiteRT rounds this layer once, through a double. TFLite Micro rounds twice."
    if operator == "BATCH_MATMUL" and any(len(kind.scales) > 1 for kind in node.input_types):
        return "LiteRT takes a scale for each channel as a scale of 0 in this layer."
    if "LSTM" in operator:
        return "LiteRT has another sigmoid in its integer LSTM than TFLite Micro."
    return None
