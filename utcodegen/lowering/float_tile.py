"""The shape and the cost of a tile of float sums, as `ut/micro/real/tile.hpp` computes it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.fixed import Activation, Integers
from utcodegen.lowering.rule import Request
from utcodegen.program import Fields, RowAccess
from utcodegen.targets import Target

_MOST_LANES = 4
_MOST_PIXELS = 5  # Their sums and one step's operands and products just fit the 32 registers.
_LOOP_OVERHEAD_BYTES = 124  # the code of a loop besides its steps, with a margin
_MOST_UNROLLED = 8
_FINISH = Work(loads=1, floats=2, alu=3, stores=1)  # adds the bias to a sum, clamps and stores it
_TURN = LOOP_TURN + Work(alu=1)


@dataclass(frozen=True)
class Tile:
    target: Target
    channels: int
    lanes: int
    pixels: int
    unroll: int
    is_vector: bool = False  # whether the lanes are those of one vector register

    @classmethod
    def offered(cls, layer: Request, channels: int, by_lane: bool = False) -> Iterator[Self]:
        """Yields the tiles worth trying, starting with the one that takes the least code.

        Without an FPU that is the only one, since there are no float registers to keep sums in.
        """
        target = layer.target
        yield cls(target, channels, 1, 1, 1)
        if not target.fpu:
            return
        # Where each lane has its own inputs, those that windows share must stay in registers too.
        blocks = -(-channels // (_MOST_LANES // 2 if by_lane else _MOST_LANES))
        vector_lanes = max(backend.float_lanes for backend in layer.backends)
        lanes = min(channels, vector_lanes) or -(-channels // blocks)
        for pixels in range(1, _MOST_PIXELS + 1):
            fitting = (target.loop_bytes - _LOOP_OVERHEAD_BYTES) // _step_bytes(lanes, pixels)
            unroll = min(max(fitting, 1), _MOST_UNROLLED)
            yield cls(
                target, channels, lanes, pixels, 1 << unroll.bit_length() - 1, lanes == vector_lanes
            )

    @property
    def variant(self) -> str:
        return f"{self.pixels}x{self.lanes} tile"

    @property
    def order(self) -> Integers:
        """The channel in each lane of each block."""
        starts = np.arange(0, self.channels, self.lanes).clip(max=self.channels - self.lanes)
        return np.asarray(starts[:, None] + np.arange(self.lanes))

    def work(self, depth: int, tiled: float, weight_bytes: int = 0) -> Work:
        """Returns the work for one pixel, if the share `tiled` of all pixels are in full tiles.

        The pixels of a tile share each load of weights. A weight takes `weight_bytes` of flash.
        """
        products, weights = Work(floats=2 * self.lanes), Work(loads=1, next_loads=self.lanes - 1)
        if self.is_vector:
            products, weights = Work(vector_multiplies=1), Work(vector_accesses=1)
        shared = weights + Work(from_flash=self.lanes * weight_bytes) + _TURN / self.unroll
        step = Work(loads=1) + products + shared * (tiled / self.pixels + 1 - tiled)
        return len(self.order) * (depth * step + self.lanes * _FINISH)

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
    """Returns the initializer of a `ut::real::Bounds`."""
    low, high = activation.value
    return Fields(low=low, high=high)


def whole_tiles(rows: RowAccess, tile_rows: int) -> RowAccess:
    """Widens a row access for a kernel that computes `tile_rows` output rows at once.

    The last row of a tile is written while the input of its first row is still needed.
    """
    earlier = (tile_rows - 1) * rows.stride
    return replace(rows, extent=rows.extent + earlier, before=rows.before + earlier)


def _step_bytes(lanes: int, pixels: int) -> int:
    return 4 * (lanes + pixels * (1 + 2 * lanes))
