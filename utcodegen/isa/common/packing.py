"""Arranges weights in words, as the assembly loads them."""

import numpy as np

from utcodegen.cost import Work
from utcodegen.fixed import Integers
from utcodegen.program import Fields, Table


def quad_channels(channels: int) -> Integers:
    """Returns the channels of each quad, or group of four, as [quad, 4].

    The last quad may overlap the one before it. With fewer than four channels, the last channel
    repeats.
    """
    starts = np.minimum(np.arange(0, channels, 4), max(channels - 4, 0))
    return np.minimum(starts[:, None] + np.arange(4), channels - 1)


def halfword_pairs(low: Integers, high: Integers) -> Integers:
    return np.asarray((low & 0xFFFF) | (high & 0xFFFF) << 16)


def byte_words(values: Integers) -> Integers:
    """Packs the last axis four to a word, and fills the last word with zeros."""
    padded = np.pad(values & 0xFF, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % 4)])
    return np.asarray(padded.reshape(*values.shape[:-1], -1, 4) @ 256 ** np.arange(4))


def flash_reads(words: Integers) -> Work:
    """Returns the traffic of one pass over a table. A kernel's steps count the loads themselves."""
    return Work(from_flash=4 * words.size)


def quad_table(*parts: Integers) -> Fields:
    """Makes one table, which holds for each quad of rows its share of every part in turn."""
    return Fields(weights=Table(np.hstack(parts).astype(np.uint32)))
