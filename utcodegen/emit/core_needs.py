"""What a library needs from the core in order to be as fast as its report says.

`templates/library/model_flags.h.j2` turns each need into a check of the user's compiler flags.
"""

from dataclasses import dataclass

from utcodegen.ir import FLOAT32
from utcodegen.program import Call, Program
from utcodegen.targets import Target

# Floats in software take 15 to 30 times as long. Below this share of the estimated cycles, as
# when only the scores are converted, a model hardly slows down without its FPU.
_NOTABLE_FLOAT_SHARE = 0.01


@dataclass(frozen=True)
class CoreNeeds:
    thumb2: bool  # this includes unaligned access to words
    dsp: bool
    helium: bool
    fpu: bool
    exact_floats: bool  # some layer computes in floats, which -ffast-math would change


def core_needs(program: Program, target: Target) -> CoreNeeds:
    in_floats = [call for call in program.calls if _uses_floats(call)]
    float_cycles = sum(call.cycles for call in in_floats)
    all_cycles = sum(call.cycles for call in program.calls)
    return CoreNeeds(
        thumb2="armv7m" in target.instruction_sets,
        dsp="dsp" in target.instruction_sets,
        helium="mve" in target.instruction_sets,
        fpu=target.fpu and float_cycles > _NOTABLE_FLOAT_SHARE * all_cycles,
        exact_floats=bool(in_floats),
    )


def _uses_floats(call: Call) -> bool:
    inner = (inner for part in call.parts for inner in part.calls)
    return any(view.dtype == FLOAT32 for view in call.views) or any(map(_uses_floats, inner))
