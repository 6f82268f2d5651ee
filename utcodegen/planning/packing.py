"""Packs the buffers of some stages into one bank of RAM, or into several."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, islice

from utcodegen.planning.placement import Arrangement, Bytes, arrangements, bank_use
from utcodegen.program import Plan, Program, Stage

# How many buffers one arrangement may place in all, as it tries smaller and smaller banks.
_MOST_PLACEMENTS = 2**13


class Packing:
    """Places the buffers of some stages.

    If they fit some banks, they also fit more or larger ones.
    """

    def __init__(self, program: Program, stages: tuple[Stage, ...]) -> None:
        self._arrangements = list(arrangements(program, stages))
        self.in_one_bank = min(map(_in_one_bank, self._arrangements), key=lambda plan: plan.extent)
        self.extent = self.in_one_bank.extent

    def into(self, banks: tuple[int, ...]) -> Plan | None:
        """Returns a plan in which the first bank takes all that it can, or None if none fits."""
        if self.extent <= banks[0]:
            return replace(self.in_one_bank, banks=banks)
        for way in self._arrangements:
            for rooms, offsets, overflow in islice(self._splits(way, banks), _most_tries(way)):
                if overflow <= banks[-1]:
                    moved = _moved(offsets, rooms, banks)
                    return Plan(way.program, way.stages, moved, way.sizes, banks)
        return None

    def _splits(
        self, way: Arrangement, banks: tuple[int, ...]
    ) -> Iterator[tuple[tuple[int, ...], Bytes, int]]:
        """Yields the room offered in each bank, the offsets, and the bytes left for the last bank.

        First fit can fail in a bank and succeed in a smaller one, because a small buffer that no
        longer fits there leaves its place to a large one. So this gives each different result of
        offering less room, for as long as the total could hold the buffers.
        """
        largest = max(way.sizes.values())
        pending, seen = deque([banks]), {banks}
        while pending:
            rooms = pending.popleft()
            if sum(rooms) < self.extent or max(rooms) < largest:
                continue
            seams = list(accumulate(rooms[:-1]))
            offsets = way.offsets(seams)
            *used, overflow = bank_use(offsets, way.sizes, seams)
            yield rooms, offsets, overflow
            for bank, size in enumerate(used):
                smaller = (*rooms[:bank], size - way.program.alignment, *rooms[bank + 1 :])
                if size and smaller not in seen:
                    seen.add(smaller)
                    pending.append(smaller)


def _in_one_bank(way: Arrangement) -> Plan:
    offsets = way.offsets(seams=())
    return Plan(way.program, way.stages, offsets, way.sizes, (*bank_use(offsets, way.sizes, ()),))


def _most_tries(way: Arrangement) -> int:
    return max(_MOST_PLACEMENTS // len(way.sizes), 1)


def _moved(offsets: Bytes, rooms: tuple[int, ...], banks: tuple[int, ...]) -> Bytes:
    """Keeps each buffer's place within its bank, when the banks grow from `rooms` to full size."""
    seams = list(accumulate(rooms[:-1]))
    gaps = list(accumulate((b - room for b, room in zip(banks, rooms, strict=True)), initial=0))
    return {buffer: at + gaps[bisect_right(seams, at)] for buffer, at in offsets.items()}
