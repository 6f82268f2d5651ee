"""Normalizations as each framework writes them. Each is given a net, a tensor and its shape."""

import numpy as np


def _affine(*shape):
    gain, offset = np.random.default_rng(0).normal(size=(2, *shape)) / 4
    return np.float32(1 + gain), np.float32(offset)


def onnx_layer(net, x, shape):
    return net.LayerNormalization(x, *_affine(shape[-1]))


def onnx_instance(net, x, shape):
    return net.Relu(net.InstanceNormalization(x, *_affine(shape[1])))


def onnx_group(net, x, shape):
    return net.GroupNormalization(x, *_affine(shape[1]), num_groups=2)


def onnx_rms(net, x, shape):
    net.opset = 23
    return net.RMSNormalization(x, _affine(shape[-1])[0])


def onnx_l2(net, x, shape):
    return net.LpNormalization(x, axis=1)


def onnx_old_layer(net, x, shape):
    net.opset, (gain, offset) = 13, _affine(shape[-1])
    x = net.Sub(x, net.ReduceMean(x, axes=[-1]))
    spread = net.Sqrt(net.Add(net.ReduceMean(net.Pow(x, 2.0), axes=[-1]), 1e-5))
    return net.Add(net.Mul(net.Div(x, spread), gain), offset)


def onnx_old_group(net, x, shape):
    """PyTorch's GroupNorm is an InstanceNorm between reshapes."""
    ones, (gain, offset) = np.ones(2, np.float32), _affine(shape[1], 1, 1)
    groups = net.InstanceNormalization(net.Reshape(x, np.int64([1, 2, -1])), ones, ones * 0)
    return net.Add(net.Mul(net.Reshape(groups, np.int64(shape)), gain), offset)


def onnx_old_rms(net, x, shape):
    power = net.Add(net.ReduceMean(net.Pow(x, 2.0), np.int64([-1])), 1e-6)
    return net.Mul(_affine(shape[-1])[0], net.Mul(x, net.Reciprocal(net.Sqrt(power))))


def onnx_old_l2(net, x, shape):
    """PyTorch's F.normalize."""
    length = net.Clip(net.ReduceL2(x, np.int64([-1])), 1e-12)
    return net.Div(x, net.Expand(length, np.int64(shape)))


def onnx_by_hand(net, x, shape):
    """(x - x.mean()) / (x.std() + 1e-6), with the unbiased deviation."""
    x = net.Sub(x, net.ReduceMean(x, np.int64([-1])))
    variance = net.Div(net.ReduceSum(net.Mul(x, x), np.int64([-1])), shape[-1] - 1.0)
    return net.Div(x, net.Add(net.Sqrt(variance), 1e-6))


def keras(net, x, axes, gain, offset):
    """It never forms x - mean, and its epsilon is large."""
    mean = net.mean(x, *axes)
    variance = net.mean(net.SQUARED_DIFFERENCE(x, mean), *axes)
    factor = net.MUL(net.RSQRT(net.ADD(variance, 1e-3)), gain)
    return net.ADD(net.MUL(x, factor), net.SUB(offset, net.MUL(mean, factor)))


def keras_layer(net, x, shape):
    return keras(net, x, [-1], *_affine(shape[-1]))


def keras_instance(net, x, shape):
    return net.RELU(keras(net, x, [1, 2], *_affine(shape[-1])))


def keras_group(net, x, shape):
    groups = net.RESHAPE(x, [*shape[:3], 2, shape[3] // 2])
    return net.RESHAPE(keras(net, groups, [1, 2, 4], *_affine(2, shape[3] // 2)), list(shape))


def keras_l2(net, x, shape):
    total = net.SUM(net.SQUARE(x), [-1], table="Reducer", KeepDims=True)
    return net.MUL(x, net.RSQRT(net.MAXIMUM(total, 1e-12)))


def tflite_l2(net, x, shape):
    return net.L2_NORMALIZATION(x)


def flax_layer(net, x, shape):
    """The variance is the mean of the squares less the square of the mean."""
    mean = net.mean(x, -1)
    variance = net.MAXIMUM(net.SUB(net.mean(net.SQUARE(x), -1), net.SQUARE(mean)), 0.0)
    factor = net.MUL(net.RSQRT(net.ADD(variance, 1e-6)), _affine(shape[-1])[0])
    return net.MUL(net.SUB(x, mean), factor)


def torch_layer(net, x, shape):
    """A mean is a sum that drops its axis, a product and a reshape."""

    def mean(terms):
        total = net.SUM(terms, [len(shape) - 1], table="Reducer")
        return net.RESHAPE(net.MUL(total, 1 / shape[-1]), [*shape[:-1], 1])

    (gain, offset), x_less_mean = _affine(shape[-1]), net.SUB(x, mean(x))
    factor = net.RSQRT(net.ADD(mean(net.MUL(x_less_mean, x_less_mean)), 1e-5))
    y = net.MUL(net.SUB(x, mean(x)), net.BROADCAST_TO(factor, list(shape)))
    return net.ADD(net.MUL(y, gain), offset)


def torch_rms(net, x, shape):
    power = net.ADD(net.mean(net.POW(x, 2.0), -1), 1e-6)
    return net.MUL(net.MUL(x, net.POW(power, -0.5)), _affine(shape[-1])[0])


# The shape of the input, and the axes along which all elements have one level.
SPELLINGS = {
    onnx_layer: ((1, 12, 48), (2,)),
    onnx_instance: ((1, 6, 12, 10), (2, 3)),
    onnx_group: ((3, 6, 8, 8), (1, 2, 3)),
    onnx_rms: ((1, 6, 384), (2,)),
    onnx_l2: ((1, 32, 10), (1,)),
    onnx_old_layer: ((1, 6, 256), (2,)),
    onnx_old_group: ((1, 6, 8, 8), (1, 2, 3)),
    onnx_old_rms: ((1, 12, 48), (2,)),
    onnx_old_l2: ((8, 64), (1,)),
    onnx_by_hand: ((1, 12, 48), (2,)),
    keras_layer: ((1, 12, 48), (2,)),
    keras_instance: ((1, 12, 10, 6), (1, 2)),
    keras_group: ((1, 8, 8, 6), (1, 2, 3)),
    keras_l2: ((8, 64), (1,)),
    tflite_l2: ((4, 1024), (1,)),
    flax_layer: ((1, 12, 48), (2,)),
    torch_layer: ((1, 12, 48), (2,)),
    torch_rms: ((1, 12, 48), (2,)),
}
