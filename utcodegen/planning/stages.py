"""Fuses a run of calls: each makes a row only when the next needs it, and nothing twice."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from utcodegen.fixed import Integers
from utcodegen.program import Buffer, Call, Read, Stage, Step

_NEVER = 2**32  # a row past any real one


def single(call: Call) -> Stage:
    leads: dict[Buffer, int] = {}
    for read in call.reads:
        leads[read.view.buffer] = max(leads.get(read.view.buffer, 0), _lead(call, read))
    return Stage((call,), (Step(call, 0, call.height),), {}, leads)


def _lead(call: Call, read: Read) -> int:
    source, output = read.view, call.output
    # Types of different width may not alias, or the compiler could reorder their accesses.
    if source.dtype.itemsize != output.dtype.itemsize:
        return output.buffer.size
    if read.pieces:
        return max(output.buffer.size - source.buffer.size, 0)
    still_needed = _demand(read, call.height)[0][:-1] * source.row_bytes
    written = np.arange(1, output.height + 1) * output.row_bytes
    return int(np.max(written - still_needed, initial=0))


def _demand(read: Read, height: int) -> tuple[Integers, Integers]:
    """Returns two arrays of input rows, indexed by the output row.

    The first has the lowest row that this output row or any later one reads. The second has the row
    just past those that it reads itself.
    """
    first, end = read.rows.spans(read.view.height, height)
    lowest = np.append(np.where(first < end, first, _NEVER), _NEVER)
    return np.minimum.accumulate(lowest[::-1])[::-1], end


@lru_cache(maxsize=256)
def _listed_demand(read: Read, height: int) -> list[list[int]]:
    return [rows.tolist() for rows in _demand(read, height)]


def rows_per_step(call: Call) -> int:
    """Returns 2 where a row is one pixel, since matrix kernels work on pairs of pixels."""
    return 2 if call.output.shape[1:-1] == (1,) and not (call.accumulates or call.receives) else 1


def fuse(calls: Sequence[Call]) -> Stage:
    """Schedules the calls to take turns row by row.

    Only the last call's output may be needed afterwards, and each call must see the same rows as
    the call that made them.
    """
    return _Scheduler(tuple(calls)).stage()


class _Scheduler:
    def __init__(self, calls: tuple[Call, ...]) -> None:
        self.calls = calls
        self.makers = {call.output.buffer: call for call in calls}
        self.readers: dict[Buffer, list[tuple[Call, Read, list[int]]]] = {}
        self.sources: dict[Call, list[tuple[Call, list[int]]]] = {call: [] for call in calls}
        for call in calls:
            for read in call.reads:
                lowest, ends = _listed_demand(read, call.height)
                self.readers.setdefault(read.view.buffer, []).append((call, read, lowest))
                if read.view.buffer in self.makers:
                    self.sources[call].append((self.makers[read.view.buffer], ends))
        self.done = dict.fromkeys(calls, 0)
        self.steps: list[Step] = []
        self.rings = {call.output.buffer: 0 for call in calls[:-1]}
        self.leads = {buffer: 0 for buffer in self.readers if buffer not in self.makers}

    def stage(self) -> Stage:
        for call in reversed(self.calls):  # `verify` needs even the rows that nothing reads.
            self.advance(call, call.height)
        return Stage(self.calls, tuple(self.steps), self.rings, self.leads)

    def advance(self, call: Call, target: int) -> None:
        while (begin := self.done[call]) < target:
            end = min(begin + rows_per_step(call), call.height)
            for maker, ends in self.sources[call]:
                self.advance(maker, ends[end - 1])
            if call is self.calls[-1]:
                self.keep_clear_of_inputs(call, end)
            else:
                buffer = call.output.buffer
                oldest = min(
                    lowest[self.done[reader]] for reader, _, lowest in self.readers[buffer]
                )
                self.rings[buffer] = max(self.rings[buffer], end - min(oldest, begin))
            self.steps.append(Step(call, begin, end))
            self.done[call] = end

    def keep_clear_of_inputs(self, call: Call, end: int) -> None:
        output = call.output
        written = output.buffer.size if call.accumulates else end * output.row_bytes
        for buffer, lead in self.leads.items():
            for reader, read, lowest in self.readers[buffer]:
                may_alias = read.view.dtype.itemsize == output.dtype.itemsize
                finished = lowest[self.done[reader]] * read.view.row_bytes if may_alias else 0
                lead = max(lead, written - finished)
            self.leads[buffer] = lead
