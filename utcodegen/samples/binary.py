"""Reads samples from .npy and .npz files, and from raw binary files."""

import math
import os
import sys
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import BufferedReader, BytesIO, FileIO
from pathlib import Path
from typing import IO, Any

import numpy as np

from utcodegen.errors import InputError
from utcodegen.ir import FLOAT32, UINT8, Array, Shape, Value
from utcodegen.options import Reading
from utcodegen.samples.lazy import LazyArray, Stack, mapped, rows_in
from utcodegen.samples.stored import (
    KEPT_BYTES,
    LABEL_NAMES,
    Stored,
    Unit,
    find_name,
    input_names,
    read_bytes,
    require_room,
    side_by_side,
)
from utcodegen.support.text import printable

# What zipfile and NumPy's header parser raise on damaged bytes.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError, MemoryError),
    *(tokenize.TokenError, SyntaxError, TypeError, ValueError, IndexError),
)
_MEMBER_MARK = b"PK\x01\x02"
_MOST_MEMBERS = 2**16
_PLAUSIBLE_REALS = 1e-20, 1e9
_VALUES_PROBED = 2**16


@contextmanager
def _numpy_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except _DAMAGE as error:
        raise InputError(
            "it is not a whole .npz or .npy file of numbers; "
            "save the samples with numpy.savez(FILE, in0=samples)"
        ) from error


def _array(file: IO[bytes]) -> Array:
    try:
        array: Array = np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle=False" not in str(error):
            raise
        raise InputError(
            "it holds Python objects, which are unsafe to load; before saving, convert values "
            "with .astype('float32') and names with .astype(str)"
        ) from None
    if array.dtype.kind not in "iufbSU" or not array.itemsize:
        kind = printable(str(array.dtype))
        raise InputError(f"it holds {kind}; save plain arrays of real numbers, and names as text")
    if array.dtype.kind == "U":
        characters = np.ravel(array).view(f"{array.dtype.byteorder}u4")
        if characters.max(initial=0) > sys.maxunicode:
            raise ValueError("NumPy would fail to make such text into strings")
    return array


def read_array(path: Path) -> Array:
    with _numpy_errors():
        return _array(BytesIO(read_bytes(path)))


class _FileKeptOpen(BufferedReader):
    """A file that lazy arrays read from. It closes when the last of them is freed."""

    def __del__(self) -> None:
        self.close()


def _open(path: Path) -> tuple[IO[bytes], int]:
    """Returns the open file and its size. Small files and pipes (no seeking) are read whole."""
    if path.is_file() and (size := path.stat().st_size) > KEPT_BYTES:
        return _FileKeptOpen(FileIO(os.fspath(path))), size
    content = read_bytes(path)
    return BytesIO(content), len(content)


def _peek(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    content = file.read(size)
    file.seek(0)
    return content


def _lazy_rows(file: IO[bytes], shape: Shape, dtype: np.dtype[Any]) -> LazyArray:
    """Returns a lazy array over the file. Damage that shows later still gives an InputError."""
    return LazyArray(shape, dtype, _numpy_errors()(rows_in(file, shape, dtype).block_with))


def _samples(file: IO[bytes], size: int) -> Stack:
    """Reads an .npy file of `size` bytes. A large one stays on disk, if it is in C order."""
    if size > KEPT_BYTES and np.lib.format.read_magic(file) == (1, 0):
        shape, is_by_column, dtype = np.lib.format.read_array_header_1_0(file)
        is_whole = min(shape, default=0) > 0 and math.prod(shape) * dtype.itemsize <= size
        if is_whole and dtype.kind in "iufb" and not is_by_column:
            return _lazy_rows(file, shape, dtype)
    require_room(size)
    file.seek(0)
    return _array(file)


def read_numpy(path: Path, inputs: Sequence[Value], reading: Reading) -> Stored:
    file, size = _open(path)
    with _numpy_errors():
        if _peek(file, 0, 2) != b"PK":
            return Stored([_samples(file, size)], Unit.TYPED)
        # A zip file ends with the list of its members.
        if _peek(file, max(size - KEPT_BYTES, 0), KEPT_BYTES).count(_MEMBER_MARK) > _MOST_MEMBERS:
            raise InputError(
                f"it holds more than {_MOST_MEMBERS:,} arrays; stack the samples in one"
            )
        archive = zipfile.ZipFile(file)
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        names = input_names(list(members), inputs)
        label = find_name(members.keys() - names, *LABEL_NAMES) if reading.labelled else None
        chosen = [members[name] for name in (*names, label) if name is not None]
        # zipfile limits a member to its declared size only for the two methods that NumPy writes.
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in chosen):
            raise zipfile.BadZipFile
        arrays, in_memory = [], 0
        for member in chosen[: len(names)]:
            arrays.append(_samples(archive.open(member), member.file_size))
            in_memory += 0 if isinstance(arrays[-1], LazyArray) else member.file_size
            require_room(in_memory)
        require_room(members[label].file_size if label else 0)
        labels = _array(archive.open(members[label])) if label else None
    notes = [f'in{i} is the array "{printable(n)}"' for i, n in enumerate(names) if n != f"in{i}"]
    return Stored(arrays, Unit.TYPED, labels, notes)


def read_raw(path: Path, inputs: Sequence[Value], reading: Reading) -> Stored:
    """Reads little-endian samples that are stored end to end, each with its inputs in order."""
    (file, size), kinds = _open(path), [value.type for value in inputs]
    types = [FLOAT32 if reading.values == "real" and k.scale else k.dtype for k in kinds]
    if reading.pixels:
        types[0] = UINT8
    widths = [kind.size * dtype.itemsize for kind, dtype in zip(kinds, types, strict=True)]
    layout = " + ".join(f"{k.size:,} {dtype}" for k, dtype in zip(kinds, types, strict=True))
    if not sum(widths) or size % sum(widths):
        raise InputError(
            f"its {size:,} bytes are no whole number of samples of {layout}; "
            "save just the values, little-endian and with no header"
        )
    is_unsaid = not (reading.values or reading.pixels) and any(kind.scale for kind in kinds)
    fits_reals = size % (sum(kind.size for kind in kinds) * FLOAT32.itemsize) == 0
    if is_unsaid and fits_reals and _may_be_reals(_peek(file, 0, KEPT_BYTES)):
        raise InputError(
            f"its bytes could be float32 as well as {types[0]}; add --values real or --values codes"
        )
    rows = _lazy_rows(file, (size // sum(widths), sum(widths)), UINT8)

    def values_of(index: int, block: Array) -> Array:
        return side_by_side(block, widths)[index].copy().view(types[index])

    arrays = [mapped(rows, (k.size,), types[i], partial(values_of, i)) for i, k in enumerate(kinds)]
    return Stored(arrays, Unit.TYPED, notes=[f"a sample is {layout}"])


def _may_be_reals(content: bytes) -> bool:
    """Whether the bytes look like float32. Integer codes read as floats soon give absurd values."""
    reals = np.frombuffer(content, FLOAT32)
    with np.errstate(invalid="ignore"):
        sizes = np.abs(reals[reals != 0][:_VALUES_PROBED])
        return bool(((sizes > _PLAUSIBLE_REALS[0]) & (sizes < _PLAUSIBLE_REALS[1])).all())
