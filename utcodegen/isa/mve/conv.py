"""Offers the kernels of `ut/micro/mve/conv.hpp`, which draws the strip."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.cost import Work
from utcodegen.isa.common.loops import split_loop
from utcodegen.isa.mve.gemm import matrix_product, tile_bytes, tile_sizes
from utcodegen.isa.mve.packing import MVE, VECTOR_BYTES, step_count
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.layer import Layer
from utcodegen.program import Call, CppType, Fields, Method, Read, Spec, Table

_HEADER = "ut/micro/mve/conv.hpp"
_LARGEST_STRIP = 4096  # Wider layers gather tiles of patches, which costs little at their depth.
_MOST_ROWS = 32  # Each row of the window has a pointer on the stack.
_TURN_VECTORS = 8
_MOST_VECTORS = 64  # Copying a pixel of this many vectors takes 512 bytes of code.

_CALL = Work(calls=1, loads=5, alu=22, stores=5)
_COPIED_VECTOR = Work(vector_accesses=2, branches=1)
_STRIP_ROW = Work(loads=1, alu=12, branches=1)


def convolutions(layer: Layer, filters: Filters, geometry: Geometry) -> Iterator[Call]:
    if filters.depth != geometry.taps * geometry.in_c:
        return  # The convolution has groups.
    if geometry.is_pointwise:
        yield from _pointwise(layer, filters, geometry)
    elif geometry.across.dilation == 1 and geometry.down.size <= _MOST_ROWS:
        yield from _by_strips(layer, filters, geometry)


def _pointwise(layer: Layer, filters: Filters, geometry: Geometry) -> Iterator[Call]:
    depth = filters.depth
    for tile in tile_sizes(depth, geometry.pixels):
        micro = matrix_product(
            filters, layer.target, 1, depth, tile, lone_pixel=geometry.out_w % 2 == 1
        )
        spec = Spec.of("MvePointwise", in_c=depth, out_c=filters.channels, tile=tile)
        copying = depth / VECTOR_BYTES * _COPIED_VECTOR + _CALL / tile
        paid_pixels = geometry.pixels + geometry.pixels % 2
        yield layer.call(
            Method("matrix multiply", MVE.title, "pointwise"),
            CppType("ut::mve::PointwiseConv2D", _HEADER, (spec, micro.type)),
            micro.params,
            (Read(layer.input(0, geometry.input_shape), geometry.rows, geometry.pixels),),
            geometry.output_shape,
            work=paid_pixels * (micro.work + copying),
            code_bytes=micro.code_bytes + 120,
            scratch_bytes=tile_bytes(depth, depth, tile),
        )


def _by_strips(layer: Layer, filters: Filters, geometry: Geometry) -> Iterator[Call]:
    across, height, channels = geometry.across, geometry.down.size, geometry.in_c
    width = (geometry.out_w - 1) * across.stride + across.size
    columns = min(geometry.in_w, width - across.before)
    patch_step = across.stride * height * channels
    strip_bytes = tile_bytes(filters.depth, patch_step, geometry.out_w)
    vectors = step_count(channels)
    if strip_bytes > _LARGEST_STRIP or columns < 1 or vectors > _MOST_VECTORS:
        return
    by_column = filters.weights.reshape(-1, height, across.size, channels).transpose(0, 2, 1, 3)
    reordered = replace(filters, weights=by_column.reshape(filters.channels, -1))
    micro = matrix_product(
        reordered, layer.target, 1, patch_step, geometry.out_w, geometry.out_w % 2 == 1
    )

    # A scatter takes a cycle or so for each byte, and its offsets are bytes themselves.
    reach = (256 - channels) // (height * channels) + 1
    piece = min(VECTOR_BYTES // channels, reach) if channels <= 4 else 1
    unroll, turns, outside = split_loop(columns // piece, max(_TURN_VECTORS // vectors, 1))
    spec = Spec.of(
        "MveStrip",
        MVE.assembly("strip", "StripRoutine"),
        channels=channels,
        kernel_h=height,
        columns=columns,
        width=width,
        piece=piece,
        unroll=unroll,
        turns=turns,
    )
    moving = Work(vector_accesses=2 * vectors, alu=channels < VECTOR_BYTES)
    if piece > 1:
        moving = Work(vector_accesses=1, gathers=1, alu=2)
    interleaving = height * (-(-columns // piece) * moving + Work(branches=turns) + _STRIP_ROW)
    row = geometry.out_w * micro.work + interleaving + _CALL
    padding = geometry.in_w * channels if geometry.pads_rows else 1
    shape = Spec.of("Conv", **geometry.constants())
    yield layer.call(
        Method("matrix multiply", MVE.title, "by strips"),
        CppType("ut::mve::StripConv2D", _HEADER, (shape, spec, micro.type)),
        Fields(
            gemm=micro.params, padding=Table(np.full(padding, filters.input_zero_point, np.int8))
        ),
        (Read(layer.input(0, geometry.input_shape), geometry.rows),),
        geometry.output_shape,
        work=geometry.batch * geometry.out_h * row,
        code_bytes=micro.code_bytes + 4 * (unroll + outside) * round(moving.instructions) + 260,
        scratch_bytes=strip_bytes,
    )
