"""Trains digits.tflite in NumPy, quantizes it to int8 and saves a few held-out samples.

Run it with scikit-learn installed, which carries the data. README.md has the credit.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

import utcodegen
from utcodegen.export.tflite.encode import encode
from utcodegen.frontends.tflite.records import ModelRecord, OperatorRecord, TensorRecord
from utcodegen.ir import Array

HERE = Path(__file__).resolve().parent
HELD_OUT, EPOCHS, BATCH = 360, 60, 32
LEARNING_RATE, MOMENTUM, DECAY = 0.03, 0.9, 1e-3
VALID, RELU = 1, 1


@dataclass
class Layer:
    """A convolution with no padding. The dense layer is one whose window is its whole input."""

    taps: Array  # [output pixel, tap]: indices into the flattened input
    weights: Array  # [channel, tap], with the bias as one more tap
    filter_shape: tuple[int, ...]
    stride: int

    def patches(self, x: Array) -> Array:
        return np.pad(x[:, self.taps], [(0, 0), (0, 0), (0, 1)], constant_values=1)


def make_layers(random: np.random.Generator) -> list[Layer]:
    layers, side, depth = [], 8, 1
    for size, stride, channels in (3, 1, 12), (2, 2, 24), (3, 1, 10):
        indices = np.arange(side * side * depth).reshape(side, side, depth)
        windows = np.lib.stride_tricks.sliding_window_view(indices, (size, size, depth))
        taps = windows[::stride, ::stride].reshape(-1, size * size * depth)
        weights = random.normal(0, (2 / taps.shape[1]) ** 0.5, (channels, taps.shape[1] + 1))
        side = (side - size) // stride + 1
        layers.append(Layer(taps, weights, (channels, size, size, depth), stride))
        depth = channels
    return layers


def forward(layers: list[Layer], images: Array) -> list[Array]:
    """Returns the input and each layer's output, flattened."""
    values = [images]
    for layer in layers:
        out = (layer.patches(values[-1]) @ layer.weights.T).reshape(len(images), -1)
        values.append(out if layer is layers[-1] else out.clip(min=0))
    return values


def train(layers: list[Layer], images: Array, labels: Array, random: np.random.Generator) -> None:
    velocities = [np.zeros_like(layer.weights) for layer in layers]
    for epoch in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(images)), len(images) // BATCH):
            values = forward(layers, images[batch] + random.normal(0, 0.1, images[batch].shape))
            powers = np.exp(values[-1] - values[-1].max(axis=1, keepdims=True))
            error = powers / powers.sum(axis=1, keepdims=True) - np.eye(10)[labels[batch]]
            for layer, x, velocity in reversed(list(zip(layers, values, velocities, strict=False))):
                error = error.reshape(len(batch), len(layer.taps), -1)
                gradient = np.einsum("npc,npt->ct", error, layer.patches(x)) / len(batch)
                below = np.zeros_like(x)
                np.add.at(below.T, layer.taps, np.moveaxis(error @ layer.weights[:, :-1], 0, -1))
                error = below * (x > 0)
                velocity[:] = MOMENTUM * velocity - gradient - DECAY * layer.weights
                layer.weights += LEARNING_RATE * (1 - epoch / EPOCHS) * velocity


def float_model(layers: list[Layer]) -> bytes:
    tensors, operators = [TensorRecord("image", "FLOAT32", (1, 8, 8, 1))], []
    for number, layer in enumerate(layers):
        dense, x = layer is layers[-1], len(tensors) - 1
        taps, bias = layer.weights[:, :-1].astype("<f4"), layer.weights[:, -1].astype("<f4")
        weights = taps if dense else taps.reshape(layer.filter_shape)
        for name, data in (f"weights{number}", weights), (f"bias{number}", bias):
            tensors.append(TensorRecord(name, "FLOAT32", data.shape, data=data.tobytes()))
        tensors.append(TensorRecord("logits" if dense else f"features{number}", "FLOAT32", ()))
        options = {"Padding": VALID, "FusedActivationFunction": RELU}
        options |= {"StrideH": layer.stride, "StrideW": layer.stride}
        name, table = ("FULLY_CONNECTED", "") if dense else ("CONV_2D", "Conv2DOptions")
        operators.append(OperatorRecord(name, (x, x + 1, x + 2), (x + 3,), table, options))
    last = len(tensors)
    tensors.append(TensorRecord("scores", "FLOAT32", ()))
    operators.append(OperatorRecord("SOFTMAX", (last - 1,), (last,), "SoftmaxOptions", {"Beta": 1}))
    return encode(ModelRecord(tuple(tensors), tuple(operators), (0,), (last,)))


def main() -> None:
    random = np.random.default_rng(0)
    pixels, labels = load_digits(return_X_y=True)
    images, layers = pixels / 16, make_layers(random)
    train(layers, images[:-HELD_OUT], labels[:-HELD_OUT], random)
    path = HERE / "digits.tflite"
    with TemporaryDirectory() as folder:
        (trained := Path(folder, "float.tflite")).write_bytes(float_model(layers))
        utcodegen.quantize(trained, [images[:-HELD_OUT].reshape(-1, 8, 8)], path)

    codes = (np.round(images[-HELD_OUT:] * 255) - 128).astype(np.int8).reshape(-1, 1, 8, 8, 1)
    (scores,) = utcodegen.run(path, [codes], on="reference")
    right = np.count_nonzero(scores.argmax(axis=-1).ravel() == labels[-HELD_OUT:])
    print(f"int8 model: {right} of {HELD_OUT} held-out digits right")
    np.savez(HERE / "samples.npz", in0=codes[:10], labels=labels[-HELD_OUT:][:10])
    Image.fromarray(np.round(images[-HELD_OUT].reshape(8, 8) * 255).astype(np.uint8)).save(
        HERE / "digit.png"
    )


if __name__ == "__main__":
    main()
