"""Quantized functions of one code."""

from tests.cases.elementwise import apply, at_least, coding, half_range, source
from tests.cases.net import Sweep


def micro_curves(net, size=300):
    for kind in "INT8", "INT16":

        def curve(name, reach, out, kind=kind, **options):
            apply(net, name, source(net, (size,), kind, reach), out=out, **options)

        for reach in 0.5, 8, 30:
            curve("LOGISTIC", reach, (2**-8, -128) if kind == "INT8" else (2**-15, 0))
            curve("TANH", reach, (1 / half_range(kind), 0))
        for slope in 0.2, -0.5, 1.5:
            curve("LEAKY_RELU", 4, coding(net, kind, 4), table="LeakyReluOptions", Alpha=slope)
        curve("ABS", 4, coding(net, kind, 2, -128))
        curve("RELU", 4, coding(net, kind, 3))
        apply(net, "RELU6", source(net, (size,), kind, 12))
        positive = at_least(net, source(net, (size,), kind, 4, -100), -100 * (kind == "INT8"))
        apply(net, "RSQRT", positive, out=coding(net, kind, 5, -128))
        x = source(net, (size,), kind)
        for target in "INT8", "INT16":
            apply(net, "QUANTIZE", x, out=coding(net, target, net.pick(2, 4, 9)), kind=target)
        wide = apply(net, "QUANTIZE", x, out=(net.random.uniform(1e-8, 1e-5), 0), kind="INT32")
        apply(net, "QUANTIZE", wide, out=coding(net, kind, 4), kind=kind)
        apply(net, "DEQUANTIZE", x, kind="FLOAT32")
    for name, scale in (
        ("LOGISTIC", 2**-12),
        ("TANH", 2**-11),
    ):  # nearly a power of two counts as one
        apply(net, name, net.input((size,), scale * 0.9995, 0, "INT16"), out=(2**-15, 0))
    for reach in 0.3, 4, 40:
        for name in "ELU", "HARD_SWISH":
            apply(net, name, source(net, (size,), "INT8", reach), out=coding(net, "INT8", reach))


def litert_curves(net, size=300):
    def curve(name, kind, reach, out, **options):
        apply(net, name, source(net, (size,), kind, reach), out=out, **options)

    for kind in "INT8", "INT16":
        curve("EXP", kind, 2, coding(net, kind, 8, -128))
        x = source(net, (size,), kind, 9)
        # Near 0, LiteRT's lines between the samples of an int16 logarithm are far off.
        apply(net, "LOG", at_least(net, x, 600) if kind == "INT16" else x, out=coding(net, kind, 4))
        positive = at_least(net, source(net, (size,), kind, 4, -100), -100 * (kind == "INT8"))
        apply(net, "SQRT", positive, out=coding(net, kind, 2, -128))
    for kind in "INT8", "UINT8":
        for approximate in False, True:
            out = coding(net, kind, 3)
            curve("GELU", kind, 4, out, table="GeluOptions", Approximate=approximate)
        for name in "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1":
            curve(name, kind, 8, coding(net, kind, 4))
        curve("TANH", kind, 4, coding(net, kind, 2))
    # Its table depends on the last bit of the C library's erfc, so these scales stay as they are.
    apply(net, "GELU", net.input((size,), 2**-13, 0, "INT16"), out=(2**-13, 0))
    curve("LOGISTIC", "UINT8", 8, (2**-8, 0))
    curve("HARD_SWISH", "UINT8", 4, coding(net, "UINT8", 4))
    curve("LEAKY_RELU", "UINT8", 4, coding(net, "UINT8", 4), table="LeakyReluOptions", Alpha=0.1)


SWEEPS = {
    "micro_curves": Sweep(micro_curves, cores=("cortex-m4",)),
    "litert_curves": Sweep(litert_curves, "litert", cores=("cortex-m4",)),
}
