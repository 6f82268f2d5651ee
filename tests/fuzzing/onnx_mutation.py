"""Changes to an ONNX model that leave it a whole protocol buffer."""

import math
from contextlib import suppress

import numpy as np
from google.protobuf.message import DecodeError

from tests.frontends.onnx.builder import helper, onnx
from tests.fuzzing.target import mutate_bytes
from utcodegen.frontends.onnx.readers import READERS

_INTEGERS = *range(-3, 9), 0, 1, 1, 2, 127, -128, 255, 4000, 2**16, 2**31, 2**63 - 1, -(2**63)
_REALS = 0.0, -0.0, -1.0, 0.5, 1.0, 3.0, 1e-45, 1e-20, 1e9, 3e38, math.inf, -math.inf, math.nan
_WORDS = "", "SAME_UPPER", "SAME_LOWER", "VALID", "linear", "nearest", "edge", "wrap", "\x1b*/\n"
_ATTRIBUTES = (
    "allowzero alpha auto_pad axes axis beta block_size blocksize ceil_mode channels_last "
    "count_include_pad dilations epsilon group keepdims kernel_shape max min mode num_groups "
    "num_outputs output_dtype output_padding output_shape pads perm scales split strides to transA "
    "transB value value_floats value_ints"
)
_PLACES = "weights", "../weights", "missing", ".", "", "a\0b"
_TYPES = range(28)


def mutate_onnx(content, chance):
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        return mutate_bytes(content, chance)
    changes = _attribute, _attribute, _values, _values, _tensor, _wire, _node, _port, _external
    for _ in range(chance.choice((1, 1, 2, 3))):
        with suppress(Exception):  # there is no such part, or onnx cannot store it
            chance.choice(changes)(model.graph, chance)
    if chance.random() < 0.1 and model.opset_import:
        model.opset_import[0].version = chance.randrange(6, 28)
    return model.SerializeToString()


def _edit(items, chance, choices):
    """Replaces, adds or drops one."""
    at = chance.randrange(len(items) + 1)
    dropped, added = chance.choice(((1, 1), (1, 1), (1, 1), (0, 1), (1, 0)))
    items[:] = [*items[:at], *[chance.choice(choices)] * added, *items[at + dropped :]]


def _attribute(graph, chance):
    node = chance.choice(graph.node)
    if not node.attribute or chance.random() < 0.3:
        integers = chance.choices(_INTEGERS, k=chance.choice((1, 2, 4)))
        tensor = onnx.numpy_helper.from_array(np.array(integers))
        others = chance.choice(_REALS), chance.choice(_WORDS), tensor, onnx.GraphProto(), [0.5, 2.0]
        value = chance.choice((integers, integers[0], chance.choice(others)))
        node.attribute.append(helper.make_attribute(chance.choice(_ATTRIBUTES.split()), value))
        return
    attribute = chance.choice(node.attribute)
    attribute.i, attribute.f = chance.choice(_INTEGERS), chance.choice(_REALS)
    attribute.s = chance.choice(_WORDS).encode()
    _edit(attribute.ints, chance, _INTEGERS)
    if chance.random() < 0.1:
        node.attribute.remove(attribute)


def _constant(graph, chance):
    inside = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
    return chance.choice([*graph.initializer, *inside])


def _store(tensor, array):
    tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))


def _array(tensor):
    if tensor.external_data or tensor.data_location:
        raise ValueError
    return onnx.numpy_helper.to_array(tensor).copy()


def _values(graph, chance):
    tensor = _constant(graph, chance)
    array = _array(tensor)
    place = chance.choice((slice(None), chance.randrange(array.size)))
    value = np.array(chance.choice(_INTEGERS if array.dtype.kind in "iu" else _REALS))
    with np.errstate(all="ignore"):
        array.flat[place] = value.astype(array.dtype)
    _store(tensor, array)


def _tensor(graph, chance):
    """Its shape or its type, mostly with data to match."""
    tensor = _constant(graph, chance)
    array = _array(tensor)
    if chance.random() < 0.6:
        _edit(tensor.dims, chance, _INTEGERS)
    else:
        tensor.data_type = chance.choice(_TYPES)
    if chance.random() < 0.9 and math.prod(abs(n) or 1 for n in tensor.dims) < 2**14:
        dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
        with np.errstate(all="ignore"):
            _store(tensor, np.resize(array.real, tensor.dims).astype(dtype))


def _wire(graph, chance):
    """Makes missing inputs, cycles and tensors with two writers."""
    names = ["", "", *(name for node in graph.node for name in (*node.input, *node.output))]
    node = chance.choice(graph.node)
    _edit(chance.choice((node.input, node.input, node.output)), chance, names)


def _node(graph, chance):
    """Another operator in its place, or after it."""
    at = chance.randrange(len(graph.node))
    node = graph.node[at]
    if chance.random() < 0.6:
        result, node.output[0] = node.output[0], f"{node.output[0]}'"
        operands = [node.output[0], *chance.choice(graph.node).input[1:]]
        graph.node.insert(at + 1, helper.make_node("", operands, [result]))
        node = graph.node[at + 1]
        for port in graph.output:
            port.ClearField("type")
    node.domain, _, node.op_type = chance.choice(list(READERS)).rpartition(".")


def _port(graph, chance):
    declared = chance.choice([*graph.input, *graph.output[:1]]).type.tensor_type
    if chance.random() < 0.3:
        declared.elem_type = chance.choice(_TYPES)
        return
    sizes = [size.dim_value for size in declared.shape.dim]
    _edit(sizes, chance, _INTEGERS)
    declared.shape.CopyFrom(helper.make_tensor_type_proto(1, sizes).tensor_type.shape)


def _external(graph, chance):
    tensor = _constant(graph, chance)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    key = chance.choice(("location", "offset", "length"))
    value = chance.choice(_PLACES if key == "location" else _INTEGERS)
    tensor.external_data.add(key=key, value=str(value))
