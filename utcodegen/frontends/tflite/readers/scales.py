"""Honours the scales of operators that TFLite runs on bare codes.

Converters give such an operator one scale throughout, and then nothing here adds a node.
"""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial

from utcodegen.frontends.tflite.reading import Operator, Reader, Reading
from utcodegen.ir import FLOAT32, TensorType, Value, require
from utcodegen.ops.constraints import CODES
from utcodegen.ops.convert import Dequantize, Quantize, Requantize, needs_rescaling

Read = Callable[[Operator], Reading]

_REALS = TensorType(FLOAT32, ())


def rescaled(source: Operator, x: Value, out: TensorType) -> Value:
    """The same numbers, as codes of `out`."""
    return source.add(Requantize(), (x,), out) if needs_rescaling(x.type, out) else x


def _rescaling_inputs(read: Read, positions: tuple[int, ...] | None) -> Read:
    """For an operator that copies or picks codes of those inputs."""

    def read_rescaled(source: Operator) -> Reading:
        moved = positions or range(len(source.inputs))
        source.inputs = tuple(
            rescaled(source, x, source.outputs[0]) if x and position in moved else x
            for position, x in enumerate(source.inputs)
        )
        return read(source)

    return read_rescaled


def _rescaling_outputs(read: Read, position: int = 0) -> Read:
    """The same for one input that goes to several outputs, which may each have their own scale."""

    def read_rescaled(source: Operator) -> Reading:
        x, copying = source.input(position).type, copy(source)
        copying.outputs = tuple(
            replace(out, quantization=x.quantization) if needs_rescaling(x, out) else out
            for out in source.outputs
        )
        results = copying.finish(read(copying))
        return [rescaled(source, *pair) for pair in zip(results, source.outputs, strict=True)]

    return read_rescaled


def through_floats(read: Read, source: Operator) -> Reading:
    """Dequantizes the inputs, and quantizes the result. It is slow, and right for any scales."""
    real = copy(source)
    real.inputs = tuple(
        source.add(Dequantize(), (x,), _REALS) if x and x.type.dtype in CODES else x
        for x in source.inputs
    )
    real.outputs = (replace(_REALS, shape=source.outputs[0].shape),)
    return Quantize(), tuple(real.finish(read(real)))


def _blending(read: Read) -> Read:
    """For an operator that averages codes. To round before or after it would lose precision."""

    def read_blended(source: Operator) -> Reading:
        x, (out,) = source.input(0).type, source.outputs
        return through_floats(read, source) if needs_rescaling(x, out) else read(source)

    return read_blended


def _unscaled(read: Read, is_linear: bool = False) -> Read:
    """For arithmetic that takes int32 and int64 as plain numbers, so that scales must not matter.

    A linear operator, such as a sum, is right if all its tensors have the same scale.
    """

    def read_checked(source: Operator) -> Reading:
        tensors = (*(x.type for x in source.inputs if x), *source.outputs)
        scaled = [kind for kind in tensors if kind.dtype not in CODES and kind.scale > 0]
        scales = {kind.scale for kind in scaled} | (set() if is_linear else {1})
        require(
            len(scaled) < 2 or (len(scales) == 1 and not any(kind.zero_point for kind in scaled)),
            "its int32 or int64 tensors have scales that it would have to ignore; "
            "keep it in float, or quantize it to 8 or 16 bits",
        )
        return read(source)

    return read_checked


_OF_FIRST_INPUT = """
    BATCH_TO_SPACE_ND BROADCAST_TO CIRCULAR_BUFFER DEPTH_TO_SPACE EXPAND_DIMS GATHER GATHER_ND
    MAX_POOL_2D MIRROR_PAD PAD REDUCE_MAX REDUCE_MIN RESHAPE RESIZE_NEAREST_NEIGHBOR REVERSE_V2
    SLICE SPACE_TO_BATCH_ND SPACE_TO_DEPTH SQUEEZE STRIDED_SLICE TILE TRANSPOSE
"""
# The inputs whose codes reach an output as they are. None stands for all of them.
_COPIED_INPUTS: dict[str, tuple[int, ...] | None] = {
    **dict.fromkeys(_OF_FIRST_INPUT.split(), (0,)),
    **dict.fromkeys(("MAXIMUM", "MINIMUM", "PACK"), None),
    **dict.fromkeys(("EMBEDDING_LOOKUP", "FILL"), (1,)),
    **dict.fromkeys(("SELECT", "SELECT_V2"), (1, 2)),
    "DYNAMIC_UPDATE_SLICE": (0, 1),
    "ONE_HOT": (2, 3),
    "PADV2": (0, 2),
}
_LINEAR = """
    ABS ADD ADD_N CUMSUM EQUAL FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL MEAN NEG NOT_EQUAL
    SUB SUM
"""
_NONLINEAR = "DIV FLOOR_DIV MUL POW REDUCE_PROD SIGN SQUARE SQUARED_DIFFERENCE"
_RESCALING: dict[str, Callable[[Read], Read]] = {
    **{name: partial(_rescaling_inputs, positions=at) for name, at in _COPIED_INPUTS.items()},
    **dict.fromkeys(("SPLIT_V", "TOPK_V2", "UNPACK"), _rescaling_outputs),
    "SPLIT": partial(_rescaling_outputs, position=1),
    **dict.fromkeys(("AVERAGE_POOL_2D", "RESIZE_BILINEAR"), _blending),
}
_RULES: dict[str, Callable[[Read], Read]] = {
    **_RESCALING,
    **dict.fromkeys(_LINEAR.split(), partial(_unscaled, is_linear=True)),
    **dict.fromkeys(_NONLINEAR.split(), _unscaled),
}
RESCALED = frozenset({*_RESCALING, "CONCATENATION"})  # which has a rule of its own for uint8


def honouring_scales(readers: Mapping[str, Reader]) -> dict[str, Reader]:
    wrapped = {
        name: replace(readers[name], read=rule(readers[name].read)) for name, rule in _RULES.items()
    }
    return {**readers, **wrapped}
