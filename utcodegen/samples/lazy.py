"""Arrays of samples that are read a block at a time, so that any number fits in memory."""

import math
from collections.abc import Callable, Iterator
from typing import IO, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from utcodegen.ir import Array, Shape

Block = tuple[int, Array]  # the number of the first sample, and a run of samples from there

_VALUES_IN_A_BLOCK = 2**18


class LazyArray:
    """An array of samples that reads only those that are indexed. `numpy.asarray` reads all."""

    def __init__(self, shape: Shape, dtype: DTypeLike, block_with: Callable[[int], Block]) -> None:
        """`block_with` reads a block that holds the sample of the given number."""
        self.shape, self.dtype, self._read = shape, np.dtype(dtype), block_with
        self.ndim, self.nbytes = len(shape), math.prod(shape) * self.dtype.itemsize
        self._latest: Block = 0, np.empty(0)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: SupportsIndex | slice) -> Array:
        if not isinstance(key, slice):
            number = range(len(self))[key]
            first, block = self.block_with(number)
            return block[number - first, ...].copy()
        numbers = range(len(self))[key]
        result, done = np.empty((len(numbers), *self.shape[1:]), self.dtype), 0
        while done < len(numbers):
            first, block = self.block_with(numbers[done])
            wanted = block[numbers[done] - first :: numbers.step][: len(numbers) - done]
            result[done : done + len(wanted)] = wanted
            done += len(wanted)
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def block_with(self, number: int) -> Block:
        if not 0 <= number - self._latest[0] < len(self._latest[1]):
            self._latest = self._read(number)
        return self._latest

    def reshape(self, count: int, *shape: int) -> "Stack":
        if count != len(self):
            return self[:].reshape(count, *shape)
        return mapped(self, shape, self.dtype, lambda block: block.reshape(len(block), *shape))


Stack = Array | LazyArray


def _block_length(shape: Shape) -> int:
    """How many samples to take at once from an array of this shape."""
    return max(_VALUES_IN_A_BLOCK // max(math.prod(shape[1:]), 1), 1)


def block_with(stack: Stack, number: int) -> Block:
    if isinstance(stack, LazyArray):
        return stack.block_with(number)
    return number, stack[number : number + _block_length(stack.shape)]


def blocks(stack: Stack) -> Iterator[Array]:
    done = 0
    while done < len(stack):
        first, block = block_with(stack, done)
        yield block[done - first :]
        done = first + len(block)


def rows_in(file: IO[bytes], shape: Shape, dtype: np.dtype[Any]) -> LazyArray:
    """Returns a lazy array of the bytes that start at the file's current position."""
    start, row_bytes = file.tell(), math.prod(shape[1:]) * dtype.itemsize

    def read(number: int) -> Block:
        count = min(_block_length(shape), shape[0] - number)
        file.seek(start + number * row_bytes)
        return number, np.frombuffer(file.read(count * row_bytes), dtype).reshape(count, *shape[1:])

    return LazyArray(shape, dtype, read)


def mapped(
    stack: Stack, shape: Shape, dtype: DTypeLike, change: Callable[[Array], Array]
) -> LazyArray:
    """Applies `change` to each block as it is read. `shape` is that of one changed sample."""

    def changed(number: int) -> Block:
        first, block = block_with(stack, number)
        return first, change(block)

    return LazyArray((len(stack), *shape), dtype, changed)
