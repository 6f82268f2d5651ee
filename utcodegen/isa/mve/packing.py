"""What the packers of all Helium microkernels share."""

import numpy as np

from utcodegen.fixed import Integers
from utcodegen.isa.common.loops import split_loop
from utcodegen.isa.common.packing import byte_words
from utcodegen.program import Fields, Isa, Table

VECTOR_BYTES = 16

MVE = Isa("mve", "Helium")


def block_channels(channels: int, block: int) -> Integers:
    """Returns the channel in each lane of each block.

    The last block may overlap the one before it. With too few channels for one block, the last
    channel repeats.
    """
    starts = np.minimum(np.arange(0, channels, block), max(channels - block, 0))
    return np.minimum(starts[:, None] + np.arange(block), channels - 1).ravel()


def step_count(depth: int) -> int:
    return -(-depth // VECTOR_BYTES)


def step_words(weights: Integers, lanes: int) -> Integers:
    """Packs weights as [block, word].

    The `lanes` channels of a block take turns, with a vector of weights each.
    """
    channels, depth = weights.shape
    filled = np.pad(weights, [(0, 0), (0, -depth % VECTOR_BYTES)])
    steps = filled.reshape(channels // lanes, lanes, -1, VECTOR_BYTES).transpose(0, 2, 1, 3)
    return byte_words(steps.reshape(channels // lanes, -1))


def step_loop(steps: int, most: int) -> tuple[int, int, int]:
    """Returns the steps in a turn, the number of turns, and how many steps the code holds.

    The first and the last step stay outside the loop.
    """
    if steps <= most:
        return 0, 0, steps
    unroll, turns, outside = split_loop(steps, most, least_outside=2)
    return unroll, turns, unroll + outside


def packed(words: Integers) -> Fields:
    """Returns the initializer of a `ut::mve::Packed`."""
    return Fields(words=Table(words.ravel().astype(np.uint32)))
