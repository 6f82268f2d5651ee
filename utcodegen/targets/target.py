"""The processor that kernels are chosen for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """What the chip really has, which may be less than its core can have."""

    instruction_sets: frozenset[str]  # those that are on, named as the folders of `utcodegen/isa`
    fpu: bool
    dual_issue: bool  # the core can start two instructions at once, so their order matters
    timing: str | None  # the name of the core's cycle model, where there is one
