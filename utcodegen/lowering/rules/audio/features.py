"""From a frame of samples to a feature for each channel, the FFT aside."""

from collections.abc import Iterator

import numpy as np

from utcodegen.ir import INT16, UINT16
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.rule import Rules
from utcodegen.lowering.rules.audio.whole import whole_call
from utcodegen.ops.audio.channels import (
    ChannelLog,
    ChannelRoot,
    GainControl,
    SpectralSubtraction,
    log2_bulge,
)
from utcodegen.ops.audio.spectrum import AutoScale, Energy, FilterBank, Taper
from utcodegen.program import Call, CppType, Fields, Read, RowAccess, Spec, Table, cpp_type

_SPECTRUM, _CHANNELS = "ut/kernels/audio/spectrum.hpp", "ut/kernels/audio/channels.hpp"


def _taper(op: Taper, layer: Layer) -> Iterator[Call]:
    x, weights = layer.node.input_types
    shape = x.size // weights.size, weights.size
    yield layer.call(
        "signal processing",
        CppType("ut::Taper", _SPECTRUM, (op.shift,)),
        Fields(),
        (
            Read(layer.input(0, shape), pieces=x.size),
            Read(layer.input(1, (1, weights.size)), RowAccess(stride=0)),
        ),
        shape,
        cycles=5 * x.size,
        code_bytes=200,
    )


def _auto_scale(_: AutoScale, layer: Layer) -> Iterator[Call]:
    yield whole_call(layer, CppType("ut::AutoScale", _SPECTRUM), 5, in_place=True)


def _energy(op: Energy, layer: Layer) -> Iterator[Call]:
    yield whole_call(layer, CppType("ut::Energy", _SPECTRUM, (op.start, op.end)), 5, in_place=True)


def _filter_bank(op: FilterBank, layer: Layer) -> Iterator[Call]:
    bands, pairs = [], []
    for band in op.bands:
        # Files pad each band with zeros to a whole number of vectors.
        weights = np.array([op.falling[band.weights], op.rising[band.weights]], INT16).T
        used = np.flatnonzero(weights.any(axis=1))
        pairs.append(weights[used[0] : used[-1] + 1] if used.size else weights[:0])
        bands.append((band.first_bin + used[0] if used.size else 0, len(pairs[-1])))
    table = np.concatenate(pairs)
    table = table if table.size else np.zeros(2, INT16)  # C++ has no empty arrays
    table = table if table.min() < 0 else table.astype(UINT16)  # a shorter multiplication
    params = Fields(bands=Table(np.array(bands, UINT16)), weights=Table(table))
    kernel = CppType("ut::FilterBank", _SPECTRUM, (cpp_type(table.dtype),))
    yield whole_call(layer, kernel, 15 + 10 * len(table) // len(bands), params)


def _root(_: ChannelRoot, layer: Layer) -> Iterator[Call]:
    yield whole_call(layer, CppType("ut::ChannelRoot", _CHANNELS), 80)


def _subtraction(op: SpectralSubtraction, layer: Layer) -> Iterator[Call]:
    spec = Spec.of(
        "Subtraction",
        even_new=op.even[0],
        even_old=op.even[1],
        odd_new=op.odd[0],
        odd_old=op.odd[1],
        least_share=op.least_share,
        weight_bits=op.weight_bits,
        average_bits=op.average_bits,
        clamping=op.clamping,
    )
    yield whole_call(layer, CppType("ut::SpectralSubtraction", _CHANNELS, (spec,)), 30)


def _gain_control(op: GainControl, layer: Layer) -> Iterator[Call]:
    yield whole_call(layer, CppType("ut::GainControl", _CHANNELS, (op.shift,)), 40)


def _log(op: ChannelLog, layer: Layer) -> Iterator[Call]:
    function = CppType("ut::ChannelLog", _CHANNELS, (op.scale, op.shift, int(op.needs_true_slope)))
    kernel = CppType("ut::Unary", "ut/kernels/unary.hpp", (function,))
    yield whole_call(layer, kernel, 30, Fields(bulge=Table(log2_bulge().astype(INT16))))


RULES: Rules = {
    AutoScale: _auto_scale,
    ChannelLog: _log,
    ChannelRoot: _root,
    Energy: _energy,
    FilterBank: _filter_bank,
    GainControl: _gain_control,
    SpectralSubtraction: _subtraction,
    Taper: _taper,
}
