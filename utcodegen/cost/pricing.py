"""Estimates the cycles that some work takes on a target."""

from utcodegen.cost.timing import Timing, timing_of
from utcodegen.cost.work import Work
from utcodegen.targets import Memory, Target

_SAVED_REGISTERS = 9  # r4 to r11, and the return address


def price(work: Work, target: Target, table_bytes: int | None = None) -> float:
    """Returns the estimated cycles, with the time spent waiting for the flash.

    `table_bytes` is the size of all the constants that the work reads, where that is known.
    """
    timing = timing_of(target)
    return (
        _integer_cycles(work, timing)
        + _access_cycles(work, timing)
        + _jump_cycles(work, timing)
        + _float_cycles(work, timing, target.fpu)
        + _vector_cycles(work)
        + _flash_waits(work, target.flash, table_bytes)
    )


def _integer_cycles(work: Work, timing: Timing) -> float:
    counts = {
        "add": work.alu,
        "mul": work.multiplies,
        "mla": work.multiply_adds,
        "smull": work.long_multiplies,
        "sdiv": work.divides,
    }
    return sum(n * timing.emulated.get(name, timing.cycles(name)) for name, n in counts.items())


def _access_cycles(work: Work, timing: Timing) -> float:
    spills = work.spills if timing.has_few_registers else 0
    overlapped = 1 if timing.pipelines_memory else timing.access
    return (
        (work.loads + spills) * timing.access
        + (work.next_loads + work.stores) * overlapped
        + work.block_words * timing.per_register
    )


def _jump_cycles(work: Work, timing: Timing) -> float:
    push_or_pop = 1 + _SAVED_REGISTERS * timing.per_register
    call = timing.cycles("bl") + 2 * push_or_pop + 2 * timing.refill
    return work.branches * (1 + timing.refill) + work.calls * call


def _float_cycles(work: Work, timing: Timing, fpu: bool) -> float:
    counts = {"vadd": work.floats, "vdiv": work.float_divides}
    return sum(
        n * (timing.cycles(name) if fpu else timing.emulated[name]) for name, n in counts.items()
    )


def _vector_cycles(work: Work) -> float:
    """No core with vectors has a model of its pipeline, so each instruction counts as one."""
    return work.vector_alu + work.vector_multiplies + work.vector_accesses + work.gathers


def _flash_waits(work: Work, flash: Memory, table_bytes: int | None) -> float:
    """Constants that all fit in the data cache come from the flash itself only once."""
    fetched = work.from_flash
    if table_bytes is not None and table_bytes <= flash.data_cache_bytes:
        fetched = min(fetched, table_bytes)
    return fetched / flash.read_bytes * flash.wait_states
