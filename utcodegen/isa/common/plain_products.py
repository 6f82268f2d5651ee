"""Matrix products in plain C++, whose inner loop an instruction set may replace."""

from collections.abc import Iterator
from dataclasses import dataclass

from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Gemm, Microkernel, Product
from utcodegen.lowering.plain_filters import SLOWEST_CORE, arguments, pack
from utcodegen.program import PLAIN_CPP, CppType

_GEMM_HEADER = "ut/micro/portable/gemm.hpp"
_REQUANT_CYCLES = 30


@dataclass(frozen=True)
class Loop:
    """The inner loop of the matrix products."""

    backend: str
    variant: str
    type: CppType
    slowness: float  # beside plain C++ on an M4
    pixels: int = 2


_PLAIN = Loop(PLAIN_CPP, "", CppType("ut::portable::Products", _GEMM_HEADER), SLOWEST_CORE)


def cycles_on_m4(filters: Filters, mac_cycles: float) -> float:
    return filters.channels * (filters.depth * mac_cycles + _REQUANT_CYCLES)


def _product(
    filters: Filters, loop: Loop, channels: int, mac_cycles: float, code_bytes: int
) -> Microkernel:
    types = arguments("Gemm", filters, channels=channels, stride=filters.channels)
    kind = CppType("ut::portable::Gemm", _GEMM_HEADER, (*types, loop.type))
    cycles = loop.slowness * cycles_on_m4(filters, mac_cycles)
    return Microkernel(loop.backend, loop.variant, kind, pack(filters), cycles, code_bytes)


def gemms(product: Product, loop: Loop = _PLAIN) -> Iterator[Gemm]:
    filters, channels = product.filters, product.group_channels
    micro = _product(filters, loop, channels, 3 + 1 / channels, 900)
    yield Gemm(micro, loop.pixels, tile_bytes=loop.pixels * filters.depth * filters.dtype.itemsize)


def dense(filters: Filters, loop: Loop = _PLAIN) -> Iterator[Microkernel]:
    yield _product(filters, loop, filters.channels, 3.5, 350)
