"""Operators that move elements. Each generator adds one random layer of a given element type."""

import math
from functools import partial

import numpy as np

from tests.cases.net import Sweep
from utcodegen.frontends.tflite.readers import READERS

_LENGTHS = (1, 2, 3, 4, 5, 6, 8)


def any_shape(net, least=1, most=4):
    return [net.pick(*_LENGTHS) for _ in range(net.between(least, most))]


def any_axis(net, rank):
    return net.between(-rank, rank - 1)


def any_input(net, kind, least=1, most=4):
    x = net.input(any_shape(net, least, most), kind=kind)
    return x, list(net.shape(x))


def another(net, x, shape):
    net.inputs.append(net.like(x, shape))
    return net.inputs[-1]


def constant_like(net, x, shape):
    tensor, dtype = net.like(x, shape), net.tensors[x].type.lower()
    data = net.random.integers(-128, 128, shape).astype(dtype)
    net.change(tensor, data=data.tobytes())
    return tensor


def layer(net, name, inputs, shape, like=None, **options):
    """Inputs that are lists become constants."""
    inputs = [net.integers(x) if isinstance(x, list) else x for x in inputs]
    out = net.like(inputs[0] if like is None else like, shape)
    table = {"MIRROR_PAD": "MirrorPad"}.get(name, name.title().replace("_", ""))
    return net.operator(name, inputs, out, f"{table}Options" if options else "", **options)


def start_within(net, last):
    """An input, clamped from 0 to `last`."""
    start = net.input((len(last),), kind="INT32")
    for name, bound in ("MAXIMUM", [0] * len(last)), ("MINIMUM", last):
        start = layer(net, name, [start, bound], (len(last),))
    return start


def indices(net, shape, counts, varying=None):
    """Valid indices. To make them vary, an input picks which of two sets of them a pool holds."""
    first, second = (net.random.integers(0, counts, (n, *shape), np.int32) for n in (2, 1))
    if not (net.pick(True, False) if varying is None else varying):
        return net.constant(first[0, ...])
    corner = start_within(net, [1] + [0] * len(shape))
    inputs = [net.constant(first), net.constant(second), corner]
    pool = layer(net, "DYNAMIC_UPDATE_SLICE", inputs, first.shape)
    sliced = layer(net, "SLICE", [pool, [0] * first.ndim, list(second.shape)], second.shape)
    return layer(net, "RESHAPE", [sliced, list(shape)], shape)


def strided_slice(net, kind, micro=False):
    x, shape = any_input(net, kind)
    index, entries, masks = [], [], dict.fromkeys(["Begin", "End", "ShrinkAxis"], 0)
    if not micro:
        masks |= {"Ellipsis": 0, "NewAxis": 0}

    def add(subscript, entry, *names):
        for name in names:
            masks[name] |= 1 << len(index)
        index.append(subscript)
        entries.append(entry)

    extra = None if micro else net.pick(None, "Ellipsis", "NewAxis")
    special = net.between(0, len(shape) - 1)
    for axis, n in enumerate(shape):
        if axis == special and extra:
            add(... if extra == "Ellipsis" else None, (0, 0, 1), extra)
            if extra == "Ellipsis":
                continue
        step, low = net.pick(1, 1, 1, 2, 3, -1, -2), net.between(0, n // 2)
        high = net.between(low, n - 1)
        if net.between(0, 5) == 0:
            add(high - n, (high - n, 0, 1), "ShrinkAxis")
            continue
        begin, end = (low, net.pick(high + 1, 99)) if step > 0 else (high, low - n - 1)
        begin -= net.pick(0, n)
        open_ends = [name for name in ("Begin", "End") if net.pick(True, False, False)]
        ends = (None if name in open_ends else at for name, at in [("Begin", begin), ("End", end)])
        add(slice(*ends, step), (begin, end, step), *open_ends)
    options = {f"{name}Mask": mask for name, mask in masks.items()}
    result = np.zeros(shape)[tuple(index)].shape
    layer(net, "STRIDED_SLICE", [x, *np.transpose(entries).tolist()], result, **options)


def step_of_sequence(net, kind):
    """`x[:, i]`, as in the body of a loop."""
    x, (batch, length, depth) = any_input(net, kind, 3, 3)
    begin = indices(net, (3,), length, varying=True)
    masks = {"BeginMask": 5, "EndMask": 5, "ShrinkAxisMask": 2}
    layer(net, "STRIDED_SLICE", [x, begin, begin, [1, 1, 1]], (batch, depth), **masks)


def plain_slice(net, kind, varying=None):
    x, shape = any_input(net, kind, 1, 5)
    sizes = [net.pick(n, net.between(1, n)) for n in shape]
    begin = indices(net, (len(shape),), np.subtract(shape, sizes) + 1, varying)
    given = [
        net.pick(-1, size) if size == n else size for size, n in zip(sizes, shape, strict=True)
    ]
    layer(net, "SLICE", [x, begin, given], sizes)


def split(net, kind, equal):
    shape = any_shape(net)
    axis, sizes = any_axis(net, len(shape)), any_shape(net, 2, 3)
    if equal:
        sizes = sizes[:1] * len(sizes)
    shapes = [np.where(np.arange(len(shape)) == axis % len(shape), n, shape) for n in sizes]
    shape[axis] = sum(sizes)
    x, where = net.input(shape, kind=kind), net.integers(axis)
    outputs = [net.like(x, part) for part in shapes]
    if equal:
        net.operator("SPLIT", [where, x], outputs, "SplitOptions", NumSplits=len(sizes))
    else:
        given = net.integers([*sizes[:-1], net.pick(-1, sizes[-1])])
        net.operator("SPLIT_V", [x, given, where], outputs, "SplitVOptions", NumSplits=len(sizes))


def unpack(net, kind):
    shape = any_shape(net, 0, 3)
    axis, count = any_axis(net, len(shape) + 1), net.between(1, 3)
    x = net.input(np.stack([np.zeros(shape)] * count, axis).shape, kind=kind)
    outputs = [net.like(x, shape) for _ in range(count)]
    net.operator("UNPACK", [x], outputs, "UnpackOptions", Num=count, Axis=axis)


def pack(net, kind, count=None):
    x, shape = any_input(net, kind, 0, 3)
    pool = [x, another(net, x, shape), constant_like(net, x, shape)]
    parts = [x, *(net.pick(*pool) for _ in range(count or net.between(0, 3)))]
    axis = any_axis(net, len(shape) + 1)
    result = np.stack([np.zeros(shape)] * len(parts), axis).shape
    layer(net, "PACK", parts, result, ValuesCount=len(parts), Axis=axis)


def concatenation(net, kind):
    x, shape = any_input(net, kind)
    axis, parts = any_axis(net, len(shape)), [x]
    for shape[axis] in any_shape(net, 1, 3):
        parts.append(net.pick(another, another, constant_like)(net, x, shape))
        if kind == "UINT8":
            scale = net.coding(x)[0] * net.pick(1, 0.5, 0.7, 1.5)
            net.change(parts[-1], scales=(scale,), zero_points=(net.between(0, 255),))
    shape[axis] = sum(net.shape(part)[axis] for part in parts)
    layer(net, "CONCATENATION", parts, shape, Axis=axis)


def transpose(net, kind):
    x, shape = any_input(net, kind, 2, 5)
    order = net.random.permutation(len(shape)).tolist()
    layer(net, "TRANSPOSE", [x, order], np.take(shape, order))


def reverse(net, kind):
    x, shape = any_input(net, kind)
    first = net.between(0, len(shape) - 1)
    layer(net, "REVERSE_V2", [x, list(range(first, net.between(first + 1, len(shape))))], shape)


def tile(net, kind):
    x, shape = any_input(net, kind, 1, 3)
    counts = [net.pick(1, 2, 3) for _ in shape]
    layer(net, "TILE", [x, counts], np.multiply(shape, counts))


def broadcast_to(net, kind):
    shape = any_shape(net)
    x = net.input([net.pick(1, n) for n in shape[net.pick(0, 1) :]], kind=kind)
    layer(net, "BROADCAST_TO", [x, shape], shape)


def depth_and_space(net, kind, name):
    size, (height, width, depth) = net.pick(2, 2, 3), any_shape(net, 3, 3)
    batch = net.pick(1, 1, 2)
    shapes = [(batch, height, width, depth * size**2), (batch, height * size, width * size, depth)]
    given, result = shapes if name == "DEPTH_TO_SPACE" else shapes[::-1]
    layer(net, name, [net.input(given, kind=kind)], result, BlockSize=size)


def batch_and_space(net, kind, name, margin=1):
    block = [net.pick(1, 2, 3) for _ in range(net.pick(1, 2))]
    blocks, batch, depth = [net.between(3, 4) for _ in block], net.pick(1, 2), net.pick(*_LENGTHS)
    margins = net.random.integers(0, margin + 1, (len(block), 2))
    image = (batch, *(np.multiply(blocks, block) - margins.sum(axis=1)), depth)
    shapes = [image, (batch * math.prod(block), *blocks, depth)]
    given, result = shapes if name == "SPACE_TO_BATCH_ND" else shapes[::-1]
    layer(net, name, [net.input(given, kind=kind), block, margins.tolist()], result)


def pad(net, kind, name):
    x, shape = any_input(net, kind)
    mode = net.pick(0, 1)
    widest = [n - 1 + mode if name == "MIRROR_PAD" else 3 for n in shape]
    margins = [[net.pick(0, net.between(0, min(n, 3))) for _ in "ba"] for n in widest]
    value = [net.pick(constant_like, constant_like, another)(net, x, ())] if name == "PADV2" else []
    options = {"Mode": mode} if name == "MIRROR_PAD" else {}
    layer(net, name, [x, margins, *value], np.add(shape, np.sum(margins, axis=1)), **options)


def fill(net, kind):
    value, shape = net.input((), kind=kind), any_shape(net)
    layer(net, "FILL", [shape, value], shape, like=value)


def gather(net, kind):
    x, shape = any_input(net, kind)
    axis = net.between(0, len(shape) - 1)
    shared, picks = net.pick(0, 0, net.between(0, axis)), any_shape(net, 0, 2)
    where = indices(net, (*shape[:shared], *picks), shape[axis])
    result = (*shape[:axis], *picks, *shape[axis + 1 :])
    layer(net, "GATHER", [x, where], result, Axis=axis - net.pick(0, len(shape)), BatchDims=shared)


def gather_nd(net, kind):
    x, shape = any_input(net, kind)
    depth, picks = net.between(1, len(shape)), any_shape(net, 0, 2)
    where = indices(net, (*picks, depth), shape[:depth])
    layer(net, "GATHER_ND", [x, where], (*picks, *shape[depth:]))


def embedding_lookup(net, kind):
    shape, count = any_shape(net, 2, 3), net.pick(*_LENGTHS)
    stored = net.pick(kind, "INT8")
    table = constant_like(net, net.tensor((), () if stored == "FLOAT32" else 0.3, 0, stored), shape)
    out = table if stored == kind else net.tensor((), kind=kind)
    where = indices(net, (count,), shape[0], varying=True)
    layer(net, "EMBEDDING_LOOKUP", [where, table], (count, *shape[1:]), like=out)


def embedding_with_row_scales(net, kind):
    rows, depth = net.between(2, 9), net.pick(2, 6, 8)
    data = net.random.bytes(rows * depth // (2 if kind == "INT4" else 1))
    table = net.tensor((rows, depth), net.random.uniform(0.01, 1, rows), 0, kind, data)
    inputs = [indices(net, (5,), rows, varying=True), table]
    layer(net, "EMBEDDING_LOOKUP", inputs, (5, depth), like=net.tensor((), kind="FLOAT32"))


def update_slice(net, kind):
    x, shape = any_input(net, kind)
    update = another(net, x, [net.between(1, n) for n in shape])
    if net.pick(True, False):
        corner = start_within(net, np.subtract(shape, net.shape(update)).tolist())
    else:
        corner = [net.between(-1, n) for n in shape]
    layer(net, "DYNAMIC_UPDATE_SLICE", [x, update, corner], shape)


def one_hot(net, kind):
    shape, depth, on = any_shape(net, 0, 2), net.pick(*_LENGTHS), net.input((), kind=kind)
    axis = net.between(-1, len(shape))
    where = indices(net, shape, depth + 1, varying=True)
    inputs = [where, net.integers(depth), on, constant_like(net, on, ())]
    result = np.stack([np.zeros(shape)] * depth, axis).shape
    layer(net, "ONE_HOT", inputs, result, like=on, Axis=axis)


def squeeze(net, kind):
    x = net.input((1, 3, 1, 2), kind=kind)
    axes, shape = net.pick(((), (3, 2)), ((0,), (3, 1, 2)), ((-2,), (1, 3, 2)))
    layer(net, "SQUEEZE", [x], shape, SqueezeDims=axes)


def expand_dims(net, kind):
    x, shape = any_input(net, kind, 0, 3)
    axis = any_axis(net, len(shape) + 1)
    layer(net, "EXPAND_DIMS", [x, [axis]], np.expand_dims(np.zeros(shape), axis).shape)


def reshape(net, kind):
    x, shape = any_input(net, kind)
    layer(net, "RESHAPE", [x, [-1, shape[0]]], (math.prod(shape[1:]), shape[0]))


def shape_of(net, kind):
    x, shape = any_input(net, kind)
    layer(net, "SHAPE", [x], (len(shape),), like=net.tensor((), kind="INT32"), OutType=2)


def broadcast_args(net, kind):
    shape = any_shape(net, 2, 4)
    shapes = (np.array([net.pick(1, n) for n in shape[i:]], kind.lower()) for i in (0, 1))
    layer(net, "BROADCAST_ARGS", list(map(net.constant, shapes)), (len(shape),))


def zeros_like(net, kind):
    x, shape = any_input(net, kind)
    if kind == "INT8":  # TFLite Micro gives code 0 whatever the zero point
        net.change(x, zero_points=(0,))
    layer(net, "ZEROS_LIKE", [x], shape)


def number_range(net, kind):
    step, count = net.pick(1, 3, -2) * (0.1 if kind == "FLOAT32" else 2), net.between(1, 30)
    bounds = np.array([5, 5 + step * (count - 0.5), step]).astype(kind.lower())
    layer(net, "RANGE", [net.constant(np.array(bound)) for bound in bounds], (count,))


_SMALL, _MOST = "int8 float32", "int8 int16 int32 float32"
# Each operator's generator, and the types in which TFLite Micro runs it.
LAYERS = {
    "BATCH_TO_SPACE_ND": (partial(batch_and_space, name="BATCH_TO_SPACE_ND"), _SMALL),
    "BROADCAST_ARGS": (broadcast_args, "int32 int64"),
    "BROADCAST_TO": (broadcast_to, _MOST),
    "CONCATENATION": (concatenation, f"{_MOST} int64 bool"),
    "DEPTH_TO_SPACE": (partial(depth_and_space, name="DEPTH_TO_SPACE"), _SMALL),
    "DYNAMIC_UPDATE_SLICE": (update_slice, _MOST),
    "EMBEDDING_LOOKUP": (embedding_lookup, _SMALL),
    "EXPAND_DIMS": (expand_dims, _SMALL),
    "FILL": (fill, "int8 int32 float32"),
    "GATHER": (gather, _SMALL),
    "GATHER_ND": (gather_nd, _SMALL),
    "MIRROR_PAD": (partial(pad, name="MIRROR_PAD"), _SMALL),
    "ONE_HOT": (one_hot, ""),
    "PACK": (pack, f"{_MOST} int64"),
    "PAD": (partial(pad, name="PAD"), _MOST),
    "PADV2": (partial(pad, name="PADV2"), _MOST),
    "RANGE": (number_range, ""),
    "RESHAPE": (reshape, _MOST),
    "REVERSE_V2": (reverse, _MOST),
    "SHAPE": (shape_of, _MOST),
    "SLICE": (plain_slice, f"{_MOST} bool"),
    "SPACE_TO_BATCH_ND": (partial(batch_and_space, name="SPACE_TO_BATCH_ND"), _SMALL),
    "SPACE_TO_DEPTH": (partial(depth_and_space, name="SPACE_TO_DEPTH"), _SMALL),
    "SPLIT": (partial(split, equal=True), _MOST),
    "SPLIT_V": (partial(split, equal=False), _MOST),
    "SQUEEZE": (squeeze, _MOST),
    "STRIDED_SLICE": (strided_slice, f"{_MOST} bool"),
    "TILE": (tile, ""),
    "TRANSPOSE": (transpose, "int8 int16 float32"),
    "UNPACK": (unpack, _MOST),
    "ZEROS_LIKE": (zeros_like, "int8 int32 int64 float32"),
}
# TFLite Micro knows fewer masks, and pads SPACE_TO_BATCH_ND with whatever was in memory.
_IN_MICRO = {
    "STRIDED_SLICE": partial(strided_slice, micro=True),
    "SPACE_TO_BATCH_ND": partial(batch_and_space, name="SPACE_TO_BATCH_ND", margin=0),
}


def micro_sweep(net):
    for name, (generate, kinds) in LAYERS.items():
        for kind in kinds.upper().split():
            _IN_MICRO.get(name, generate)(net, kind)


def litert_types(name):
    kinds = READERS[name].types.upper().split()
    return [kind for kind in kinds if (name, kind) != ("ZEROS_LIKE", "INT8")]


def every_type_sweep(net):
    for name, (generate, _) in LAYERS.items():
        for kind in litert_types(name):
            generate(net, kind)
    for kind in "INT8", "INT4":
        embedding_with_row_scales(net, kind)


def compiled_sweep(net):
    """Kernels see only an element's size, so each operator runs in one type."""
    for name, (generate, _) in LAYERS.items():
        generate(net, net.pick(*litert_types(name)))
    plain_slice(net, "INT8", varying=True)
    step_of_sequence(net, "INT16")
    concatenation(net, "UINT8")
    pack(net, "INT8", count=14)


SWEEPS = {
    "movement": Sweep(compiled_sweep, "litert"),
    "movement_in_micro": Sweep(micro_sweep, cores=()),
    "movement_of_every_type": Sweep(every_type_sweep, "litert", cores=()),
}
