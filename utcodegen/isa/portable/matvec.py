"""A matrix times a vector in C++. Each `matvec.hpp` in `ut/micro` draws its layout."""

import numpy as np

from utcodegen.cost import Work
from utcodegen.ir import FLOAT32, Array
from utcodegen.isa.common.packing import byte_words, quad_table
from utcodegen.lowering.matrix import Matrix
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import PLAIN_CPP, CppType, Fields, Spec, Table, cpp_type

_HEADER = "ut/micro/portable/matvec.hpp"
# A step multiplies one element of the vector by the weights of four rows.
_FLOAT_STEP = Work(loads=4, floats=8)
_ELEMENT_STEP = Work(loads=2, next_loads=3, multiply_adds=4, alu=2, branches=1, spills=3)
_CARRIES = Work(alu=16, spills=8)  # what a step takes on top of that if its sums have 64 bits
_WORD_STEP = Work(loads=1, next_loads=1, multiply_adds=3, alu=3.5, branches=0.5, spills=1)
_QUAD = Work(loads=1, next_loads=3, alu=13, stores=4, branches=1)
_SEPARATION = Work(alu=45)  # takes the four sums out of the three words that hold them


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
        work=_work(matrix, _FLOAT_STEP),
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
        work=_work(matrix, _ELEMENT_STEP + (matrix.sum_dtype.itemsize == 8) * _CARRIES),
        code_bytes=300,
    )


def by_words(matrix: Matrix) -> Microkernel:
    raised = _steps(matrix.weights.astype(np.int64) + 128).reshape(matrix.quads, -1)
    return Microkernel(
        PLAIN_CPP,
        "by words",
        CppType("ut::portable::WordMatVec", _HEADER, (Spec.of("MatVec", depth=matrix.depth),)),
        quad_table(byte_words(raised), matrix.offsets.reshape(-1, 4)),
        work=_work(matrix, _WORD_STEP) + matrix.quads * _SEPARATION,
        code_bytes=500,
    )


def _work(matrix: Matrix, step: Work) -> Work:
    return matrix.quads * (matrix.depth * step + _QUAD) + Work(from_flash=matrix.weights.nbytes)


def _steps(weights: Array) -> Array:
    """Arranges the weights as [quad, depth, row]."""
    return weights.reshape(-1, 4, weights.shape[1]).transpose(0, 2, 1)
