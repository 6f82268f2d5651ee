"""Packs matrix products for `ut/micro/mve/gemm.hpp`, which draws the layouts."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.isa.common.loops import steps_in_loop
from utcodegen.isa.common.packing import flash_reads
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
from utcodegen.targets import Target

_HEADER = "ut/micro/mve/gemm.hpp"
_TILE_BYTES, _TILE_PIXELS = 1024, 64
_GEMM_STEP_BYTES, _DENSE_STEP_BYTES = 56, 68
_FINISH_BYTES = 200  # the code of a loop besides its steps

# A step of the gemm multiplies 16 codes of each of two pixels by the weights of four channels.
_GEMM_STEP = Work(vector_accesses=6, vector_multiplies=8)
_PIXEL_PAIR = Work(vector_accesses=2, vector_alu=6, alu=3, branches=1)
_QUAD = Work(vector_accesses=3, loads=2, alu=6, stores=1, branches=1)  # once for a whole tile
_ENTRY = Work(alu=20, stores=6)  # sets up a tile of gathered patches, beyond an ordinary call


def gemms(product: Product, target: Target) -> Iterator[Gemm]:
    filters = product.filters
    patch_bytes = -(-filters.depth // 4) * 4
    for tile in tile_sizes(patch_bytes):
        micro = matrix_product(
            filters,
            target,
            product.groups,
            patch_bytes,
            tile,
            lone_pixel=product.row_pixels % 2 == 1,
        )
        vectors, rest = divmod(product.run, VECTOR_BYTES)
        run = Work(vector_accesses=2 * vectors) + min(rest / 2, 3) * Work(loads=1, stores=1)
        gathering = product.groups * (product.runs * run + _ENTRY / tile)
        yield Gemm(
            replace(micro, work=micro.work + gathering),
            tile,
            tile_bytes(filters.depth, patch_bytes, tile),
        )


def tile_sizes(patch_bytes: int, pixels: int = _TILE_PIXELS) -> list[int]:
    """Returns the smallest tile, and one that is large enough to hide the cost of a call."""
    pairs = min(max(_TILE_BYTES // patch_bytes, 4), _TILE_PIXELS, pixels + 1) // 2
    return sorted({2, 2 * pairs})


def tile_bytes(depth: int, patch_step: int, pixels: int) -> int:
    """Returns how much the routine reads of a tile.

    It reads whole steps of whole pairs of pixels.
    """
    return (pixels + pixels % 2 - 1) * patch_step + VECTOR_BYTES * step_count(depth)


def matrix_product(
    filters: Filters, target: Target, groups: int, patch_step: int, tile: int, lone_pixel: bool
) -> Microkernel:
    """The result's work assumes calls of `tile` pixels, and leaves out the gathering."""
    channels = filters.channels // groups
    order = np.arange(0, filters.channels, channels)[:, None] + block_channels(channels, 4)
    lanes = filters.select(order.ravel())
    words = np.hstack([quad_scales(lanes), step_words(lanes.weights, 4)])
    scaling, steps = Scaling(filters.requant), step_count(filters.depth)
    unroll, turns, code_steps = step_loop(
        steps, steps_in_loop(target, _GEMM_STEP_BYTES, _FINISH_BYTES)
    )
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
    pair = steps * _GEMM_STEP + turns * LOOP_TURN + 2 * scaling.work + _PIXEL_PAIR
    call = math.ceil(tile / 2) * (len(words) * pair + flash_reads(words)) + len(words) * _QUAD
    return Microkernel(
        MVE.title,
        "",
        CppType("ut::mve::Gemm", _HEADER, (spec,)),
        packed(words),
        work=call / tile,
        code_bytes=_GEMM_STEP_BYTES * code_steps + 8 * scaling.instructions + 150,
    )


def dense(filters: Filters, target: Target) -> Iterator[Microkernel]:
    lanes = filters.select(block_channels(filters.channels, 4))
    quads = 1 if lanes.channels % 8 else 2
    shared = not filters.per_channel
    scales, weights = quad_scales(lanes), step_words(lanes.weights, 4 * quads)
    words = np.hstack([weights, scales[:, : 4 if shared else 12].reshape(len(weights), -1)])

    scaling, steps = Scaling(filters.requant), step_count(filters.depth)
    unroll, turns, code_steps = step_loop(
        steps, steps_in_loop(target, _DENSE_STEP_BYTES, _FINISH_BYTES)
    )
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
    step = Work(vector_accesses=1 + 4 * quads, vector_multiplies=4 * quads)
    finish = quads * (scaling.work + Work(vector_alu=3, vector_accesses=2 if shared else 4))
    block = steps * step + (turns + 1) * LOOP_TURN + finish + Work(alu=1)
    yield Microkernel(
        MVE.title,
        "",
        CppType("ut::mve::Dense", _HEADER, (spec,)),
        packed(np.append(scales[0, 4:], words) if shared else words),
        work=len(words) * block + flash_reads(words),
        code_bytes=4 * round((code_steps * step + finish).instructions) + 60,
    )
