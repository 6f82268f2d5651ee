"""Reductions, pooling, normalization, resizing and detection, beyond plain int8."""

from functools import partial
from itertools import product

import numpy as np

from tests.cases.net import NONE, RELU, RELU6, RELU_N1_TO_1, SAME, VALID, Sweep
from tests.cases.simple import any_shape, dequantize, pool

CODES = "INT8", "UINT8", "INT16"


def any_image(net, kind):
    shape = net.pick(1, 1, 2), net.between(1, 9), net.between(1, 9), net.pick(1, 3, 4, 6, 8)
    return net.input(shape, 2e-4 if kind == "INT16" else None, kind=kind)


def reduce(net, name, x, axes, keep_dims=False):
    shape, model = net.shape(x), net.tensors[x]
    distinct = tuple({axis % len(shape) for axis in axes})
    out = net.like(x, np.zeros(shape).sum(distinct, keepdims=keep_dims).shape)
    if model.scales and name in ("MEAN", "SUM", "REDUCE_PROD"):
        count, (scale, zero_point) = np.prod([shape[axis] for axis in distinct]), net.coding(x)
        growth = {"MEAN": 1, "SUM": count, "REDUCE_PROD": 4}[name]
        zero_point = net.pick(zero_point, zero_point // 2)
        net.change(out, scales=(scale * growth * net.pick(1, 0.6),), zero_points=(zero_point,))
    return net.operator(name, [x, net.integers(axes)], out, "ReducerOptions", KeepDims=keep_dims)


def any_reduction(net, name, kind):
    few = name in ("REDUCE_PROD", "REDUCE_ALL", "REDUCE_ANY")  # or the results would be alike
    shape = any_shape(net, (2, 3, 4))
    axes = net.random.integers(-len(shape), len(shape), 1 if few else net.between(1, len(shape)))
    scale = 1 / np.iinfo(kind.lower()).max if few and kind in CODES else None
    reduce(net, name, net.input(shape, scale, kind=kind), axes.tolist(), net.pick(True, False))


def position(net, name, kind, result="INT32"):
    shape = any_shape(net)
    axis = net.between(-len(shape), len(shape) - 1)
    out = net.tensor(np.delete(shape, axis), kind=result)
    table = {"ARG_MAX": "ArgMaxOptions", "ARG_MIN": "ArgMinOptions"}[name]
    inputs = [net.input(shape, kind=kind), net.integers([axis])]
    net.operator(name, inputs, out, table, OutputType={"INT32": 2, "INT64": 4}[result])


def cumulative_sum(net, kind):
    x = net.input(any_shape(net), zero_point=0, kind=kind)  # TFLite Micro counts it too often
    out, rank = net.like(x), len(net.shape(x))
    if kind == "INT8":
        net.change(out, scales=(net.coding(x)[0] * net.random.uniform(2, 6),))
    options = {"Exclusive": net.pick(True, False), "Reverse": net.pick(True, False)}
    axis = net.integers(net.between(-rank, rank - 1))
    net.operator("CUMSUM", [x, axis], out, "CumsumOptions", **options)


def top_k(net, kind):
    *others, depth = shape = (*any_shape(net, (0, 1, 2)), net.pick(1, 7, 60))
    x, k = net.input(shape, kind=kind), net.between(1, min(depth, 9))
    outputs = [net.like(x, (*others, k)), net.tensor((*others, k), kind="INT32")]
    net.operator("TOPK_V2", [x, net.integers(k)], outputs)


def any_pool(net, name, kind):
    x = any_image(net, kind)
    kernel = net.pick((2, 2), (3, 3), (1, 4), (5, 2), net.shape(x)[1:3])
    stride, activation = net.pick((1, 1), (2, 2), kernel), net.pick(NONE, RELU, RELU6, RELU_N1_TO_1)
    pool(net, x, name, kernel, stride, net.pick(SAME, VALID), activation)


def normalize(net, name, kind, result=None):
    result = result or kind
    steps = {"INT16": 32768, "FLOAT32": ()}.get(kind, 128)
    scale = steps and 10 ** net.random.uniform(-0.5, 2) / steps
    x = net.input((*any_shape(net, (1, 2)), net.pick(1, 2, 10, 35, 130)), scale, kind=kind)
    coding = ()
    if kind != "FLOAT32":
        codes = np.iinfo(result.lower())
        coding = {
            "SOFTMAX": (2**-15, 0) if kind == "INT16" else (2**-codes.bits, codes.min),
            "LOG_SOFTMAX": (1 / 16, codes.max),
            "L2_NORMALIZATION": (1 / 128, codes.min + 128),
        }[name]
    out = net.tensor(net.shape(x), *coding, kind=result)
    if name == "SOFTMAX":
        return net.operator(name, [x], out, "SoftmaxOptions", Beta=net.pick(1.0, 1.0, 0.5, 2.3))
    return net.operator(name, [x], out, "L2NormOptions" if name == "L2_NORMALIZATION" else "")


def resize(net, name, x, size, align_corners=False, half_pixel_centers=False):
    batch, _, _, channels = net.shape(x)
    return net.operator(
        name,
        [x, net.integers(size)],
        net.like(x, (batch, *size, channels)),
        name.title().replace("_", "") + "Options",
        AlignCorners=align_corners,
        HalfPixelCenters=half_pixel_centers,
    )


def any_resizing(net, name, kind):
    modes = [(False, False), (True, False), (False, True)]
    modes += [(True, True)] * (name != "RESIZE_BILINEAR")
    x = any_image(net, kind)
    size = [net.pick(2 * n, net.between(1, 20)) for n in net.shape(x)[1:3]]
    resize(net, name, x, size, *net.pick(*modes))


def detection(net, kind="FLOAT32", classes=None, dequantized=False, **changes):
    anchors, classes = 40, classes or net.between(1, 4)
    options = {
        "num_classes": classes,
        "max_detections": net.between(1, 12),
        "max_classes_per_detection": 1,
        "detections_per_class": net.between(1, 5),
        "use_regular_nms": True,
        "nms_score_threshold": net.pick(-9.0, 0.105, 0.905),
        "nms_iou_threshold": net.pick(0.1, 0.3, 0.6),
        **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 6.0},
    } | changes
    places = net.random.integers(60, 160, (anchors, 4))
    scale = () if kind == "FLOAT32" else 0.01
    inputs = [
        net.input((1, anchors, net.pick(4, 4, 6)), scale, kind=kind),
        net.input((1, anchors, classes + net.pick(0, 1)), scale, kind=kind),
        net.constant(np.float32(places / 256))
        if kind == "FLOAT32" or dequantized
        else net.constant(places.astype(np.uint8), 1 / 256),
    ]
    if dequantized:
        inputs[:2] = (dequantize(net, x) for x in inputs[:2])
    slots = options["max_detections"] * options["max_classes_per_detection"]
    outputs = [net.tensor(s, kind="FLOAT32") for s in ((1, slots, 4), (1, slots), (1, slots), (1,))]
    return net.custom("TFLite_Detection_PostProcess", inputs, outputs, **options)


def detection_sweep(net, kind):
    detection(net, kind)
    if kind == "FLOAT32":
        detection(net, "INT8", dequantized=True)
    # The oracles leave unused slots of the fast method as they were, so these must fill them all.
    full = {"max_detections": 3, "nms_score_threshold": -9.0, "nms_iou_threshold": 0.4}
    detection(net, kind, use_regular_nms=False, **full)


def layers(*table):
    """Each row is a function, and the words to try for each of its arguments."""

    def build(net):
        for add, *choices in table:
            for arguments in product(*map(str.split, choices)):
                add(net, *arguments)

    return build


def long_sums(net, name, kind):
    """Either side of the most terms that 16-bit sums hold."""
    for height in 16, 17:
        reduce(net, name, net.input((1, height, 16, 5), kind=kind), [1, 2])


SWEEPS = {
    "reductions": Sweep(
        layers(
            (any_reduction, "MEAN SUM", "INT8 INT16 FLOAT32"),
            (long_sums, "SUM", "INT8"),
            (any_reduction, "REDUCE_MAX REDUCE_MIN", "INT8 FLOAT32"),
            (any_reduction, "REDUCE_ALL", "BOOL"),
            (position, "ARG_MAX ARG_MIN", "INT8 FLOAT32"),
            (cumulative_sum, "INT8 INT8 FLOAT32"),
        ),
        cores=("cortex-m4", "cortex-m55"),
    ),
    "litert_reductions": Sweep(
        layers(
            (any_reduction, "MEAN SUM", "UINT8 INT32 INT64"),
            (any_reduction, "REDUCE_MAX REDUCE_MIN", "UINT8 INT16 INT32 INT64"),
            (any_reduction, "REDUCE_PROD", "INT8 INT16 INT32 INT64 FLOAT32"),
            (any_reduction, "REDUCE_ANY", "BOOL"),
            (position, "ARG_MAX", "UINT8 INT32 BOOL"),
            (partial(position, result="INT64"), "ARG_MIN", "UINT8 INT32 BOOL"),
            (cumulative_sum, "INT32 INT64"),
            (top_k, "INT8 UINT8 INT16 INT32 INT64 FLOAT32"),
        ),
        "litert",
        cores=("cortex-m0plus",),
    ),
    "images": Sweep(
        layers(
            (any_pool, "AVERAGE_POOL_2D MAX_POOL_2D", "INT16 FLOAT32"),
            (any_pool, "L2_POOL_2D", "FLOAT32"),
            (any_resizing, "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", "INT8 INT8 FLOAT32"),
            (any_resizing, "RESIZE_NEAREST_NEIGHBOR", "INT16"),
        ),
        cores=("cortex-m4",),
        seeds=8,
    ),
    "litert_images": Sweep(
        layers(
            (any_pool, "AVERAGE_POOL_2D MAX_POOL_2D", "UINT8"),
            (any_resizing, "RESIZE_BILINEAR", "UINT8 UINT8 INT16"),
            (any_resizing, "RESIZE_NEAREST_NEIGHBOR", "UINT8"),
            (normalize, "SOFTMAX LOG_SOFTMAX L2_NORMALIZATION", "UINT8"),
            (detection_sweep, "UINT8"),
        ),
        "litert",
        cores=("cortex-m4",),
        seeds=8,
    ),
    "normalize": Sweep(
        layers(
            (normalize, "SOFTMAX", "INT16 INT16 INT16 FLOAT32"),
            (partial(normalize, result="INT16"), "SOFTMAX", "INT8 INT8"),
            (normalize, "LOG_SOFTMAX L2_NORMALIZATION", "INT8 INT8 INT8 FLOAT32"),
            (detection_sweep, "FLOAT32"),
        )
    ),
}
