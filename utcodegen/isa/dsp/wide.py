"""int16 layers that need 64 bits, on `ut/micro/dsp/wide.hpp`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.cost import Work
from utcodegen.ir import INT16
from utcodegen.isa.common import plain_products
from utcodegen.isa.dsp.routine import DSP
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Gemm, Microkernel, Product

_LOOP = plain_products.Loop(
    DSP.title,
    "wide",
    DSP.type("DualProducts", "wide"),
    mac=Work(loads=4, next_loads=4, multiplies=8, alu=14, branches=1) / 16,
    lone_mac=Work(loads=1, next_loads=3, multiplies=4, alu=5, branches=1) / 8,
)


def takes(filters: Filters) -> bool:
    return (filters.dtype, filters.weight_bits) == (INT16, 8)


def gemms(product: Product) -> Iterator[Gemm]:
    return plain_products.gemms(replace(product, filters=_reordered(product.filters)), _LOOP)


def dense(filters: Filters) -> Iterator[Microkernel]:
    return plain_products.dense(_reordered(filters), _LOOP)


def _reordered(filters: Filters) -> Filters:
    order, whole = np.arange(filters.depth), filters.depth // 4 * 4
    order[:whole] = order[:whole].reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    return replace(filters, weights=filters.weights[:, order])
