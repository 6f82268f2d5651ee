"""Finds the few samples that are far larger than all the rest.

Such a sample stretches every range, which makes the errors of the others worse. It also hides those
errors, because it dominates any sum over all samples. Often it is no sample at all, but a header or
a value in the wrong unit.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from utcodegen.ir import INT8, Array, Graph
from utcodegen.quantizer.kernels import is_real
from utcodegen.quantizer.recipe import Recipe

_OUTLIER_FACTOR = 3  # an outlier is more than this many times larger than the rest
# An outlier this many times larger would leave the other samples less than 5 bits of 8, or 8 bits
# of 16.
_RUINOUS_INT8, _RUINOUS_INT16 = 8, 256


@dataclass(frozen=True)
class Outlier:
    sample: int
    position: int  # which of the model's inputs it is in
    peak: float
    usual: float  # the peak of the other samples
    is_left_out: bool  # whether calibration skips it, as the measurements always do


def far_larger(sizes: Array, factor: float) -> Array:
    """Returns a mask of the few sizes that are more than `factor` times all the others.

    Few means at most 3, or 2% of a large set. More than that are a kind of data, and not outliers.
    """
    few = min(max(3, len(sizes) // 50), max(len(sizes) // 4, 1), len(sizes) - 1)
    usual = np.sort(sizes)[-1 - few]
    return np.asarray((sizes > factor * usual) & (usual > 0))


def find_outliers(graph: Graph, peaks: Array, recipe: Recipe) -> list[Outlier]:
    """Finds the outliers, given the largest magnitudes as `peaks[sample, input]`."""
    ruinous = _RUINOUS_INT8 if recipe.activations == INT8 else _RUINOUS_INT16

    def of_input(position: int, sizes: Array) -> Iterator[Outlier]:
        found = far_larger(sizes, _OUTLIER_FACTOR)
        usual = float(sizes[~found].max())
        for number in np.flatnonzero(found).tolist():
            peak = float(sizes[number])
            is_left_out = recipe.method == "expected" and peak > ruinous * usual
            yield Outlier(number, position, peak, usual, is_left_out)

    reals = [position for position, x in enumerate(graph.inputs) if is_real(x)]
    return [outlier for position in reals for outlier in of_input(position, peaks[:, position])]
