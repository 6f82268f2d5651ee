"""What the ARMv7-M microkernels share. They use the same scaling words as the DSP kernels."""

import numpy as np

from utcodegen.cost import Work
from utcodegen.fixed import Integers
from utcodegen.isa.common.line_fit import can_fit, fit_lines
from utcodegen.isa.common.scaling import Scaling, fitted, steepest_shift, stepwise
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import Fields, Isa, Spec, Table

ARMV7M = Isa("armv7m", "ARMv7-M")


def microkernel(
    variant: str, header: str, spec: Spec, words: Integers, work: Work, code_bytes: int
) -> Microkernel:
    kind = ARMV7M.type(spec.kind, header, spec)
    return Microkernel(
        ARMV7M.title,
        variant,
        kind,
        Fields(weights=Table(words.astype(np.uint32))),
        work,
        code_bytes,
    )


def fastest_scaling(filters: Filters) -> Scaling:
    if can_fit(filters) and (shift := steepest_shift(filters, gain_bits=0)) >= 0:
        ones = np.ones(filters.channels, np.int64)
        if lines := fit_lines(filters, ones, shift * ones):
            return fitted(filters, lines, shift)
    return stepwise(filters)


def scaling_work(scaling: Scaling) -> Work:
    """Returns the work for one output, with its store. SMULL and adds stand in for SMMLA."""
    adds = 1 if scaling.fitted else 2
    return Work(long_multiplies=1, stores=1, alu=scaling.work.alu + adds)


def scaling_bytes(scaling: Scaling) -> int:
    return 4 * round(scaling_work(scaling).instructions)
