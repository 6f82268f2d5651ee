"""Matrix products in plain C++, whose inner loop an instruction set may replace."""

from collections.abc import Iterator
from dataclasses import dataclass

from utcodegen.cost import Work
from utcodegen.lowering.blocks import copying
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Gemm, Microkernel, Product
from utcodegen.lowering.plain_filters import FINISH, arguments, pack
from utcodegen.program import PLAIN_CPP, CppType

_GEMM_HEADER = "ut/micro/portable/gemm.hpp"


@dataclass(frozen=True)
class Loop:
    """The inner loop of the matrix products."""

    backend: str
    variant: str
    type: CppType
    mac: Work  # for each product, in a tile of `pixels`
    lone_mac: Work  # for each product of a single pixel, which shares no loads of weights
    pixels: int = 2


_PLAIN = Loop(
    PLAIN_CPP,
    "",
    CppType("ut::portable::Products", _GEMM_HEADER),
    mac=Work(loads=0.5, next_loads=0.5, multiply_adds=1, alu=1, branches=0.1, spills=3),
    lone_mac=Work(loads=0.75, next_loads=0.75, multiply_adds=1, alu=0.7, branches=0.125, spills=2),
)


def pixel_work(filters: Filters, mac: Work, pixels: int = 1) -> Work:
    """Returns the work for one pixel, where so many `pixels` share each read of the weights."""
    weights = Work(from_flash=filters.weights.size * filters.weight_bits / 8 / pixels)
    return filters.channels * (filters.depth * mac + FINISH) + weights


def _product(
    filters: Filters, loop: Loop, channels: int, work: Work, code_bytes: int
) -> Microkernel:
    types = arguments("Gemm", filters, channels=channels, stride=filters.channels)
    kind = CppType("ut::portable::Gemm", _GEMM_HEADER, (*types, loop.type))
    return Microkernel(loop.backend, loop.variant, kind, pack(filters), work, code_bytes)


def gemms(product: Product, loop: Loop = _PLAIN) -> Iterator[Gemm]:
    filters, channels = product.filters, product.group_channels
    gathering = copying(product.groups * filters.depth * filters.dtype.itemsize)
    work = pixel_work(filters, loop.mac, loop.pixels) + gathering
    micro = _product(filters, loop, channels, work, 900)
    yield Gemm(micro, loop.pixels, tile_bytes=loop.pixels * filters.depth * filters.dtype.itemsize)


def dense(filters: Filters, loop: Loop = _PLAIN) -> Iterator[Microkernel]:
    yield _product(filters, loop, filters.channels, pixel_work(filters, loop.lone_mac), 350)
