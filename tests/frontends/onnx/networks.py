"""Seeded float models. A sweep has many separate layers, so that no error passes to the next."""

import numpy as np


def _image(net, channels=None, rank=None):
    sizes = net.rng.integers(6, 11, rank or net.pick(1, 2, 2)).tolist()
    shape = net.pick(1, 1, 2), channels or net.pick(1, 3, 4, 6, 8), *sizes
    return net.input(*shape), shape


def _some(net, count, *choices):
    return [net.pick(*choices) for _ in range(count)]


def _activated(net, x):
    return net.pick(lambda x: x, net.Relu, lambda x: net.Clip(x, 0.0, 6.0))(x)


def _conv(net, x, channels, filters, *window, **attributes):
    weights = net.weights(filters, channels // attributes.get("group", 1), *window)
    return net.Conv(x, weights, net.weights(filters), **attributes)


def _normalized(net, x, channels):
    scale, bias, mean = (net.weights(channels) for _ in range(3))
    return net.BatchNormalization(x, scale, bias, mean, np.abs(net.weights(channels)) + 0.5)


def convolutions(net):
    for _ in range(8):
        x, (_, channels, *sizes) = _image(net)
        rank, group = len(sizes), net.pick(1, 1, channels, 2 - channels % 2)
        attributes = net.pick(
            {"auto_pad": net.pick("SAME_UPPER", "SAME_LOWER", "VALID")},
            {"pads": _some(net, 2 * rank, 0, 1, 2), "dilations": _some(net, rank, 1, 2)},
        )
        attributes |= {"group": group, "strides": _some(net, rank, 1, 1, 2)}
        filters, window = group * net.pick(1, 2, 5), _some(net, rank, 1, 2, 3)
        net.output(_activated(net, _conv(net, x, channels, filters, *window, **attributes)))


def transposed_convolutions(net):
    for _ in range(6):
        x, (_, channels, *sizes) = _image(net)
        rank, group = len(sizes), net.pick(1, 1, channels)
        strides = _some(net, rank, 1, 2, 3)
        attributes = net.pick(
            {"auto_pad": net.pick("SAME_UPPER", "SAME_LOWER")},
            {"pads": _some(net, 2 * rank, 0, 1, 2), "dilations": _some(net, rank, 1, 2)},
            {"pads": [1] * 2 * rank, "output_padding": [stride - 1 for stride in strides]},
        )
        weights, bias = net.weights(channels, 2, *_some(net, rank, 3, 4)), net.weights(2 * group)
        bias = bias if group == 1 else None  # which ONNX Runtime cannot quantize by channel
        net.output(net.ConvTranspose(x, weights, bias, strides=strides, group=group, **attributes))


def products(net):
    for _ in range(2):
        rows, depth, units = net.pick(1, 3), net.pick(7, 16, 33), net.pick(5, 8, 18)
        x, bias = net.input(rows, depth), net.weights(units)
        net.output(_activated(net, net.Gemm(x, net.weights(units, depth), bias, transB=1)))
        net.output(net.Gemm(x, net.weights(units, depth).T, bias))
        net.output(net.MatMul(net.input(2, rows, depth), net.weights(units, depth).T))
        net.output(net.MatMul(net.input(2, rows, depth), net.input(net.pick(1, 2), depth, units)))


def pools(net):
    for kind in ("MaxPool", "AveragePool") * 4:
        x, (_, _, *sizes) = _image(net)
        x, rank = net.Add(x, 0.5), len(sizes)  # ONNX Runtime quantizes no pool on its own
        attributes = net.pick(
            {"auto_pad": net.pick("SAME_UPPER", "SAME_LOWER")},
            *[{"pads": _some(net, 2 * rank, 0, 1), "ceil_mode": net.pick(0, 1)}] * 2,
        )
        attributes |= {"count_include_pad": net.pick(0, 1)} if kind == "AveragePool" else {}
        window, strides = _some(net, rank, 2, 3), _some(net, rank, 1, 2)
        net.output(getattr(net, kind)(x, kernel_shape=window, strides=strides, **attributes))
    x = net.Add(_image(net, rank=2)[0], 0.5)
    net.output(net.GlobalAveragePool(x), net.GlobalMaxPool(x))


def elementwise(net):
    x, shape = _image(net, channels=6, rank=2)
    other, gate = net.input(*shape), net.input(shape[0], 6, 1, 1)
    net.output(net.Add(x, other), net.Mul(x, other), net.Mul(x, gate), net.Sub(gate, x))
    net.output(net.Add(x, net.weights(6, 1, 1)), net.Concat(x, other, axis=net.pick(1, 2, -1)))
    net.output(net.Sigmoid(x), net.LeakyRelu(x, alpha=0.1), net.Clip(x, -0.7, 1.3))
    net.output(net.HardSwish(x), net.Softmax(x, axis=net.pick(1, -1)))


def _channels_last(net):
    """An NCHW tensor that the compiler holds as NHWC."""
    x, (batch, _, *sizes) = _image(net, channels=3, rank=2)
    return _conv(net, x, 3, 8, 1, 1), (batch, 8, *sizes)


def movement(net):
    x, (batch, _, height, width) = _channels_last(net)
    net.output(*net.Split(x, [3, 5], axis=1, outputs=2), net.Gather(x, [5, -1, 0, 3], axis=1))
    net.output(net.Slice(x, [1, -2], [7, -99], [1, 3], [2, -1]), net.Tile(x, [1, 1, 2, 1]))
    for mode in "constant", "edge", "reflect":
        net.output(net.Pad(x, [0, 0, 1, 2, 0, 0, 2, -1], mode=mode))
    net.output(net.Pad(x, [0, 1, 0, 0, 0, 0, 1, 0], 0.75))
    groups = net.Transpose(net.Reshape(x, [batch, 2, 4, height, width]), perm=[0, 2, 1, 3, 4])
    net.output(net.MaxPool(net.Reshape(groups, [0, -1, height, width]), kernel_shape=[2, 2]))
    net.output(net.DepthToSpace(x, blocksize=2, mode=net.pick("DCR", "CRD")))
    net.output(net.Transpose(net.Reshape(net.Transpose(x), [batch, 8, -1]), perm=[2, 0, 1]))


def resizing(net):
    x, (batch, *_) = _channels_last(net)
    for mode in "nearest", "linear":
        for transform in "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel":
            how = {"mode": mode, "coordinate_transformation_mode": transform}
            how["nearest_mode"] = net.pick("floor", "round_prefer_floor")
            scales = np.float32([1, 1, *_some(net, 2, 2, 2, 0.5, 1.5)])
            net.output(net.Resize(x, None, *net.pick([scales], [None, [batch, 8, 16, 4]]), **how))


def normalizing(net):
    x, (_, channels, _, width) = _channels_last(net)
    net.output(_normalized(net, x, channels), net.LogSoftmax(x, axis=1))
    net.output(net.LayerNormalization(x, net.weights(width), net.weights(width)))
    net.output(net.InstanceNormalization(x, net.weights(channels), net.weights(channels)))
    net.output(net.ReduceMean(x, [2, 3], keepdims=0), net.ReduceMax(x, [1]), net.ArgMax(x, axis=1))
    net.output(net.PRelu(x, net.weights(channels, 1, 1)), net.Erf(x), net.Elu(x, alpha=0.5))


def pytorch_cnn(net):
    """With a free batch, a residual, squeeze and excitation, and `x.view(x.size(0), -1)`."""
    x = _conv(net, net.input("batch", 3, 12, 10), 3, 8, 3, 3, pads=[1] * 4)
    x = net.MaxPool(net.Relu(x), kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    x = net.Add(x, net.Relu(_conv(net, x, 8, 8, 3, 3, pads=[1] * 4, group=8)))
    x = net.Mul(x, net.Sigmoid(_conv(net, net.GlobalAveragePool(x), 8, 8, 1, 1)))
    batch = net.Unsqueeze(net.Gather(net.Shape(x), 0), [0])
    x = net.Reshape(x, net.Concat(batch, [-1], axis=0))
    net.output(net.Gemm(x, net.weights(10, 8 * 6 * 5), net.weights(10), transB=1))


def tensorflow_cnn(net):
    """NHWC at the edges, and a MatMul and an Add for a dense layer."""
    x = net.Transpose(net.input(1, 9, 8, 3), perm=[0, 3, 1, 2])
    x = net.Relu(_normalized(net, _conv(net, x, 3, 8, 3, 3), 8))
    x = net.AveragePool(x, kernel_shape=[2, 2], strides=[2, 2])
    x = net.Reshape(net.Transpose(x, perm=[0, 2, 3, 1]), [-1, 72])
    net.output(net.Add(net.MatMul(x, net.weights(12, 72).T), net.weights(12)))


def signal(net):
    x = _conv(net, net.Pad(net.input(1, 4, 40), [0, 0, 4, 0, 0, 0]), 4, 8, 3, dilations=[2])
    x = net.MaxPool(net.Relu(_normalized(net, x, 8)), kernel_shape=[2], strides=[2])
    x = net.Flatten(net.Relu(_conv(net, x, 8, 4, 3)))
    net.output(net.Gemm(x, net.weights(12, 72), net.weights(12), transB=1, alpha=0.5, beta=2.0))


LAYERS = convolutions, transposed_convolutions, products, pools, elementwise
SWEEPS = *LAYERS, movement, resizing, normalizing
NETWORKS = pytorch_cnn, tensorflow_cnn, signal
