"""A matrix times a vector, to raw sums. Each `matvec.hpp` in `ut/micro` draws its layout."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from utcodegen.fixed import Integers, Requant
from utcodegen.ir import FLOAT32, INT64, UINT32, Array, TensorType, Value
from utcodegen.lowering.dsp import scaling as dsp
from utcodegen.lowering.dsp.dense import read_in_place
from utcodegen.lowering.microkernel import Microkernel, split_loop
from utcodegen.lowering.mve import packing as mve
from utcodegen.program import CppType, Fields, Spec, Table, cpp_type

_PORTABLE = "ut/micro/portable/matvec.hpp"
_DSP_FEATURES = frozenset({"dsp", "dual_issue_dsp"})
_MVE_STEPS = 8  # the most that are unrolled


@dataclass(frozen=True, eq=False)
class Matrix:
    """The sum of a row is `offset + scale * (weights @ vector)`."""

    weights: Array  # [row, depth]
    offsets: Array
    vector_dtype: np.dtype[Any]
    sum_dtype: np.dtype[Any]
    scales: Array | None = None  # for integer weights on a float vector

    @classmethod
    def of(
        cls, weights: Array, bias: Array, vector: TensorType, scales: Array, can_overflow: bool
    ) -> Self:
        """With zeros that fill the last quad of rows."""
        sums = sum_dtype(vector.dtype, can_overflow)
        filler = (0, -len(weights) % 4)
        weights, bias = np.pad(weights, [filler, (0, 0)]), np.pad(bias, filler)
        if vector.dtype == FLOAT32:
            factors = np.pad(scales, filler) if (scales != 1).any() else None
            return cls(weights, bias, FLOAT32, sums, factors)
        return cls(weights, bias - vector.zero_point * weights.sum(1, np.int64), vector.dtype, sums)

    @property
    def depth(self) -> int:
        return int(self.weights.shape[1])

    @property
    def quads(self) -> int:
        return len(self.weights) // 4

    @property
    def reach(self) -> Integers:
        """How far from its offset an int8 vector can take each sum."""
        return np.asarray(128 * np.abs(self.weights.astype(np.int64)).sum(axis=1))


def has_dsp(features: frozenset[str]) -> bool:
    return bool(features & _DSP_FEATURES)


def matvecs(matrix: Matrix, features: frozenset[str]) -> Iterator[Microkernel]:
    """Their cycles are for the whole matrix."""
    is_float = matrix.vector_dtype == FLOAT32
    yield _real(matrix, split="dual_issue_dsp" not in features) if is_float else _plain(matrix)
    if matrix.sum_dtype != UINT32:
        return
    if "mve" in features:
        yield _helium(matrix)
    if has_dsp(features) and matrix.depth >= 4:
        yield _dsp(matrix)
    if not has_dsp(features) and matrix.reach.max() < 2**23:
        yield _by_words(matrix)


def sum_dtype(vector: np.dtype[Any], can_overflow: bool) -> np.dtype[Any]:
    """`ut::Ratio` tells from this type how to round."""
    if can_overflow:
        return INT64
    return FLOAT32 if vector == FLOAT32 else np.dtype(f"uint{32 * vector.itemsize}")


def _steps(weights: Array) -> Array:
    """[quad, depth, row]"""
    return weights.reshape(-1, 4, weights.shape[1]).transpose(0, 2, 1)


def _quad_table(*parts: Array) -> Fields:
    return Fields(weights=Table(np.hstack(parts).astype(np.uint32)))


def _real(matrix: Matrix, split: bool) -> Microkernel:
    endings = [matrix.offsets] if matrix.scales is None else [matrix.offsets, matrix.scales]
    spec = Spec.of("MatVec", depth=matrix.depth, scaled=matrix.scales is not None, split=split)
    arguments = spec, cpp_type(matrix.weights.dtype)
    return Microkernel(
        "portable float",
        CppType("ut::real::MatVec", "ut/micro/real/matvec.hpp", arguments),
        Fields(
            weights=Table(_steps(matrix.weights)),
            endings=Table(np.hstack([part.reshape(-1, 4) for part in endings]).astype(FLOAT32)),
        ),
        cycles=matrix.quads * (16 * matrix.depth + 25),
        code_bytes=500,
    )


def _plain(matrix: Matrix) -> Microkernel:
    dtypes = matrix.vector_dtype, matrix.sum_dtype
    spec = Spec.of("MatVec", depth=matrix.depth)
    return Microkernel(
        "portable",
        CppType("ut::portable::MatVec", _PORTABLE, (spec, *map(cpp_type, dtypes))),
        Fields(
            weights=Table(_steps(matrix.weights)), offsets=Table(matrix.offsets.astype(dtypes[1]))
        ),
        cycles=matrix.quads * (20 * matrix.depth + 25),
        code_bytes=300,
    )


def _by_words(matrix: Matrix) -> Microkernel:
    raised = _steps(matrix.weights.astype(np.int64) + 128).reshape(matrix.quads, -1)
    return Microkernel(
        "portable by words",
        CppType("ut::portable::WordMatVec", _PORTABLE, (Spec.of("MatVec", depth=matrix.depth),)),
        _quad_table(mve.byte_words(raised), matrix.offsets.reshape(-1, 4)),
        cycles=matrix.quads * (14 * matrix.depth + 70),
        code_bytes=500,
    )


def _dsp(matrix: Matrix) -> Microkernel:
    weights, starts = read_in_place(matrix.weights.astype(np.int64)), matrix.offsets.copy()
    even, odd = weights[0::2], weights[1::2]
    odd_sums_fit = (np.abs(starts) + matrix.reach)[1::2].max() < 2**23
    paired = bool(odd_sums_fit and (256 * odd + even).min() >= -(2**15))
    if paired:
        starts[1::2] = starts[0::2] + 256 * starts[1::2]
    halves = 256 * odd + (even if paired else even & 0xFF)
    steps = dsp.halfword_pairs(halves[:, 0::2], halves[:, 1::2]).reshape(matrix.quads, 2, -1)

    count, (word_cycles, word_bytes) = weights.shape[1] // 4, (20, 69) if paired else (24, 85)
    most = (dsp.LOOP_BYTES - 60) // word_bytes
    unroll, turns, outside = split_loop(count, most, least_outside=int(matrix.depth % 4 > 0))
    spec = Spec.of(
        "MatVec",
        dsp.assembly("matvec", "MatVecRoutine"),
        depth=matrix.depth,
        paired=paired,
        fitted=False,
        weight_bits=8,
        code_bytes=1,
        is_signed=True,
        unroll=unroll,
        turns=turns,
    )
    return Microkernel(
        "dsp" + " paired" * paired,
        CppType("ut::dsp::MatVec", "ut/micro/dsp/matvec.hpp", (spec,)),
        _quad_table(starts.reshape(-1, 4), steps.transpose(0, 2, 1).reshape(matrix.quads, -1)),
        cycles=matrix.quads * (count * word_cycles + 5 * turns + 23),
        code_bytes=(unroll + outside) * word_bytes + 70,
    )


def _helium(matrix: Matrix) -> Microkernel:
    steps = mve.step_count(matrix.depth)
    unroll, turns, coded = mve.step_loop(steps, _MVE_STEPS)
    spec = Spec.of(
        "MatVec",
        mve.assembly("matvec", "MatVecRoutine"),
        depth=matrix.depth,
        channels=4,
        quads=1,
        steps=steps,
        unroll=unroll,
        turns=turns,
    )
    words = mve.step_words(matrix.weights.astype(np.int64), 4)
    return Microkernel(
        "mve",
        CppType("ut::mve::MatVec", "ut/micro/mve/matvec.hpp", (spec,)),
        _quad_table(words, matrix.offsets.reshape(-1, 4)),
        cycles=matrix.quads * (10 * steps + 10),
        code_bytes=36 * coded + 50,
    )


def contents(constant: Value) -> Array:
    assert constant.data is not None
    return constant.data


def ratios(**requants: Requant) -> dict[str, int]:
    """The constants of a `ut::Ratio` for each name."""
    multipliers = {f"{name}_multiplier": r.multiplier.item() for name, r in requants.items()}
    return multipliers | {f"{name}_shift": r.shift.item() for name, r in requants.items()}
