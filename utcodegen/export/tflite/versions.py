"""Chooses an operator's version, so that a runtime too old for its types or options refuses it."""

from collections.abc import Iterator, Sequence

from utcodegen.frontends.tflite.records import OperatorRecord, TensorRecord

# For each operator, the versions that introduced int8 and int16.
_BY_TYPE = {
    name: dict(zip(("INT8", "INT16"), versions, strict=True))
    for versions, names in {
        (1, 2): "LEAKY_RELU",
        (1, 3): "GATHER_ND",
        (2, 1): "ARG_MAX ARG_MIN L2_NORMALIZATION LOG_SOFTMAX SQUARED_DIFFERENCE SUM",
        (2, 2): "STRIDED_SLICE",
        (2, 3): "ABS ADD AVERAGE_POOL_2D BATCH_MATMUL CONCATENATION DEQUANTIZE LOGISTIC MEAN PAD "
        "MAX_POOL_2D PADV2 REDUCE_MAX REDUCE_MIN RELU RELU6 RSQRT SOFTMAX TANH",
        (2, 4): "GATHER MAXIMUM MINIMUM MUL RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SLICE",
        (2, 5): "SUB TRANSPOSE",
        (3, 3): "BROADCAST_TO SVDF",
        (3, 4): "CONV_2D",
        (3, 5): "DEPTHWISE_CONV_2D",
        (4, 7): "FULLY_CONNECTED",
        (1, 4): "DYNAMIC_UPDATE_SLICE",
        (1, 5): "UNIDIRECTIONAL_SEQUENCE_LSTM",
    }.items()
    for name in names.split()
}
_INT4_WEIGHTS = {"CONV_2D": 7, "DEPTHWISE_CONV_2D": 7, "FULLY_CONNECTED": 10}
_BEYOND_RANK_4 = {"PAD": 4, "PADV2": 4, "SLICE": 5, "TRANSPOSE": 4}
_BY_OPTION = {
    ("FULLY_CONNECTED", "KeepNumDims"): 5,
    ("GATHER", "BatchDims"): 5,
    ("RESIZE_BILINEAR", "HalfPixelCenters"): 3,
    ("RESIZE_NEAREST_NEIGHBOR", "AlignCorners"): 3,
    ("RESIZE_NEAREST_NEIGHBOR", "HalfPixelCenters"): 3,
    ("TRANSPOSE_CONV", "FusedActivationFunction"): 4,
}


def version(operator: OperatorRecord, tensors: Sequence[TensorRecord]) -> int:
    return max(_needed(operator, tensors), default=1) if operator.inputs else 1


def _needed(operator: OperatorRecord, tensors: Sequence[TensorRecord]) -> Iterator[int]:
    name, x, last = operator.name, tensors[operator.inputs[0]], len(operator.inputs) - 1
    second = tensors[operator.inputs[min(1, last)]]
    yield _BY_TYPE.get(name, {}).get(x.type, 1)
    yield from (_BY_OPTION.get((name, key), 1) for key, on in operator.options.items() if on)
    if second.type == "INT4":
        yield _INT4_WEIGHTS[name]
    if len(x.shape) > 4:
        yield _BEYOND_RANK_4.get(name, 1)
    if name == "CONV_2D" and x.shape[3] != second.shape[3]:
        yield 6
    if name == "TRANSPOSE_CONV":  # we always write a bias, which needs version 3
        yield 3
    if name in ("MUL", "QUANTIZE"):
        out = tensors[operator.outputs[0]]
        if name == "QUANTIZE" and out.type == "INT16":
            yield 2
        if name == "MUL" and out.scales and x.scales[0] * second.scales[0] >= out.scales[0]:
            yield 3
