"""The shape and the cost of a tile of float sums, as `ut/micro/real/tile.hpp` computes it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from utcodegen.fixed import Activation, Integers
from utcodegen.lowering.rule import Request
from utcodegen.program import Fields, RowAccess
from utcodegen.targets import Target

_MOST_LANES = 4
_MOST_PIXELS = 5  # whose sums, with the operands and products of one step, fit in 32 registers
_LOOP_BYTES = 900  # of code, to stay within a 1 KiB flash cache
_MOST_UNROLLED = 8
_LOOP_CYCLES, _SOFT_MAC_CYCLES = 5, 100


@dataclass(frozen=True)
class Tile:
    target: Target
    channels: int
    lanes: int
    pixels: int
    unroll: int

    @classmethod
    def offered(cls, layer: Request, channels: int, by_lane: bool = False) -> Iterator[Self]:
        """The first is the least code. Without an FPU there are no registers to tile for."""
        target = layer.target
        yield cls(target, channels, 1, 1, 1)
        if not target.fpu:
            return
        # Where each lane has its own inputs, those that windows share must stay in registers too.
        blocks = -(-channels // (_MOST_LANES // 2 if by_lane else _MOST_LANES))
        vector_lanes = max(backend.float_lanes for backend in layer.backends)
        lanes = min(channels, vector_lanes) or -(-channels // blocks)
        for pixels in range(1, _MOST_PIXELS + 1):
            unroll = min(_LOOP_BYTES // _step_bytes(lanes, pixels), _MOST_UNROLLED)
            yield cls(target, channels, lanes, pixels, 1 << unroll.bit_length() - 1)

    @property
    def variant(self) -> str:
        return f"{self.pixels}x{self.lanes} tile"

    @property
    def order(self) -> Integers:
        """The channel in each lane of each block."""
        starts = np.arange(0, self.channels, self.lanes).clip(max=self.channels - self.lanes)
        return np.asarray(starts[:, None] + np.arange(self.lanes))

    def cycles(self, depth: int, tiled: float) -> float:
        """For a pixel, where the share `tiled` of all pixels are in full tiles."""
        mac = 2 if self.target.fpu else _SOFT_MAC_CYCLES
        shared = 1 + self.lanes + _LOOP_CYCLES / self.unroll
        step = 2 + mac * self.lanes + shared * (tiled / self.pixels + 1 - tiled)
        return len(self.order) * depth * step

    def code_bytes(self, depth: int) -> int:
        step = sum(_step_bytes(self.lanes, pixels) for pixels in {1, self.pixels})
        return 200 + step * (min(depth, self.unroll) + 2)

    def constants(self, activation: Activation) -> dict[str, int]:
        low, high = activation.value
        return {
            "channels": self.channels,
            "lanes": self.lanes,
            "tile": self.pixels,
            "unroll": self.unroll,
            "split": not self.target.dual_issue,
            "clamps_low": np.isfinite(low),
            "clamps_high": np.isfinite(high),
        }


def bounds_fields(activation: Activation) -> Fields:
    """A `ut::real::Bounds`."""
    low, high = activation.value
    return Fields(low=low, high=high)


def whole_tiles(rows: RowAccess, tile_rows: int) -> RowAccess:
    """The last row of a tile is written while the input of its first is still needed."""
    earlier = (tile_rows - 1) * rows.stride
    return replace(rows, extent=rows.extent + earlier, before=rows.before + earlier)


def _step_bytes(lanes: int, pixels: int) -> int:
    return 4 * (lanes + pixels * (1 + 2 * lanes))
