"""The operators, types and ranks that TFLite Micro runs with the same results as utcodegen.

The exporter writes nothing else. The tests check this table against the `tflite-micro` package.
"""

from collections.abc import Sequence

from utcodegen.ir import Value, require

_CAST = "bool int8 int16 int32 uint32 float32"
TYPES = {
    name: frozenset(types.split())
    for types, names in {
        "bool": "LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL",
        "float32": "CEIL COS CUMSUM EXP FLOOR FLOOR_DIV FLOOR_MOD L2_POOL_2D LOG NEG ROUND SIN "
        "SQRT SQUARE CUSTOM",
        "int32 float32": "DIV",
        "int32 int64 float32": "GREATER GREATER_EQUAL LESS LESS_EQUAL",
        "bool int32 int64 float32": "EQUAL NOT_EQUAL",
        "int8 float32": "ARG_MAX ARG_MIN ELU GATHER GATHER_ND HARD_SWISH L2_NORMALIZATION "
        "LOG_SOFTMAX REDUCE_MAX REDUCE_MIN RESIZE_BILINEAR SVDF",
        "int8 int16 float32": "ABS AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D "
        "FULLY_CONNECTED LEAKY_RELU LOGISTIC MAX_POOL_2D MEAN PRELU RELU RELU6 "
        "RESIZE_NEAREST_NEIGHBOR RSQRT SELECT_V2 SOFTMAX SUM TANH TRANSPOSE TRANSPOSE_CONV "
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        "int8 int16 int32 float32": "ADD DYNAMIC_UPDATE_SLICE MUL PAD PADV2 SUB",
        "int8 int32 float32": "SQUARED_DIFFERENCE",
        "int8 int16 int32 int64 float32": "MAXIMUM MINIMUM",
        "bool int8 int16 int32 float32": "SLICE STRIDED_SLICE",
        "bool int8 int16 int32 int64 float32": "CONCATENATION",
        "bool int8 uint8 int16 int32 uint32 int64 uint64 float32": "BROADCAST_TO RESHAPE",
        "int8 uint8 int16": "DEQUANTIZE",
        "int8 uint8 int16 float32": "QUANTIZE",
        _CAST: "CAST",
    }.items()
    for name in names.split()
}
_ANY_TYPE = "ASSIGN_VARIABLE", "CALL_ONCE", "IF", "READ_VARIABLE", "VAR_HANDLE", "WHILE"
_DATA_POSITION = {"SELECT_V2": 1, "TRANSPOSE_CONV": 2}  # the input to check, if not the first
_MOST_AXES = {
    "BATCH_MATMUL": 5,
    "L2_NORMALIZATION": 4,
    "PAD": 5,
    "PADV2": 5,
    "PRELU": 4,
    "SLICE": 5,
}


def require_micro_kernel(
    name: str, inputs: Sequence[Value | None], outputs: Sequence[Value]
) -> None:
    if name in _ANY_TYPE:
        return
    require(name in TYPES, f"TFLite Micro has no {name}")
    x, out = inputs[_DATA_POSITION.get(name, 0)], outputs[0].type
    assert x
    given, made = x.type.dtype.name, out.dtype.name
    require(given in TYPES[name], f"TFLite Micro has no {name} for {given}")
    require(
        _has_output_type(name, given, made), f"TFLite Micro has no {name} from {given} to {made}"
    )
    rank = len(out.shape)
    require(rank <= _MOST_AXES.get(name, rank), f"TFLite Micro has no {name} for {rank} axes")


def _has_output_type(name: str, given: str, made: str) -> bool:
    match name:
        case "CAST":
            return made in _CAST.split()
        case "QUANTIZE" if "uint8" in (given, made):
            return "int8" in (given, made)
        case "QUANTIZE":
            return made in ("int8", "int16")
        case "ARG_MAX" | "ARG_MIN":
            return made == "int32"
    return made == given or made == "bool" or name == "DEQUANTIZE"
