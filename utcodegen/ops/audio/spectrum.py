"""The steps on either side of the FFT, from a frame of samples to the energy in each band."""

from dataclasses import dataclass

import numpy as np

from utcodegen.fixed.overflow import note_overflow
from utcodegen.ir import (
    INT16,
    INT32,
    UINT32,
    UINT64,
    Array,
    Op,
    Shape,
    Tensors,
    Types,
    require,
)
from utcodegen.ops.audio.constraints import LONGEST, last_length, require_within, vector_length
from utcodegen.ops.constraints import require_type


@dataclass(frozen=True)
class Taper(Op):
    """Multiplies each frame by a window function."""

    shift: int

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x, weights), (out,) = inputs, outputs
        last_length(x, "input", INT16)
        length = vector_length(weights, "window", INT16)
        require(x.size % length == 0, f"{x.size} samples are not whole windows of {length}")
        require_type(out, "output", INT16)
        return (x.shape,)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, weights = (tensor.data for tensor in inputs)
        products = x.reshape(-1, weights.size).astype(np.int32) * weights
        return (np.clip(products >> self.shift, -32768, 32767).reshape(x.shape),)


@dataclass(frozen=True)
class AutoScale(Op):
    """Shifts a frame left as far as its peak allows, and outputs the shift as well."""

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out, bits) = inputs, outputs
        vector_length(x, "input", INT16)
        require_type(out, "output", INT16)
        require_type(bits, "second output", INT32)
        return x.shape, ()

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x = inputs[0].data
        peak = int(np.abs(x.astype(np.int32)).max())
        note_overflow(lambda: peak > 32767)
        bits = max(15 - peak.bit_length(), 0) if peak else 0
        return x << bits, np.array(bits)


@dataclass(frozen=True)
class Energy(Op):
    """The squared magnitude of the bins [start, end). The others are 0."""

    start: int
    end: int

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        bins = vector_length(x, "input", INT16) // 2
        require(x.size == 2 * bins, f"{x.size} values are not whole complex numbers")
        require_type(out, "output", UINT32)
        require_within("end_index", self.end, 0, bins)
        return ((bins,),)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        energy = np.square(inputs[0].data.reshape(-1, 2), dtype=np.int64).sum(axis=1)
        energy[: self.start] = energy[self.end :] = 0
        return (energy,)

    def describe(self) -> str:
        return f"of bins {self.start} to {self.end - 1}"


@dataclass(frozen=True)
class Band:
    """The bins between the peaks of two neighbouring triangular filters."""

    first_bin: int
    first_weight: int
    width: int

    @property
    def bins(self) -> slice:
        return slice(self.first_bin, self.first_bin + self.width)

    @property
    def weights(self) -> slice:
        return slice(self.first_weight, self.first_weight + self.width)


@dataclass(frozen=True)
class FilterBank(Op):
    """Channel c sums band c with the rising weights, and band c + 1 with the falling ones."""

    bands: tuple[Band, ...]
    falling: tuple[int, ...]
    rising: tuple[int, ...]

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        bins = vector_length(x, "input", UINT32)
        require_type(out, "output", UINT64)
        weights = min(len(self.falling), len(self.rising))
        for index, band in enumerate(self.bands):
            require_within(f"the width of band {index}", band.width, 0, min(bins, weights))
            if band.width:
                require_within(
                    f"the first bin of band {index}", band.first_bin, 0, bins - band.width
                )
                last = weights - band.width
                require_within(f"the first weight of band {index}", band.first_weight, 0, last)
        require_within("the width of all bands", sum(b.width for b in self.bands), 1, LONGEST)
        return ((len(self.bands) - 1,),)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x = inputs[0].data.astype(np.int64)
        falling, rising = (
            np.array([x[band.bins] @ np.array(side[band.weights], np.int64) for band in self.bands])
            for side in (self.falling, self.rising)
        )
        sums = rising[:-1] + falling[1:]
        note_overflow(lambda: sums < 0)  # possible only with negative weights
        return (sums.clip(min=0),)
