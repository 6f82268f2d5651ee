"""The fields of the TFLite schema that are accounted for, so that no other is passed over.

A flatbuffer's reader does not see a field that is newer than itself, though the field may change
what the model computes. So each table here has the number of its leading fields that are honoured,
or that cannot change a result. A later field that is set refuses whatever it belongs to.
"""

from typing import Any

import tflite

from utcodegen.frontends.tflite.table import first_set_field, has_elements, number_in

_NEWER = "a newer converter wrote it, so convert the model without that feature"
_PLAIN = "quantize it with one scale for each tensor or output channel"

_FIELD_COUNTS = {
    "Buffer": 3,
    "Model": 10,
    "Operator": 14,
    "OperatorCode": 4,
    "QuantizationParameters": 7,
    "SignatureDef": 5,
    "SubGraph": 6,
    "Tensor": 11,
}
# Each table of options, with that number and the operators that take it.
_OPTIONS = {
    "AddOptions": (2, "ADD"),
    "BatchMatMulOptions": (3, "BATCH_MATMUL"),
    "CallOnceOptions": (1, "CALL_ONCE"),
    "ConcatenationOptions": (2, "CONCATENATION"),
    "Conv2DOptions": (7, "CONV_2D"),
    "CumsumOptions": (2, "CUMSUM"),
    "DepthToSpaceOptions": (1, "DEPTH_TO_SPACE"),
    "DepthwiseConv2DOptions": (7, "DEPTHWISE_CONV_2D"),
    "DivOptions": (1, "DIV"),
    "FullyConnectedOptions": (6, "FULLY_CONNECTED"),
    "GatherOptions": (2, "GATHER"),
    "GeluOptions": (1, "GELU"),
    "IfOptions": (2, "IF"),
    "L2NormOptions": (1, "L2_NORMALIZATION"),
    "LeakyReluOptions": (1, "LEAKY_RELU"),
    "MirrorPadOptions": (1, "MIRROR_PAD"),
    "MulOptions": (1, "MUL"),
    "OneHotOptions": (1, "ONE_HOT"),
    "PackOptions": (2, "PACK"),
    "Pool2DOptions": (6, "AVERAGE_POOL_2D L2_POOL_2D MAX_POOL_2D"),
    "ReducerOptions": (1, "MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM"),
    "ReshapeOptions": (1, "RESHAPE"),
    "ResizeBilinearOptions": (4, "RESIZE_BILINEAR"),
    "ResizeNearestNeighborOptions": (2, "RESIZE_NEAREST_NEIGHBOR"),
    "SVDFOptions": (3, "SVDF"),
    "SoftmaxOptions": (1, "SOFTMAX"),
    "SpaceToDepthOptions": (1, "SPACE_TO_DEPTH"),
    "SqueezeOptions": (1, "SQUEEZE"),
    "StableHLOCompositeOptions": (5, "STABLEHLO_COMPOSITE"),
    "StridedSliceOptions": (6, "STRIDED_SLICE"),
    "SubOptions": (2, "SUB"),
    "TransposeConvOptions": (5, "TRANSPOSE_CONV"),
    "UnidirectionalSequenceLSTMOptions": (6, "UNIDIRECTIONAL_SEQUENCE_LSTM"),
    "UnpackOptions": (2, "UNPACK"),
    "VarHandleOptions": (2, "VAR_HANDLE"),
    "WhileOptions": (2, "WHILE"),
}
# These only repeat a type or a count that the operator's tensors show.
_REDUNDANT_OPTIONS = {
    "ArgMaxOptions": 1,
    "ArgMinOptions": 1,
    "CastOptions": 2,
    "ShapeOptions": 1,
    "SplitOptions": 1,
    "SplitVOptions": 1,
}

# The numbers of fields and the names of values that the `tflite` package is too old for.
_EXTERNAL_BUFFER, _QUANT_SPEC = 10, 5
_DETAILS = {1: "CustomQuantization", 2: "BlockwiseQuantization", 3: "MultiAxisQuantization"}
NEWER_NAMES = {
    tflite.TensorType: {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"},
    tflite.BuiltinOperator: {209: "STABLEHLO_CASE"},
}


def unknown_field(*readers: Any) -> str:
    """What is wrong with the first of these tables that has one set, or else nothing."""
    for reader in filter(None, readers):
        kind = type(reader).__name__
        if refusal := _field_past(reader, kind, _FIELD_COUNTS[kind]):
            return refusal
    return ""


def tensor_refusal(tensor: Any, quantization: Any) -> str:
    """Why the tensor cannot be used, in words that follow its name. Empty if it can."""
    if quantization and (details := quantization.DetailsType()):
        name = _DETAILS.get(details, f"quantization details of type {details}")
        return f"has {name}, which is not supported; {_PLAIN}"
    if number_in(tensor, _EXTERNAL_BUFFER):
        return "has its data in an external_buffer; convert the model into one file"
    return unknown_field(tensor, quantization)


def options_refusal(operator: str, kind: str, reader: Any) -> str:
    """The same for a builtin operator with a table of options of that `kind`."""
    if kind in _REDUNDANT_OPTIONS:
        return _field_past(reader, kind, _REDUNDANT_OPTIONS[kind])
    count, operators = _OPTIONS.get(kind, (0, operator))
    if operator not in operators.split() and first_set_field(reader, 0) is not None:
        return f"has the {kind} of another operator; convert the model again"
    if kind == "FullyConnectedOptions" and has_elements(reader, _QUANT_SPEC):
        return f"has a quant_spec, which is not supported; {_PLAIN}"
    if kind == "UnidirectionalSequenceLSTMOptions" and reader.DiagonalRecurrentTensors():
        return "has diagonal_recurrent_tensors, which is not supported; use a plain LSTM"
    return _field_past(reader, kind, count)


def _field_past(reader: Any, kind: str, count: int) -> str:
    field = first_set_field(reader, count)
    if field is None:
        return ""
    return f"sets field {field} of its {kind}, which is unknown and may change the result; {_NEWER}"
