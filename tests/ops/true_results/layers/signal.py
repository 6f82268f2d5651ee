"""Signal operators, with inputs for which TFLite Micro's integers wrap."""

import numpy as np

from tests.cases.audio import TYPE_CODES, plain, signal

SUBTRACTION = {
    "smoothing": 4096,
    "one_minus_smoothing": 12288,
    "alternate_smoothing": 4096,
    "alternate_one_minus_smoothing": 12288,
    "clamping": False,
    "min_signal_remaining": 0,
    "num_channels": 2,
    "smoothing_bits": 10,
    "spectral_subtraction_bits": 14,
}


def one_output(net, name, x, shape, kind, *constants, **options):
    inputs = [plain(net, x.shape, x.dtype.name.upper()), *map(net.constant, constants)]
    signal(net, name, inputs, (shape, kind), **options)


def clipped_tones(net, kind, length):
    """Each function here gives the input, the true results and their tolerance."""
    top, cycles = np.iinfo(kind.lower()).max, np.arange(1, length // 2)[:, None]
    x = top * np.sign(np.sin(2 * np.pi * cycles * np.arange(length) / length + 0.3))
    x, options = x.astype(kind.lower()), {"T": TYPE_CODES[kind], "fft_length": length}
    one_output(net, "Rfft", x, (len(x), length + 2), kind, **options)
    return x, [(np.fft.rfft(x) / length).view(np.float64)], 12


def loud_spectrum(net, kind, length):
    limits, options = np.iinfo(kind.lower()), {"T": TYPE_CODES[kind], "fft_length": length}
    x = net.random.choice([limits.min, limits.max], (9, length + 2)).astype(kind.lower())
    one_output(net, "Irfft", x, (9, length), kind, **options)
    return (
        x,
        [np.fft.irfft(x.astype(np.float64).view(np.complex128)).clip(limits.min, limits.max)],
        12,
    )


def auto_scale(net):
    x = np.int16([9000, -32768, 3, -5])
    signal(net, "FftAutoScale", [plain(net, (4,))], ((4,), "INT16"), ((), "INT32"))
    return x, [x, 0], 0


def subtraction(net):
    x = np.uint32([2**30, 400])
    outputs = [((2,), "UINT32")] * 2
    signal(
        net, "FilterBankSpectralSubtraction", [plain(net, (2,), "UINT32")], *outputs, **SUBTRACTION
    )
    return x, [0.75 * x, [2**32 - 1, 100 << 10]], 0


def gain_control(net):
    x, gains = np.uint32([2**30, 2**32 - 1]), np.full(125, 100, np.int16)
    one_output(net, "PCAN", x, (2,), "UINT32", np.uint32([0, 1]), gains, snr_shift=0)
    return x, [[100 * 2**24 - 64, 2**32 - 1]], 0


def logarithm(net, scale):
    x = np.uint32([2**32 - 1, 2**31, *range(1000, 1030)])
    options = {"input_correction_bits": 3, "output_scale": scale}
    one_output(net, "FilterBankLog", x, x.shape, "INT16", **options)
    return x, [(scale * np.log(8.0 * x)).clip(max=32767)], 1.7


def negative_band(net):
    x, tables = np.uint32([5, 7]), np.int16([[0, -3], [1, 0], [0, 1], [0, 1], [1, 1]])
    one_output(net, "FilterBank", x, (1,), "UINT64", *tables, num_channels=1)
    return x, [[0]], 0


LAYERS = {
    "rfft": lambda net: clipped_tones(net, "INT16", 64),
    "odd rfft": lambda net: clipped_tones(net, "INT16", 60),
    "int32 rfft": lambda net: clipped_tones(net, "INT32", 32),
    "irfft": lambda net: loud_spectrum(net, "INT16", 16),
    "int32 irfft": lambda net: loud_spectrum(net, "INT32", 12),
    "auto scale": auto_scale,
    "subtraction": subtraction,
    "pcan": gain_control,
    "log": lambda net: logarithm(net, 64),
    "fine log": lambda net: logarithm(net, 3000),
    "filter bank": negative_band,
}
