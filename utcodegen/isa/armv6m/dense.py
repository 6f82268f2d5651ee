"""Packs dense layers for `ut/micro/armv6m/dense.hpp`, which draws the layout."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.fixed import Integers
from utcodegen.isa.armv6m.routine import ARMV6M, microkernel, unrolling
from utcodegen.isa.armv6m.scaling import find_scaling
from utcodegen.isa.common.packing import byte_words
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Gemm, Microkernel, Product
from utcodegen.program import Spec

_WEIGHT_BIAS = 128
_FIELD_LIMIT = 2**23
_LOOP_STEPS = 6
_GATHER_CYCLES = 4.5


def dense(filters: Filters) -> Iterator[Microkernel]:
    return (micro for micro, _ in _pack(filters, tables=1))


def patch_by_patch(product: Product) -> Iterator[Gemm]:
    depth = product.filters.depth
    for micro, table_words in _pack(product.filters, tables=product.groups):
        arguments = (*(micro.type.arguments or ()), table_words)
        gathering = replace(
            micro,
            variant="one patch at a time",
            type=ARMV6M.type("DenseGemm", "dense", *arguments),
            cycles=micro.cycles + _GATHER_CYCLES * depth * product.groups,
        )
        yield Gemm(gathering, tile=1, tile_bytes=depth)


def _pack(filters: Filters, tables: int) -> Iterator[tuple[Microkernel, int]]:
    """A microkernel whose channels are divided among `tables`, and the words of one of those."""
    shared = not filters.per_channel
    scaling = find_scaling(filters, shared=shared)
    if not scaling:
        return
    channels = filters.channels // tables
    wide = 128 * np.abs(filters.weights).sum(axis=1).max() >= _FIELD_LIMIT
    quads = 1 if wide or channels <= 4 else 2
    parts = zip(np.split(filters.weights, tables), np.split(scaling.words, tables), strict=True)
    words = np.stack([_table(weights, scales, 4 * quads, shared) for weights, scales in parts])

    head, unroll = unrolling(filters.depth, _LOOP_STEPS)
    spec = Spec.of(
        "Dense",
        ARMV6M.assembly("dense", "DenseRoutine"),
        depth=filters.depth,
        channels=channels,
        quads=quads,
        wide=wide,
        shared_scales=shared,
        unroll=unroll,
        **scaling.constants(),
    )
    quad_instructions = 11 if wide else 8
    step_cycles = 3.5 + quads * (quad_instructions + 1) + 2 / unroll
    group_cycles = filters.depth * step_cycles + 30 * quads + 35
    table_cycles = math.ceil(channels / (4 * quads)) * group_cycles + 4.5 * filters.depth + 30
    micro = microkernel(
        "dense",
        spec,
        words,
        cycles=tables * table_cycles + filters.channels * (scaling.cycles + 16),
        code_bytes=(head + unroll) * (5 + 2 * quads * quad_instructions) + 50 * quads + 220,
    )
    yield micro, words.shape[1]


def _table(weights: Integers, scales: Integers, group: int, shared: bool) -> Integers:
    padded = np.pad(weights, [(0, -len(weights) % group), (0, 0)]) + _WEIGHT_BIAS
    parts = [scales[0, 1:]] if shared else []
    for first in range(0, len(weights), group):
        parts.append(byte_words(padded[first : first + group].T).ravel())
        parts.append(scales[first : first + group, : 1 if shared else None].ravel())
    return np.concatenate(parts)
