"""Resource variables, which streaming models keep their history in."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from utcodegen.frontends.nodes import NodeList
from utcodegen.frontends.shapes import require_usable_shape
from utcodegen.frontends.tflite.readers.scales import rescaled
from utcodegen.frontends.tflite.reading import Operator, Reader, Reading
from utcodegen.frontends.tflite.tensors import HANDLE
from utcodegen.frontends.tflite.variables import blank, resource_name
from utcodegen.ir import STORED_TYPES, TensorType, Value, require
from utcodegen.ops.constraints import require_type
from utcodegen.ops.layout import Reshape
from utcodegen.support.text import shape_text


def _handle(source: Operator) -> Reading:
    resources, name = source.scope.context.resources, resource_name(source.record)
    if name not in resources:
        resources.append(name)
    return [source.constant(np.array(resources.index(name)), HANDLE)]


def _variable(source: Operator) -> Hashable:
    resources, handle = source.scope.context.resources, source.integers(0, "handle")
    require(handle.size == 1 and 0 <= handle.item() < len(resources), "it names no variable")
    return resources[int(handle.item())]


def _retyped(source: Operator, value: Value, kind: TensorType) -> Value:
    """Each operator gives a variable its own scale and shape."""
    value = rescaled(source, value, kind)
    return value if value.type == kind else source.add(Reshape(kind.shape), (value,), kind)


def _read(source: Operator) -> Reading:
    name, context, (out,) = _variable(source), source.scope.context, source.outputs
    initial = context.variables.initial.get(name)
    if initial is None:
        require_usable_shape(out.shape, source.origin.name)
        require_type(out, "variable", *STORED_TYPES)
        initial = blank(source.origin.name, out)
    changes = not context.initializing and not context.assigned.isdisjoint((name, None))
    value = context.variables.read(name, initial) if changes else initial
    return [_retyped(source, value, replace(out, shape=value.type.shape))]


def _assign(source: Operator) -> Reading:
    name, context, value = _variable(source), source.scope.context, source.input(1)
    require_type(value.type, "value", *STORED_TYPES)
    if context.initializing:
        require(value.data is not None, "a variable's initial value must be a constant")
        require(name not in context.variables.old, "it initializes a variable after its first use")
        context.variables.initial[name] = value
        return []
    kind = context.variables.read(name, blank(value.name, value.type)).type
    require(
        kind.size == value.type.size,
        f"it gives a {shape_text(kind.shape)} variable a {shape_text(value.type.shape)} value",
    )
    context.variables.current[name] = _retyped(source, value, kind)
    return []


def _call_once(source: Operator) -> Reading:
    scope, nodes = source.scope, NodeList()
    require(not scope.depth, "it must be in the main graph")
    scope.context.initializing = True
    try:
        scope.call(source, source.option("InitSubgraphIndex"), (), nodes)
    finally:
        scope.context.initializing = False
    require(not nodes, "its subgraph must compute constants only")
    return []


READERS = {
    "ASSIGN_VARIABLE": Reader(_assign, "any", "A variable keeps one size", outputs=0),
    "CALL_ONCE": Reader(_call_once, "any", "Runs at build time, and gives the initial state", 0),
    "READ_VARIABLE": Reader(_read, "any", "A variable that no run assigns is a constant"),
    "VAR_HANDLE": Reader(_handle, "any"),
}
