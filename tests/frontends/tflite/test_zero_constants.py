"""An all-zero constant with a scale of 0 is zero, wherever it is used."""

import numpy as np
import pytest

import utcodegen
from tests.cases.net import Net

SHAPE, SCALE = (1, 8), 0.02
KINDS = {"INT8": (np.int8, -37), "UINT8": (np.uint8, 90), "INT16": (np.int16, 0)}


def start(kind):
    net, (dtype, zero_point) = Net(), KINDS[kind]
    x = net.input(SHAPE, SCALE, zero_point, kind)
    return net, x, net.constant(np.zeros(SHAPE, dtype), 0.0)


def check(net, tmp_path, function, steps=0):
    """The output is `function` of the real input, to within that many steps."""
    model = utcodegen.load(net.save(tmp_path / "m.tflite"))
    (x,), (out,) = model.inputs, model.outputs
    centred = np.array([[-40, -9, -1, 0, 1, 2, 17, 60]])
    (codes,) = utcodegen.run(model, [(centred + x.zero_point).astype(x.dtype)], on="reference")
    wanted = function(centred * x.scale)
    wanted = wanted / out.scale + out.zero_point if out.scale else wanted
    np.testing.assert_allclose(codes[0].astype(float), wanted, atol=steps + 0.501)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("zeros_first", [False, True])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("ADD", np.add),
        ("SUB", np.subtract),
        ("MUL", np.multiply),
        ("MAXIMUM", np.maximum),
        ("MINIMUM", np.minimum),
        ("SQUARED_DIFFERENCE", lambda a, b: (a - b) ** 2),
        ("GREATER", np.greater),
        ("CONCATENATION", lambda a, b: np.concatenate([a, b])),
    ],
)
def test_as_either_operand(name, function, zeros_first, kind, tmp_path):
    net, x, zeros = start(kind)
    out = net.tensor(SHAPE, kind="BOOL") if name == "GREATER" else net.like(x)
    order = -1 if zeros_first else 1
    net.operator(name, [x, zeros][::order], out)
    steps = 1 if name == "SQUARED_DIFFERENCE" else 0  # which rounds before it squares
    check(net, tmp_path, lambda real: function(*[real, 0 * real][::order]), steps)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("product_scale", [0.0, 3.6e-43])
def test_the_first_cell_state_of_an_lstm(product_scale, kind, tmp_path):
    net, x, zeros = start(kind)
    zeros = net.operator("RESHAPE", [zeros], net.like(zeros))
    kept = net.operator("MUL", [x, zeros], net.tensor(SHAPE, product_scale, kind=kind))
    net.operator("ADD", [kept, x], net.like(x))
    check(net, tmp_path, lambda real: real)


@pytest.mark.parametrize(("kind", "coding"), [("INT8", (2**-8, -128)), ("INT16", (2**-15, 0))])
def test_as_the_input_of_a_curve(kind, coding, tmp_path):
    net, x, zeros = start(kind)
    half = net.operator("LOGISTIC", [zeros], net.tensor(SHAPE, *coding, kind))
    net.operator("ADD", [half, x], net.like(x))
    check(net, tmp_path, lambda real: real + 0.5)


@pytest.mark.parametrize("kind", ["INT8", "INT16"])
def test_as_a_slope(kind, tmp_path):
    net, x, _ = start(kind)
    net.operator("PRELU", [x, net.constant(np.zeros(8, np.int8), 0.0)], net.like(x))
    check(net, tmp_path, lambda real: real.clip(min=0))


def test_as_padding(tmp_path):
    net, x, _ = start("INT8")
    margins, zero = net.integers([[0, 0], [1, 2]]), net.constant(np.array(0, np.int8), 0.0)
    net.operator("PADV2", [x, margins, zero], net.like(x))
    check(net, tmp_path, lambda real: np.pad(real, [(0, 0), (1, 2)]))


@pytest.mark.parametrize(("x_scale", "weight_scale"), [(0, 0.01), (SCALE, 0), (0, 0)])
def test_a_dense_layer_of_zeros_gives_its_bias(x_scale, weight_scale, tmp_path):
    net, x, zeros = start("INT8")
    weights = net.constant(np.full((8, 8), 100 if weight_scale else 0, np.int8), weight_scale)
    steps = np.arange(-4, 4, dtype=np.int32) * 500
    operands = x if x_scale else zeros, weights, net.constant(steps, SCALE * 0.01)
    dense = net.operator("FULLY_CONNECTED", operands, net.like(x))
    net.operator("ADD", [dense, x], net.like(x))
    check(net, tmp_path, lambda real: real + steps * SCALE * 0.01)


def test_as_the_input_of_a_subgraph(tmp_path):
    net, x, zeros = start("INT8")

    def total(inner):
        terms = [inner.input(SHAPE, *net.coding(x)) for _ in range(2)]
        return [inner.operator("ADD", terms, inner.like(terms[0]))]

    options = {"DecompositionSubgraphIndex": net.subgraph(total)}
    table = "StableHLOCompositeOptions"
    net.operator("STABLEHLO_COMPOSITE", [x, zeros], net.like(x), table, **options)
    check(net, tmp_path, lambda real: real)


def test_other_codes_with_a_scale_of_0_are_refused(tmp_path):
    net, x, _ = start("INT8")
    net.operator("MUL", [x, net.constant(np.arange(8, dtype=np.int8), 0.0)], net.like(x))
    with pytest.raises(utcodegen.ModelError, match="scale of 0"):
        utcodegen.load(net.save(tmp_path / "m.tflite"))
