"""A matrix times a vector in C++. Each `matvec.hpp` in `ut/micro` draws its layout."""

import numpy as np

from utcodegen.ir import FLOAT32, Array
from utcodegen.isa.common.packing import byte_words, quad_table
from utcodegen.lowering.matrix import Matrix
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import PLAIN_CPP, CppType, Fields, Spec, Table, cpp_type

_HEADER = "ut/micro/portable/matvec.hpp"


def in_floats(matrix: Matrix, split: bool) -> Microkernel:
    endings = [matrix.offsets] if matrix.scales is None else [matrix.offsets, matrix.scales]
    spec = Spec.of("MatVec", depth=matrix.depth, scaled=matrix.scales is not None, split=split)
    arguments = spec, cpp_type(matrix.weights.dtype)
    return Microkernel(
        PLAIN_CPP,
        "float",
        CppType("ut::real::MatVec", "ut/micro/real/matvec.hpp", arguments),
        Fields(
            weights=Table(_steps(matrix.weights)),
            endings=Table(np.hstack([part.reshape(-1, 4) for part in endings]).astype(FLOAT32)),
        ),
        cycles=matrix.quads * (16 * matrix.depth + 25),
        code_bytes=500,
    )


def by_elements(matrix: Matrix) -> Microkernel:
    dtypes = matrix.vector_dtype, matrix.sum_dtype
    spec = Spec.of("MatVec", depth=matrix.depth)
    return Microkernel(
        PLAIN_CPP,
        "",
        CppType("ut::portable::MatVec", _HEADER, (spec, *map(cpp_type, dtypes))),
        Fields(
            weights=Table(_steps(matrix.weights)), offsets=Table(matrix.offsets.astype(dtypes[1]))
        ),
        cycles=matrix.quads * (20 * matrix.depth + 25),
        code_bytes=300,
    )


def by_words(matrix: Matrix) -> Microkernel:
    raised = _steps(matrix.weights.astype(np.int64) + 128).reshape(matrix.quads, -1)
    return Microkernel(
        PLAIN_CPP,
        "by words",
        CppType("ut::portable::WordMatVec", _HEADER, (Spec.of("MatVec", depth=matrix.depth),)),
        quad_table(byte_words(raised), matrix.offsets.reshape(-1, 4)),
        cycles=matrix.quads * (14 * matrix.depth + 70),
        code_bytes=500,
    )


def _steps(weights: Array) -> Array:
    """[quad, depth, row]"""
    return weights.reshape(-1, 4, weights.shape[1]).transpose(0, 2, 1)
