"""Depthwise convolution in plain C++, a pixel at a time."""

from collections.abc import Iterator

from utcodegen.isa.common.plain_products import cycles_on_m4
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.lowering.plain_filters import SLOWEST_CORE, arguments, pack
from utcodegen.program import PLAIN_CPP, CppType


def pixels(filters: Filters, geometry: Geometry) -> Iterator[Microkernel]:
    name = "DepthwisePixel"
    types = arguments(name, filters, channels=filters.channels, multiplier=geometry.multiplier)
    kind = CppType(f"ut::portable::{name}", "ut/micro/portable/depthwise.hpp", types)
    yield Microkernel(
        PLAIN_CPP, "", kind, pack(filters), SLOWEST_CORE * cycles_on_m4(filters, 6), 300
    )
