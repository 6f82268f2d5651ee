"""Converts tensor records to typed values."""

import numpy as np

from utcodegen.frontends.shapes import require_usable_shape, tensor_label
from utcodegen.frontends.tflite.records import TensorRecord
from utcodegen.ir import INT32, Quantization, TensorType, UnsupportedError, Value, require

HANDLE = TensorType(INT32, ())  # a resource handle is a constant that holds a variable's number

_NUMPY_TYPES = {
    "BOOL",
    *(f"FLOAT{bits}" for bits in (16, 32, 64)),
    *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
}


def declared_type(record: TensorRecord) -> TensorType:
    """Returns the type as stored. A computed tensor's shape may be stale, or contain -1."""
    if record.refusal:
        raise UnsupportedError(f"{tensor_label(record.name)} {record.refusal}")
    if record.type == "RESOURCE":
        return HANDLE
    packed = record.type == "INT4"
    require(
        packed or record.type in _NUMPY_TYPES,
        f"{tensor_label(record.name)} holds {record.type.lower()}, which is not supported",
    )
    dtype = np.dtype("int8" if packed else record.type.lower())
    quantization = None
    if record.scales and dtype.kind in "iu":
        scales = tuple(np.array(record.scales, np.float32))
        quantization = Quantization(scales, record.zero_points or (0,), record.quantized_dimension)
    return TensorType(dtype, record.shape, quantization, 4 if packed else None)


def constant(record: TensorRecord) -> Value:
    label = tensor_label(record.name)
    require(not record.refusal, f"{label} {record.refusal}")
    require(record.data or 0 in record.shape, f"{label} is read before anything writes it")
    require(not record.is_sparse, f"{label} is sparse; export the model without sparsity")
    require_usable_shape(record.shape, record.name)
    kind = declared_type(record)
    require(
        len(record.data) >= kind.nbytes,
        f"{label} has {len(record.data)} bytes of data but needs {kind.nbytes}",
    )
    if kind.packed_bits:
        pairs = np.frombuffer(record.data, np.int8)
        elements = np.stack([(pairs << 4) >> 4, pairs >> 4], axis=1).ravel()[: kind.size]
    else:
        elements = np.frombuffer(record.data, kind.dtype, kind.size)
    if kind.dtype.kind == "b":  # any nonzero byte is true, but a C++ bool must be 0 or 1
        elements = elements.view(np.uint8) != 0
    return Value(record.name, kind, elements.reshape(kind.shape))
