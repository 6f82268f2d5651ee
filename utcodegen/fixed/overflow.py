"""Detects whether TFLite Micro's narrower integers would have wrapped in a computation.

The reference never wraps, so such an overflow explains a difference between the two.
"""

from collections.abc import Callable
from contextvars import ContextVar

import numpy as np
from numpy.typing import ArrayLike

_findings: ContextVar[list[bool] | None] = ContextVar("findings", default=None)


def note_overflow(where: Callable[[], ArrayLike]) -> None:
    """Records whether any value overflows.

    `where` returns a mask of the values that do not fit. It is called only inside `would_wrap`, so
    an ordinary run does not pay for it.
    """
    findings = _findings.get()
    if findings is not None:
        findings.append(bool(np.any(where())))


def would_wrap(compute: Callable[[], object]) -> bool:
    findings: list[bool] = []
    token = _findings.set(findings)
    try:
        compute()
    finally:
        _findings.reset(token)
    return any(findings)
