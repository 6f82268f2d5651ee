"""Chooses which runs of calls to fuse: the fastest that fit a limit, or the smallest of all."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from utcodegen.cost import Work, price
from utcodegen.planning.packing import Packing
from utcodegen.planning.stages import fuse, rows_per_step, single
from utcodegen.program import Buffer, Call, Plan, Program, Stage

_LONGEST_RUN = 24
# Scheduling a run takes time for each of its rows, so the rows that are tried have a budget. Real
# networks stay well within it.
_MOST_ROWS, _MOST_ROWS_PER_CALL = 2**20, 2**10
# A step of a fused run enters a driver and its microkernel, and finds its rows in their rings.
_STEP = Work(calls=2, loads=6, alu=22, branches=2)
_LONE_PIXEL_SHARE = 0.5  # the extra work for an odd pixel at the end of a step, in pixels
# Placing a stage beside its neighbours may take more than it needs alone, so several limits on that
# need are tried.
_SLACKS = (1.0, 1.02, 1.05, 1.1, 1.2, 1.4)


@dataclass(frozen=True)
class _Option:
    first: int
    stage: Stage
    need: int  # bytes in use while it runs
    extra_cycles: float


_Path = tuple[tuple[int, int], ...]  # the last call of each stage, and which option ends there


@dataclass(frozen=True)
class _Candidate:
    path: _Path
    cycles: float  # the time that fusing adds
    packing: Packing

    @property
    def size(self) -> int:
        return self.packing.extent


def unfused(program: Program) -> Packing:
    return Packing(program, tuple(map(single, program.calls)))


class Planner:
    """Plans one program for any banks of RAM, and keeps what does not depend on them."""

    def __init__(self, program: Program) -> None:
        self._program, self._unfused = program, unfused(program)
        self._candidates: dict[_Path, _Candidate] = {}

    def smallest(self, banks: tuple[int, ...]) -> Plan | None:
        """Returns the smallest plan found that fits.

        A model fits the banks exactly if there is one.
        """
        return _first_that_fits(self._by_size, banks)

    def fastest(self, banks: tuple[int, ...]) -> Plan | None:
        """Returns the fastest plan found that fits."""
        if plan := self._unfused.into(banks):
            return plan
        # Other banks would bring other candidates. If one of those could be the only fit, a model
        # might fit some memory and not a larger one.
        if not self.smallest(banks):
            return None
        limits = (banks[0], sum(banks))
        fitted = self._within(round(limit / slack) for limit in limits for slack in _SLACKS)
        candidates = sorted({*self._by_size, *fitted}, key=lambda c: (c.cycles, c.size, c.path))
        return _first_that_fits(candidates, banks)

    @property
    def least_extent(self) -> int:
        """The bytes that the smallest plan needs in one bank."""
        return self._by_size[0].size

    @cached_property
    def _options(self) -> list[list[_Option]]:
        return _options(self._program)

    @cached_property
    def _by_size(self) -> list[_Candidate]:
        floor = _least_need(self._options)
        fused = self._within(round(floor * slack) for slack in _SLACKS)
        candidates = {_Candidate((), 0, self._unfused), *fused}
        return sorted(candidates, key=lambda c: (c.size, c.cycles, c.path))

    def _within(self, needs: Iterable[int]) -> Iterator[_Candidate]:
        """Yields, for each number of bytes, the fastest choice of stages that needs no more."""
        floor = _least_need(self._options)
        for need in {max(need, floor) for need in needs}:
            path = _fastest(self._options, need)
            if path not in self._candidates:
                picked = [self._options[end][index] for end, index in path]
                packing = Packing(self._program, tuple(option.stage for option in picked))
                cycles = sum(option.extra_cycles for option in picked)
                self._candidates[path] = _Candidate(path, cycles, packing)
            yield self._candidates[path]


def _first_that_fits(candidates: Iterable[_Candidate], banks: tuple[int, ...]) -> Plan | None:
    return next(filter(None, (candidate.packing.into(banks) for candidate in candidates)), None)


def _options(program: Program) -> list[list[_Option]]:
    """Returns, for each call, the stages that can end with it."""
    calls, last_uses, held = program.calls, program.last_uses(), program.held_bytes()
    step_cycles = price(_STEP, program.target)

    def option(first: int, last: int, stage: Stage) -> _Option:
        output = stage.calls[-1].output.buffer
        ending = (b for b in stage.leads if last_uses[b] <= last and b.in_arena)
        shared = max((min(output.size - stage.leads[b], b.size) for b in ending), default=0)
        made = sum(view.buffer.size for view in stage.calls[-1].written if view.buffer.in_arena)
        saved = max(shared, 0) if output.in_arena else 0
        need = held[first] + made - saved + _working_bytes(stage)
        return _Option(first, stage, need, _extra_cycles(stage, calls[last], step_cycles))

    options, spare_rows = [], _MOST_ROWS
    for last, call in enumerate(calls):
        options.append([option(last, last, single(call))])
        spare_rows += _MOST_ROWS_PER_CALL
        for first, run in _runs_ending_at(last, calls, last_uses):
            # Cutting a run where less is held than at its ends loses little, and saves rings.
            # Passing over such runs keeps the search about linear in the number of layers.
            if min(held[first + 1 : last + 1]) <= max(held[first], held[last + 1]):
                continue
            if (rows := sum(member.height for member in run)) <= spare_rows:
                spare_rows -= rows
                options[-1].append(option(first, last, fuse(run)))
    return options


def _runs_ending_at(
    last: int, calls: tuple[Call, ...], last_uses: dict[Buffer, int]
) -> Iterator[tuple[int, list[Call]]]:
    run = [calls[last].closing or calls[last]]
    for first in range(last - 1, max(last - _LONGEST_RUN, -1), -1):
        output = calls[first].output
        reads = [read for call in run for read in call.reads if read.view.buffer is output.buffer]
        if (
            not (calls[first].is_pure and calls[last].is_pure)
            or output.height == 1
            or last_uses.get(output.buffer, math.inf) > last
            or any(read.view.height != output.height for read in reads)
        ):
            return
        run = [calls[first], *run]
        yield first, run


def _working_bytes(stage: Stage) -> int:
    passing = [call.scratch_bytes for call in stage.calls if not call.accumulates]
    totals = sum(call.scratch_bytes for call in stage.calls if call.accumulates)
    rings = sum(stage.size_of(call.output) for call in stage.calls[:-1])
    return rings + totals + max(passing)


def _extra_cycles(stage: Stage, unfused_last: Call, step_cycles: float) -> float:
    if len(stage.calls) == 1:
        return 0
    extra = step_cycles * len(stage.steps) + max(stage.calls[-1].cycles - unfused_last.cycles, 0)
    for call in stage.calls:
        pixels = math.prod(call.output.shape[1:-1]) * rows_per_step(call)
        if pixels % 2 and call.scratch:
            extra += call.cycles * _LONE_PIXEL_SHARE / pixels
    return extra


def _least_need(options: list[list[_Option]]) -> int:
    peaks = [0]
    for own in options:
        peaks.append(min(max(peaks[option.first], option.need) for option in own))
    return peaks[-1]


def _fastest(options: list[list[_Option]], need: int) -> _Path:
    """Returns the fastest path whose stages all stay within `need` bytes."""
    best: list[tuple[float, int]] = [(0, 0)]
    for own in options:
        fitting = (
            (best[option.first][0] + option.extra_cycles, index)
            for index, option in enumerate(own)
            if option.need <= need
        )
        best.append(min(fitting, default=(math.inf, 0)))
    chosen, end = [], len(options)
    while end:
        chosen.append((end - 1, best[end][1]))
        end = options[end - 1][best[end][1]].first
    return tuple(reversed(chosen))
