"""The cost of a stretch of code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Count:
    instructions: int
    modelled_cycles: int | None  # None if the core has no cycle model

    def __add__(self, other: "Count") -> "Count":
        cycles = self.modelled_cycles and self.modelled_cycles + (other.modelled_cycles or 0)
        return Count(self.instructions + other.instructions, cycles)
