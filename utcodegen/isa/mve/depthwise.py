"""Packs depthwise layers for `ut/micro/mve/depthwise.hpp`, which draws the layouts."""

from collections.abc import Iterator

import numpy as np

from utcodegen.isa.common.loops import split_loop
from utcodegen.isa.common.packing import byte_words
from utcodegen.isa.mve.packing import (
    MVE,
    VECTOR_BYTES,
    block_channels,
    packed,
    step_count,
    step_words,
)
from utcodegen.isa.mve.scaling import Scaling, quad_scales
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import Call, CppType, Fields, Method, Read, Spec, Table

_HEADER = "ut/micro/mve/depthwise.hpp"
_WIDENED_ORDER = np.arange(16).reshape(4, 4).T[[0, 2, 1, 3]].ravel()
_PIXEL_TURN_STEPS = 6  # the most that keep a block's code within 1 KiB
_MOST_ROWS = 7  # each takes a register and a vector
_MOST_STEPS = 8  # that the offset of a load can reach
_LARGEST_PLANE = 8191  # eight of them are addressed by halfwords


def pixels(filters: Filters, geometry: Geometry) -> Iterator[Microkernel]:
    if geometry.out_c != geometry.in_c:
        return
    order = block_channels(filters.channels, 16).reshape(-1, 16)
    blocks, taps = len(order), filters.depth
    scales = quad_scales(filters.select(order[:, _WIDENED_ORDER].ravel()))
    weights = byte_words(filters.weights[order].transpose(0, 2, 1))
    parts = scales[:, :4], weights, scales[:, 4:]
    words = np.hstack([part.reshape(blocks, -1) for part in parts])

    # Two products leave a halfword only if all four factors are -128.
    paired = bool((filters.weights[:, : taps - 1 : 2] + filters.weights[:, 1::2] > -256).all())
    scaling = Scaling(filters.requant)
    unroll, turns, outside = split_loop(taps // (1 + paired), _PIXEL_TURN_STEPS)
    spec = Spec.of(
        "MveDepthwisePixel",
        MVE.assembly("depthwise_pixel", "PixelRoutine"),
        taps=taps,
        channels=filters.channels,
        paired=paired,
        unroll=unroll,
        turns=turns,
        **scaling.constants(),
    )
    step, finish = 23 if paired else 14, 4 * scaling.instructions + 17
    yield Microkernel(
        MVE.title,
        "",
        CppType("ut::mve::DepthwisePixel", _HEADER, (spec,)),
        packed(words),
        cycles=blocks * (taps * step / (1 + paired) + turns + finish),
        code_bytes=4 * ((unroll + outside) * step + finish) + 90,
    )


def by_planes(layer: Layer, filters: Filters, geometry: Geometry) -> Iterator[Call]:
    across, height = geometry.across, geometry.down.size
    depth = across.extent * height
    width = (geometry.out_w - 1) * across.stride + across.extent
    columns = min(geometry.in_w, width - across.before)
    steps, plane = step_count(depth), width * height
    fits = height <= _MOST_ROWS and steps <= _MOST_STEPS and plane <= _LARGEST_PLANE
    if not (fits and geometry.out_c == geometry.in_c >= 4 and columns > 0):
        return
    block = 8 if filters.channels >= 8 else 4
    lanes = filters.select(block_channels(filters.channels, block))
    # The gaps of a dilated window get weight 0.
    weights = np.zeros((lanes.channels, across.extent, height), np.int64)
    weights[:, :: across.dilation] = lanes.weights.reshape(lanes.channels, height, -1).mT
    quads = np.hstack([quad_scales(lanes), step_words(weights.reshape(lanes.channels, -1), 4)])
    offsets = np.arange(height)[:, None] + plane * np.arange(block)
    offset_words = offsets.astype(f"<u{VECTOR_BYTES // block}").view("<u4")

    scaling = Scaling(filters.requant)
    resident = 0 if steps > 1 else 4 - scaling.needs_spare
    spec = Spec.of(
        "MveDepthwiseRow",
        MVE.assembly("depthwise_row", "RowRoutine"),
        channels=filters.channels,
        block=block,
        kernel_h=height,
        depth=depth,
        steps=steps,
        resident=resident,
        columns=columns,
        pad_left=across.before,
        plane=plane,
        window_step=across.stride * height,
        out_w=geometry.out_w,
        **scaling.constants(),
    )
    far = filters.channels > 127  # a step that needs an instruction of its own
    scattering = columns * (height * (2 + far) + 2) + 3 * height + 6
    output = 12 * steps - resident + scaling.instructions + 5 + far
    row = lanes.channels // block * scattering + len(quads) * (geometry.out_w * output + 16) + 40
    padding = geometry.in_w * geometry.in_c if geometry.pads_rows else 1
    shape = Spec.of("Depthwise", **geometry.constants())
    yield layer.call(
        Method("depthwise", MVE.title, "by planes"),
        CppType("ut::mve::DepthwisePlanes", _HEADER, (shape, spec)),
        Fields(
            filter=packed(np.append(offset_words, quads)),
            padding=Table(np.full(padding, filters.input_zero_point, np.int8)),
        ),
        (Read(layer.input(0, geometry.input_shape), geometry.rows),),
        geometry.output_shape,
        cycles=geometry.batch * geometry.out_h * row,
        code_bytes=block * (output + 16) + 20 * height + 300,
        scratch_bytes=block * plane + VECTOR_BYTES * steps - depth,
    )
