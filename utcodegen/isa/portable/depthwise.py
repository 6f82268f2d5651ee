"""Depthwise convolution in plain C++, a pixel at a time."""

from collections.abc import Iterator

from utcodegen.cost import Work
from utcodegen.isa.common.plain_products import pixel_work
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.lowering.plain_filters import arguments, pack
from utcodegen.program import PLAIN_CPP, CppType

_MAC = Work(loads=2, next_loads=1, multiply_adds=1, alu=1, spills=1)


def pixels(filters: Filters, geometry: Geometry) -> Iterator[Microkernel]:
    name = "DepthwisePixel"
    types = arguments(name, filters, channels=filters.channels, multiplier=geometry.multiplier)
    kind = CppType(f"ut::portable::{name}", "ut/micro/portable/depthwise.hpp", types)
    yield Microkernel(PLAIN_CPP, "", kind, pack(filters), pixel_work(filters, _MAC), 300)
