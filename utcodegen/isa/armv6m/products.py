"""Speeds up the layers that are not plain int8.

They use the portable kernels, with the inner loop in `ut/micro/armv6m/products.hpp`.
"""

from collections.abc import Iterator

from utcodegen.cost import Work
from utcodegen.isa.armv6m.routine import ARMV6M
from utcodegen.isa.common import plain_products
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Gemm, Microkernel, Product
from utcodegen.program import Spec


def takes(filters: Filters) -> bool:
    is_unusual = filters.rounds_to_even or filters.can_overflow or not filters.is_plain
    return is_unusual and filters.weight_bits <= 8 <= filters.depth


def gemms(product: Product) -> Iterator[Gemm]:
    if product.group_channels >= 4:
        yield from plain_products.gemms(product, _loop(product.filters))


def dense(filters: Filters) -> Iterator[Microkernel]:
    if filters.channels >= 4:
        yield from plain_products.dense(filters, _loop(filters))


def _loop(filters: Filters) -> plain_products.Loop:
    spec = Spec.of(
        "Products",
        ARMV6M.assembly("products", "ProductsRoutine"),
        filter_bytes=-(-filters.depth * filters.weight_bits // 8),
        weight_bits=filters.weight_bits,
        code_bytes=filters.dtype.itemsize,
        is_signed=filters.dtype.kind == "i",
    )
    kind = ARMV6M.type("Products", "products", spec)
    # Four channels share each load of a code. An int4 weight takes a shift or two to unpack.
    mac = Work(loads=1.25, multiplies=1, alu=1.5 if filters.weight_bits == 8 else 3)
    return plain_products.Loop(ARMV6M.title, "products", kind, mac, lone_mac=mac, pixels=1)
