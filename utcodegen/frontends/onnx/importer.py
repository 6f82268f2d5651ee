"""Converts an ONNX model to a graph."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx

from utcodegen import limits
from utcodegen.errors import ModelError
from utcodegen.frontends.imported import Imported, Problem
from utcodegen.frontends.onnx.affine import fold_affine
from utcodegen.frontends.onnx.attributes import require_accepted
from utcodegen.frontends.onnx.decode import ONNX_ERRORS, array_of, computed_as, decode, element_type
from utcodegen.frontends.onnx.integers import use_integers
from utcodegen.frontends.onnx.placement import Placed
from utcodegen.frontends.onnx.readers import READERS
from utcodegen.frontends.onnx.reading import Context, Operator
from utcodegen.frontends.onnx.size import reserve
from utcodegen.frontends.shapes import input_shape, require_known_inputs, tensor_label
from utcodegen.ir import (
    STORED_TYPES,
    Graph,
    Origin,
    Shape,
    TensorType,
    UnsupportedError,
    Value,
    require,
    verify_graph,
)
from utcodegen.ops.constraints import require_type
from utcodegen.passes.dead_code import remove_dead_nodes
from utcodegen.passes.folding import fold_activations
from utcodegen.support.text import printable

_ADVICE = (
    "docs/onnx.md lists what works. Replace or cut off these layers, and export the model again."
)
_FUSED = "ONNX Runtime's optimizer made this operator; give the model as it was before that"
_UNSUPPORTED = {
    f"com.microsoft.{name}": _FUSED
    for name in (
        *("BiasGelu", "DynamicQuantizeMatMul", "FastGelu", "FusedConv", "FusedGemm", "FusedMatMul"),
        *("MatMulIntegerToFloat", "NhwcMaxPool", "QuickGelu", "SkipLayerNormalization"),
        *("nchwc.Conv", "nchwc.ReorderInput", "nchwc.ReorderOutput"),
    )
}
_STANDARD = "", "ai.onnx"
_OLDEST_OPSET = 7  # earlier ones broadcast by other rules


def import_model(content: bytes, folder: Path, input_shapes: Mapping[int, Shape]) -> Imported:
    try:
        with np.errstate(all="ignore"):
            return _Importer(decode(content), folder, input_shapes).imported()
    except UnsupportedError as error:
        raise ModelError(f"{error}; export it again") from None


class _Importer:
    def __init__(self, model: onnx.ModelProto, folder: Path, shapes: Mapping[int, Shape]) -> None:
        self._model, self._context = model, Context(folder)
        versions = (entry.version for entry in model.opset_import if entry.domain in _STANDARD)
        self._opset = max(versions, default=0)
        if self._opset < _OLDEST_OPSET:
            raise ModelError(
                f"its opset is {self._opset}, below {_OLDEST_OPSET}; export it with a later one, "
                "or raise it with `onnx.version_converter`"
            )
        if model.graph.sparse_initializer:
            raise ModelError("it has sparse weights; export it with dense ones")
        self._tensors: dict[str, Placed] = {}
        self._unknown: set[str] = set()  # outputs of unsupported operators, of unknown type
        for tensor in model.graph.initializer:
            source = Operator(self._context, Origin(0, "", tensor.name))
            self._tensors[tensor.name] = source.constant(array_of(tensor, folder))
        # Older exporters list the weights among the inputs.
        self._ports = [port for port in model.graph.input if port.name not in self._tensors]
        limits.PORTS.check(len(self._ports))
        require_known_inputs(shapes, len(self._ports))
        self._inputs = tuple(_input(port, i, shapes.get(i)) for i, port in enumerate(self._ports))
        require(len({x.name for x in self._inputs}) == len(self._inputs), "it lists an input twice")
        self._tensors |= {x.name: Placed.of(x) for x in self._inputs}

    def imported(self) -> Imported:
        problems, nodes = [], self._context.nodes
        for index, node in enumerate(self._model.graph.node):
            origin = Origin(index, printable(_kind(node)), next(iter(node.output), node.name))
            try:
                self._read(node, origin)
            except UnsupportedError as error:
                problems.append(Problem(origin, str(error)))
            for name in node.output:
                if name in self._used and name not in self._tensors:
                    self._assume(name)
        ports = self._model.graph.output
        if problems:
            outputs = tuple(self._output(port) for port in ports if port.name in self._tensors)
            return Imported(Graph(tuple(nodes), self._inputs, outputs), tuple(problems), _ADVICE)
        outputs = tuple(map(self._output, ports))
        for index, (port, value) in enumerate(zip(ports, outputs, strict=True)):
            declared = port.type.tensor_type.elem_type
            kind = replace(value.type, dtype=element_type(declared)) if declared else value.type
            require_type(kind, f"model's output {index}", *STORED_TYPES)
            require_type(value.type, f"model's output {index}", kind.dtype)
        graph = remove_dead_nodes(Graph(tuple(nodes), self._inputs, outputs))
        grids = self._context.grids
        with limits.counting(*limits.READING):  # these rewrites build every node again
            graph = fold_activations(use_integers(fold_affine(graph, grids), grids))
        graph = _with_file_macs(graph, self._context.file_macs)
        verify_graph(graph)
        return Imported(graph, (), _ADVICE)

    def _read(self, node: onnx.NodeProto, origin: Origin) -> None:
        reader = READERS.get(_kind(node))
        if reader is None:
            raise UnsupportedError(_UNSUPPORTED.get(_kind(node), "this operator is not supported"))
        require_accepted(node)
        if self._unknown.intersection(node.input):
            return
        inputs = [self._tensor(name) if name else None for name in node.input]
        limits.ONNX_ELEMENTS.spend(sum(x.places.size for x in inputs if x))
        attributes = {attribute.name: attribute for attribute in node.attribute}
        source = Operator(self._context, origin, self._opset, inputs, attributes, len(node.output))
        try:
            results = reader(source)
        except (ValueError, IndexError, ArithmeticError) as error:  # from NumPy and the toolbox
            reason = printable(str(error))
            raise UnsupportedError(f"its inputs and attributes do not agree: {reason}") from error
        results = results if isinstance(results, list) else [results]
        for name in node.output[len(results) :]:
            require(name not in self._used, f"its output {tensor_label(name)} cannot be computed")
        for name, result in zip(node.output, results, strict=False):
            require(name not in self._tensors, "its output already has a value")
            reserve(result.shape, name)
            self._tensors |= {name: result} if name else {}

    def _tensor(self, name: str) -> Placed:
        require(name in self._tensors, f"{tensor_label(name)} is read before anything writes it")
        return self._tensors[name]

    def _output(self, port: onnx.ValueInfoProto) -> Value:
        origin = Origin(len(self._model.graph.node), "Output", port.name)
        reserve((x := self._tensor(port.name)).shape, port.name)
        return Operator(self._context, origin).arranged(x)

    def _assume(self, name: str) -> None:
        """Gives an output that could not be computed the type that ONNX's own inference finds.

        The operators that follow can then still be checked, and their problems reported too.
        """
        with suppress(UnsupportedError, KeyError):
            declared = self._inferred[name].tensor_type
            require(declared.HasField("shape"), "the rank is unknown")
            shape = _stored_shape(declared)
            reserve(shape, name)
            kind = TensorType(computed_as(element_type(declared.elem_type)), shape)
            self._tensors[name] = Placed.of(Value(name, kind))
            return
        self._unknown.add(name)

    @cached_property
    def _used(self) -> set[str]:
        graph = self._model.graph
        read = {name for node in graph.node for name in node.input if name}
        return read | {port.name for port in graph.output}

    @cached_property
    def _inferred(self) -> dict[str, onnx.TypeProto]:
        for port, value in zip(self._ports, self._inputs, strict=True):
            dimensions = port.type.tensor_type.shape.dim
            for dimension, n in zip(dimensions, value.type.shape, strict=False):
                dimension.dim_value = n
        graph = self._model.graph
        with suppress(*ONNX_ERRORS):
            graph = onnx.shape_inference.infer_shapes(self._model).graph
        return {info.name: info.type for info in (*graph.value_info, *graph.output)}


def _with_file_macs(graph: Graph, stated: Mapping[Origin, int]) -> Graph:
    """Records on each layer the number of MACs that the file asks for.

    A layer runs twice if its result is needed at two scales, but is counted only once.
    """
    nodes, left = list(graph.nodes), dict(stated)
    for place, node in enumerate(nodes):
        if node.macs():
            nodes[place] = replace(node, file_macs=left.get(node.origin))
            left[node.origin] = 0
    return replace(graph, nodes=tuple(nodes))


def _kind(node: onnx.NodeProto) -> str:
    return node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"


def _stored_shape(declared: onnx.TypeProto.Tensor) -> Shape:
    return tuple(n.dim_value if n.HasField("dim_value") else -1 for n in declared.shape.dim)


def _input(port: onnx.ValueInfoProto, position: int, given: Shape | None) -> Value:
    require(port.type.HasField("tensor_type"), f"input {position} is not a tensor")
    declared = port.type.tensor_type
    if not (given or declared.HasField("shape")):
        raise ModelError(f"input {position} has no shape; set it with --input-shape {position}=NxN")
    stored = _stored_shape(declared) if declared.HasField("shape") else (-1,) * len(given or ())
    free = {axis for axis, n in enumerate(stored) if n < 0}
    shape = input_shape(port.name, position, stored, free, given)
    reserve(shape, port.name)
    kind = TensorType(element_type(declared.elem_type), shape)
    require_type(kind, f"model's input {position}", *STORED_TYPES)
    return Value(port.name, kind)
