"""Works out how `reset` gives a model's state its initial values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from utcodegen.ir import Array
from utcodegen.program import Program


@dataclass(frozen=True)
class StateRun:
    """A range of the state that `reset` copies from `array`, or else sets to the byte `fill`."""

    offset: int
    size: int
    fill: int
    array: str | None


def state_runs(program: Program, name_array: Callable[[Array, str], str]) -> list[StateRun]:
    """The runs cover the padding too, so that equal states are saved as equal bytes."""
    runs: list[StateRun] = []
    starts = [*program.state_offsets.values(), program.state_bytes]
    for buffer, start, end in zip(program.state, starts, starts[1:], strict=False):
        assert buffer.initial is not None
        content = np.resize(np.frombuffer(buffer.initial.tobytes(), np.int8), end - start)
        if len(set(content)) > 1:
            runs.append(
                StateRun(start, end - start, 0, name_array(content, f"{buffer.name}_start"))
            )
        elif end > start:
            if runs and (runs[-1].array, runs[-1].fill) == (None, content[0]):
                start = runs.pop().offset
            runs.append(StateRun(start, end - start, int(content[0]), None))
    return runs
