"""Finds the few samples that are far larger than all the rest.

In a sum over all samples, such a one hides the errors of the others, which it also makes worse by
stretching every range. It is often no sample at all, but a header or a value in the wrong unit.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from utcodegen.ir import INT8, Array, Graph
from utcodegen.quantizer.kernels import is_real
from utcodegen.quantizer.recipe import Recipe

_FAR = 3  # times larger
# Beyond these, the other samples would be left with less than 5 bits of 8, or 8 of 16.
_RUINOUS_INT8, _RUINOUS_INT16 = 8, 256


@dataclass(frozen=True)
class Outlier:
    sample: int
    position: int  # of the input
    peak: float
    usual: float  # the peak of the samples that are no outliers
    is_left_out: bool  # of the calibration, as well as of the measurements


def far_larger(sizes: Array, factor: float) -> Array:
    """Which they are. More than 3, or than 2% of many, are a kind of data and not outliers."""
    few = min(max(3, len(sizes) // 50), max(len(sizes) // 4, 1), len(sizes) - 1)
    usual = np.sort(sizes)[-1 - few]
    return np.asarray((sizes > factor * usual) & (usual > 0))


def find_outliers(graph: Graph, peaks: Array, recipe: Recipe) -> list[Outlier]:
    """`peaks` has the largest magnitude of each input of each sample."""
    ruinous = _RUINOUS_INT8 if recipe.activations == INT8 else _RUINOUS_INT16

    def of_input(position: int, sizes: Array) -> Iterator[Outlier]:
        found = far_larger(sizes, _FAR)
        usual = float(sizes[~found].max())
        for number in np.flatnonzero(found).tolist():
            peak = float(sizes[number])
            is_left_out = recipe.method == "expected" and peak > ruinous * usual
            yield Outlier(number, position, peak, usual, is_left_out)

    reals = [position for position, x in enumerate(graph.inputs) if is_real(x)]
    return [outlier for position in reals for outlier in of_input(position, peaks[:, position])]
