"""Flatbuffer bytes to records. All access to the untrusted bytes happens here."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import tflite

from utcodegen import limits
from utcodegen.errors import ModelError
from utcodegen.frontends.tflite import schema
from utcodegen.frontends.tflite.custom_options import decode_custom_options
from utcodegen.frontends.tflite.records import ModelRecord, OperatorRecord, Option, TensorRecord
from utcodegen.frontends.tflite.table import number_in, quickened
from utcodegen.ir import INT32, UINT8, Array

_SCHEMA_VERSION = 3
_BUILTIN_CODE = 3  # the field of an operator code
_LONGEST_NAME = 1024  # of a tensor, which reports repeat for each use
_DAMAGED = "the file is cut short or damaged; export or download it again"
_EMPTY = np.empty(0, INT32)


def has_identifier(content: bytes) -> bool:
    return content[4:8] == b"TFL3"


def decode(content: bytes) -> ModelRecord:
    try:
        with limits.counting(*limits.STORED):
            return _model(content)
    # The flatbuffers library checks nothing itself; these are what a stray offset causes.
    except (struct.error, ValueError, TypeError, IndexError, OverflowError) as error:
        raise ModelError(_DAMAGED) from error


def has_trailing_buffers(content: bytes) -> bool:
    """Whether constants lie after the flatbuffer, in a file that `decode` takes."""
    model = tflite.Model.GetRootAs(content)
    tensors = (t for graph in _tables(model, "Subgraphs") for t in _tables(graph, "Tensors"))
    return any(model.Buffers(t.Buffer()).Offset() > 1 for t in tensors if t.Buffer())


def _model(content: bytes) -> ModelRecord:
    model = quickened(tflite.Model.GetRootAs(content))
    if model.Version() != _SCHEMA_VERSION:
        raise ModelError(
            f"it has schema version {model.Version()}, not {_SCHEMA_VERSION}; convert it again"
        )
    if not model.SubgraphsLength():
        raise ModelError(_DAMAGED)
    _check_counts(model, len(content))
    for table in model, *_tables(model, "Subgraphs"), *_tables(model, "OperatorCodes"):
        _require_known(table)
    codes = [_operator_code(code) for code in _tables(model, "OperatorCodes")]
    keys = (_text(entry.Name()) for entry in _tables(model, "Metadata"))
    if any(key.startswith("COMPRESSION_METADATA") for key in keys):
        raise ModelError("its weights are compressed; give the model as it was before compression")

    @cache
    def data(index: int) -> bytes:
        if index and index >= model.BuffersLength():
            raise ModelError(_DAMAGED)
        return _buffer(_require_known(quickened(model.Buffers(index))), content) if index else b""

    main, *others = (
        ModelRecord(
            tuple(_tensor(tensor, data) for tensor in _tables(graph, "Tensors")),
            tuple(_operator(op, codes, content) for op in _tables(graph, "Operators")),
            _vector(graph, "Inputs", limits.OPERANDS),
            _vector(graph, "Outputs", limits.OPERANDS),
        )
        for graph in _tables(model, "Subgraphs")
    )
    signatures = {
        _text(entry.SignatureKey()): entry.SubgraphIndex()
        for entry in map(_require_known, _tables(model, "SignatureDefs"))
    }
    if any(number > len(others) for number in signatures.values()):
        raise ModelError(_DAMAGED)
    description = _text(model.Description())
    return replace(main, others=tuple(others), signatures=signatures, description=description)


def _require_known(table: Any) -> Any:
    if refusal := schema.unknown_field(table):
        raise ModelError(f"it {refusal}")
    return table


def _check_counts(model: Any, file_bytes: int) -> None:
    """Reading a table is slow, so all are counted before any is read."""

    def count(parent: Any, field: str, limit: limits.Limit) -> None:
        length = getattr(parent, f"{field}Length")()
        if 4 * length > file_bytes:
            raise ModelError(_DAMAGED)
        limit.spend(length)

    for field in "Subgraphs", "OperatorCodes", "Metadata", "SignatureDefs":
        count(model, field, limits.ENTRIES)
    for graph in _tables(model, "Subgraphs"):
        count(graph, "Operators", limits.OPERATORS)
        count(graph, "Tensors", limits.TENSORS)
    limits.PORTS.check(sum(len(_array(model.Subgraphs(0), side)) for side in ("Inputs", "Outputs")))


def _tables(parent: Any, field: str) -> Iterator[Any]:
    count = getattr(parent, f"{field}Length")()
    return map(quickened, map(getattr(parent, field), range(count)))


def _array(table: Any, field: str) -> Array:
    """A view of the file. For a field that is absent, the package gives 0."""
    found = getattr(table, f"{field}AsNumpy")() if table else 0
    return found if isinstance(found, np.ndarray) else _EMPTY


def _vector(table: Any, field: str, limit: limits.Limit = limits.NUMBERS) -> tuple[Any, ...]:
    array = _array(table, field)
    limit.spend(len(array))
    return tuple(array.tolist())


def _shape(table: Any, field: str) -> tuple[Any, ...]:
    vector = _vector(table, field)
    limits.LIST.check(len(vector))
    return vector


def _bytes(table: Any, field: str) -> bytes:
    array = _array(table, field)
    limits.BYTES.spend(len(array))
    return array.tobytes()


def _text(raw: bytes | None) -> str:
    limits.TEXT.spend(len(raw or b""))
    return (raw or b"").decode(errors="replace")


@cache
def _names(enumeration: type) -> dict[int, str]:
    known = {number: name for name, number in vars(enumeration).items() if name[0] != "_"}
    return schema.NEWER_NAMES.get(enumeration, {}) | known


def _buffer(buffer: Any, content: bytes) -> bytes:
    return _trailing(content, buffer.Offset(), buffer.Size()) or _bytes(buffer, "Data")


def _trailing(content: bytes, offset: int, size: int) -> bytes:
    """Large models keep bytes after the flatbuffer. Offsets 0 and 1 mean that there are none."""
    if offset <= 1:
        return b""
    if offset + size > len(content):
        raise ModelError(_DAMAGED)
    limits.BYTES.spend(size)
    return content[offset : offset + size]


def _tensor(tensor: Any, data: Callable[[int], bytes]) -> TensorRecord:
    quantization = quickened(tensor.Quantization())
    kind = tensor.Type()
    return TensorRecord(
        name=_text(tensor.Name())[:_LONGEST_NAME],
        type=_names(tflite.TensorType).get(kind, f"type {kind}"),
        shape=_shape(tensor, "Shape"),
        scales=_vector(quantization, "Scale"),
        zero_points=_vector(quantization, "ZeroPoint"),
        quantized_dimension=quantization.QuantizedDimension() if quantization else 0,
        data=data(tensor.Buffer()),
        is_variable=tensor.IsVariable(),
        is_sparse=tensor.Sparsity() is not None,
        signature=_shape(tensor, "ShapeSignature"),
        refusal=schema.tensor_refusal(tensor, quantization),
    )


def _operator_code(code: Any) -> tuple[str, str]:
    # Writers fill the old one-byte field, the new four-byte field, or both. The package's
    # BuiltinCode() prefers the old field even where it is unset, so read the new one directly.
    number = max(number_in(code, _BUILTIN_CODE), code.DeprecatedBuiltinCode())
    return _names(tflite.BuiltinOperator).get(number, f"BUILTIN_{number}"), _text(code.CustomCode())


def _operator(operator: Any, codes: list[tuple[str, str]], content: bytes) -> OperatorRecord:
    name, custom_code = codes[operator.OpcodeIndex()]
    if name == "CUSTOM":
        place = operator.LargeCustomOptionsOffset(), operator.LargeCustomOptionsSize()
        stored = _trailing(content, *place) or _bytes(operator, "CustomOptions")
        kind, options, refusal = "", decode_custom_options(stored), ""
    else:
        kind, options, refusal = _builtin_options(name, operator)
    inputs, outputs, intermediates = (
        _vector(operator, field, limits.OPERANDS)
        for field in ("Inputs", "Outputs", "Intermediates")
    )
    refusal = refusal or schema.unknown_field(operator)
    return OperatorRecord(
        name, inputs, outputs, kind, options, custom_code, intermediates, refusal=refusal
    )


def _builtin_options(name: str, operator: Any) -> tuple[str, dict[str, Option], str]:
    """The name of the table, its fields, and any reason to refuse them."""
    for union in "BuiltinOptions", "BuiltinOptions2":
        table, number = getattr(operator, union)(), getattr(operator, f"{union}Type")()
        if not (table and number):
            continue
        kind = _names(getattr(tflite, union)).get(number, f"options of type {number}")
        # An empty table stands for one that the package lacks.
        reader = getattr(tflite, kind, tflite.AbsOptions)()
        reader.Init(table.Bytes, table.Pos)
        refusal = schema.options_refusal(name, kind, quickened(reader))
        return kind, {field: _option(reader, field) for field in _option_fields(kind)}, refusal
    return "", {}, ""


def _option(reader: Any, field: str) -> Option:
    if hasattr(reader, f"{field}AsNumpy"):
        is_bytes = _array(reader, field).dtype == UINT8
        return _bytes(reader, field) if is_bytes else _vector(reader, field)
    value = getattr(reader, field)()
    return value if isinstance(value, int | float) else _text(value)


@cache
def _option_fields(kind: str) -> list[str]:
    """Each field of an options table has a function that writes it, which gives its name."""
    prefix = f"{kind}Add"
    return [name.removeprefix(prefix) for name in dir(tflite) if name.startswith(prefix)]
