"""Sweeps of the Signal operators.

TFLite Micro leaves some outputs unwritten. These models have none; test_audio.py covers the rest.
"""

import numpy as np

from tests.cases.elementwise import at_least
from tests.cases.net import Sweep

TYPE_CODES = {"FLOAT32": 0, "INT32": 2, "INT16": 7}
FFT_LENGTHS = [4, 6, 8, 10, 12, 16, 18, 20, 30, 32, 50, 60, 64, 90, 120, 128, 150, 256, 400, 512]


def plain(net, shape, kind="INT16"):
    return net.input(shape, (), 0, kind)


def table(net, length, low=-32768, high=32767):
    return net.constant(net.random.integers(low, high + 1, length).astype(np.int16))


def signal(net, name, inputs, *outputs, **options):
    """Each output is a shape and a type."""
    made = tuple(net.tensor(shape, kind=kind) for shape, kind in outputs)
    return net.custom(f"Signal{name}", inputs, made, **options)


def any_batch(net):
    return net.pick((), (1,), (3,), (2, 2))


def fft(net, kind, length, samples):
    batch, options = any_batch(net), {"T": TYPE_CODES[kind], "fft_length": length}
    spectrum = (*batch, length + 2)
    signal(net, "Rfft", [plain(net, (*batch, samples), kind)], (spectrum, kind), **options)
    signal(net, "Irfft", [plain(net, spectrum, kind)], ((*batch, length), kind), **options)


def fft_sweep(net):
    for kind in ("INT16", "INT16", "INT32", "FLOAT32"):
        length = net.pick(*FFT_LENGTHS)
        fft(net, kind, length, net.pick(length, length - 1, net.between(1, length)))


def filter_bank(net, energy, first, end, lowest_weight):
    channels, longest = net.between(1, 9), min(end - first, 8)
    widths = net.random.integers(0, longest + 1, channels + 1)
    widths[0] = longest
    weights = net.random.integers(lowest_weight, 4097, (2, 24)) * (net.random.random(24) < 0.7)
    starts = net.random.integers(first, end - widths + 1), net.random.integers(0, 25 - widths)
    tables = [net.constant(row.astype(np.int16)) for row in (*weights, *starts, widths)]
    (sums,) = signal(
        net, "FilterBank", [energy, *tables], ((channels,), "UINT64"), num_channels=channels
    )
    return sums


def subtraction(net, x):
    shape, bits = net.shape(x), net.pick(14, 14, 8, 30)
    even, odd, least = (net.between(0, 2**bits) for _ in range(3))
    return signal(
        net,
        "FilterBankSpectralSubtraction",
        [x],
        *[(shape, "UINT32")] * 2,
        alternate_one_minus_smoothing=2**bits - odd,
        alternate_smoothing=odd,
        clamping=net.pick(False, True),
        min_signal_remaining=least // 4,
        num_channels=shape[0],
        one_minus_smoothing=2**bits - even,
        smoothing=even,
        smoothing_bits=net.pick(0, min(10, 32 - bits)),
        spectral_subtraction_bits=bits,
    )


def pcan(net, x, noise):
    gains = table(net, 125, *net.pick((0, 9000), (0, 9000), (-32768, 32767)))
    shift = net.pick(0, 6, 14, 35)
    return signal(net, "PCAN", [x, noise, gains], (net.shape(x), "UINT32"), snr_shift=shift)[0]


def log(net, x):
    options = {"input_correction_bits": net.pick(0, 3), "output_scale": net.pick(64, 64, 400)}
    signal(net, "FilterBankLog", [x], (net.shape(x), "INT16"), **options)


def front_end(net):
    """The usual chain."""
    size = net.between(20, 64)
    frame = (size,), "INT16"
    (x,) = signal(net, "Window", [plain(net, (size,)), table(net, size, 0, 4096)], frame, shift=13)
    x, bits = signal(net, "FftAutoScale", [x], frame, ((), "INT32"))
    (x,) = signal(net, "Rfft", [x], ((66,), "INT16"), T=TYPE_CODES["INT16"], fft_length=64)
    first, end = net.between(0, 6), net.between(20, 33)
    (x,) = signal(net, "Energy", [x], ((33,), "UINT32"), start_index=first, end_index=end)
    x = filter_bank(net, x, first, end, lowest_weight=0)
    (x,) = signal(net, "FilterBankSquareRoot", [x, bits], (net.shape(x), "UINT32"))
    log(net, pcan(net, *subtraction(net, x)))


def feature_sweep(net):
    front_end(net)
    for odd in (0, 1):
        size = 2 * net.between(1, 20) - odd
        vector, shape = (size,), (*any_batch(net), size)
        weights = plain(net, vector) if odd else table(net, size)
        shift = net.pick(0, 12, 15, 16, 31)
        signal(net, "Window", [plain(net, shape), weights], (shape, "INT16"), shift=shift)
        signal(net, "FftAutoScale", [plain(net, vector)], (vector, "INT16"), ((), "INT32"))
        bins = plain(net, (2 * size,))
        signal(net, "Energy", [bins], (vector, "UINT32"), start_index=0, end_index=size)
        squares, bits = plain(net, vector, "UINT64"), net.integers(odd * net.between(1, 15))
        signal(net, "FilterBankSquareRoot", [squares, bits], (vector, "UINT32"))
        x, noise = plain(net, vector, "UINT32" if odd else "INT16"), plain(net, vector, "UINT32")
        if not odd:  # small enough for TFLite Micro not to wrap
            x = net.operator("CAST", [at_least(net, x, 0)], net.like(noise))
        filter_bank(net, x, 0, size, lowest_weight=-4096 * odd)
        subtraction(net, x)
        pcan(net, x, noise)
        log(net, x)


def framer(net, size, step, prefill):
    batch, count = any_batch(net), net.between(1, 3)
    outputs = ((*batch, count, size), "INT16"), ((), "BOOL")
    x = plain(net, (*batch, count * step))
    return signal(net, "Framer", [x], *outputs, frame_size=size, frame_step=step, prefill=prefill)


def stacker(net, left, right, step):
    channels = net.between(1, 9)
    return signal(
        net,
        "Stacker",
        [plain(net, (channels,))],
        (((left + right + 1) * channels,), "INT16"),
        ((), "BOOL"),
        num_channels=channels,
        stacker_left_context=left,
        stacker_right_context=right,
        stacker_step=step,
    )


def stream_sweep(net):
    for extra in (0, net.between(1, 5), net.between(6, 25)):
        step, batch, count = net.between(3, 12), any_batch(net), net.between(1, 3)
        shape = (*batch, step)
        signal(net, "Delay", [plain(net, shape)], (shape, "INT16"), delay_length=extra)
        framer(net, step + extra, step, prefill=True)
        stacker(net, extra % 6, right=0, step=1)
        for kind in ("INT16", "FLOAT32"):
            frames, out = plain(net, (*batch, count, step + extra), kind), (*batch, count * step)
            signal(net, "OverlapAdd", [frames], (out, kind), T=TYPE_CODES[kind], frame_step=step)


SWEEPS = {
    "fft": Sweep(fft_sweep),
    "audio_features": Sweep(feature_sweep),
    "audio_streams": Sweep(stream_sweep),
}
