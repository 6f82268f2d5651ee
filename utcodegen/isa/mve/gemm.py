"""Packs matrix products for `ut/micro/mve/gemm.hpp`, which draws the layouts."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.isa.mve.packing import (
    MVE,
    VECTOR_BYTES,
    block_channels,
    packed,
    step_count,
    step_loop,
    step_words,
)
from utcodegen.isa.mve.scaling import Scaling, quad_scales
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Gemm, Microkernel, Product
from utcodegen.program import CppType, Spec

_HEADER = "ut/micro/mve/gemm.hpp"
_GEMM_STEPS, _DENSE_STEPS = 14, 12  # the most that keep a loop within 1 KiB
_QUAD_INSTRUCTIONS = 13  # spent on each quad once for a whole tile
_TILE_BYTES, _TILE_PIXELS = 1024, 64


def gemms(product: Product) -> Iterator[Gemm]:
    filters = product.filters
    patch_bytes = -(-filters.depth // 4) * 4
    for tile in tile_sizes(patch_bytes):
        micro = matrix_product(
            filters, product.groups, patch_bytes, tile, lone_pixel=product.row_pixels % 2 == 1
        )
        run_instructions = 2 * (product.run // VECTOR_BYTES) + min(product.run % VECTOR_BYTES, 6)
        gathering = product.groups * product.runs * run_instructions
        yield Gemm(
            replace(micro, cycles=micro.cycles + gathering),
            tile,
            tile_bytes(filters.depth, patch_bytes, tile),
        )


def tile_sizes(patch_bytes: int, pixels: int = _TILE_PIXELS) -> list[int]:
    """The least tile, and one large enough to hide the cost of a call."""
    pairs = min(max(_TILE_BYTES // patch_bytes, 4), _TILE_PIXELS, pixels + 1) // 2
    return sorted({2, 2 * pairs})


def tile_bytes(depth: int, patch_step: int, pixels: int) -> int:
    """All that the routine reads: whole steps of whole pairs."""
    return (pixels + pixels % 2 - 1) * patch_step + VECTOR_BYTES * step_count(depth)


def matrix_product(
    filters: Filters, groups: int, patch_step: int, tile: int, lone_pixel: bool
) -> Microkernel:
    """Its cycles are for calls of `tile` pixels, and leave out the gathering."""
    channels = filters.channels // groups
    order = np.arange(0, filters.channels, channels)[:, None] + block_channels(channels, 4)
    lanes = filters.select(order.ravel())
    words = np.hstack([quad_scales(lanes), step_words(lanes.weights, 4)])
    scaling, steps = Scaling(filters.requant), step_count(filters.depth)
    unroll, turns, code_steps = step_loop(steps, _GEMM_STEPS)
    spec = Spec.of(
        "MveGemm",
        MVE.assembly("gemm", "GemmRoutine"),
        depth=filters.depth,
        steps=steps,
        channels=channels,
        stride=filters.channels,
        patch_step=patch_step,
        unroll=unroll,
        turns=turns,
        lone_pixel=lone_pixel,
        **scaling.constants(),
    )
    pair = 14 * steps + 2 * turns + 2 * scaling.instructions + 12
    call = len(words) * (math.ceil(tile / 2) * pair + _QUAD_INSTRUCTIONS)
    return Microkernel(
        MVE.title,
        "",
        CppType("ut::mve::Gemm", _HEADER, (spec,)),
        packed(words),
        cycles=call / tile,
        code_bytes=56 * code_steps + 8 * scaling.instructions + 150,
    )


def dense(filters: Filters) -> Iterator[Microkernel]:
    lanes = filters.select(block_channels(filters.channels, 4))
    quads = 1 if lanes.channels % 8 else 2
    shared = not filters.per_channel
    scales, weights = quad_scales(lanes), step_words(lanes.weights, 4 * quads)
    words = np.hstack([weights, scales[:, : 4 if shared else 12].reshape(len(weights), -1)])

    scaling, steps = Scaling(filters.requant), step_count(filters.depth)
    unroll, turns, code_steps = step_loop(steps, _DENSE_STEPS)
    spec = Spec.of(
        "MveDense",
        MVE.assembly("dense", "DenseRoutine"),
        depth=filters.depth,
        steps=steps,
        channels=filters.channels,
        quads=quads,
        shared_scales=shared,
        unroll=unroll,
        turns=turns,
        **scaling.constants(),
    )
    step, finish = 1 + 8 * quads, quads * (scaling.instructions + (5 if shared else 7))
    yield Microkernel(
        MVE.title,
        "",
        CppType("ut::mve::Dense", _HEADER, (spec,)),
        packed(np.append(scales[0, 4:], words) if shared else words),
        cycles=len(words) * (steps * step + 2 * turns + finish + 3),
        code_bytes=4 * (code_steps * step + finish) + 60,
    )
