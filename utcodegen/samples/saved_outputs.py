"""Gathers the outputs of `run`, and saves them with a mark that shows utcodegen wrote the file."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from utcodegen.ir import Array
from utcodegen.samples.lazy import LazyArray, Stack, blocks, rows_in
from utcodegen.support.saving import saving, temporary_folder


@contextmanager
def collected(runs: Iterable[Sequence[Array]]) -> Iterator[list[LazyArray]]:
    """Yields an array for each output, stacked over all the runs and kept in a temporary file."""
    remaining = iter(runs)
    first, count = next(remaining), 0
    with temporary_folder() as folder, ExitStack() as stack:
        files = [stack.enter_context((folder / str(n)).open("w+b")) for n in range(len(first))]
        for outputs in chain([first], remaining):
            count += 1
            for file, output in zip(files, outputs, strict=True):
                file.write(output.tobytes())
        for file in files:
            file.seek(0)
        yield [rows_in(f, (count, *x.shape), x.dtype) for f, x in zip(files, first, strict=True)]


def save_outputs(target: Path, outputs: Mapping[str, Stack]) -> None:
    """Writes an .npz file as `numpy.savez` would, but a block at a time."""
    with saving(target) as file, zipfile.ZipFile(file, "w") as archive:
        for name, stack in outputs.items():
            header = {"descr": stack.dtype.str, "fortran_order": False, "shape": stack.shape}
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                for block in blocks(stack):
                    member.write(block.tobytes())
        archive.comment = _mark(archive)


def is_saved_outputs(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _mark(archive)
    except (zipfile.BadZipFile, ValueError, RuntimeError, OSError):
        return False


def _mark(archive: zipfile.ZipFile) -> bytes:
    """Returns the mark. It has a checksum of the members, so an edited file is the user's."""
    members = ascii([(member.filename, member.CRC) for member in archive.infolist()])
    return f"Outputs saved by utcodegen, {zlib.crc32(members.encode()):08x}".encode()
