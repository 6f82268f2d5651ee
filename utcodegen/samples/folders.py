"""Finds the files of samples in a folder, among whatever else it holds."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from utcodegen.errors import InputError
from utcodegen.ir import Value
from utcodegen.options import Reading
from utcodegen.samples.formats import FORMATS, Reader, find_reader, is_media, read_file
from utcodegen.samples.saved_outputs import is_saved_outputs
from utcodegen.samples.stored import MOST_SAMPLES, listed

_FILES_TRIED = 3


def folder_files(
    folder: Path, inputs: Sequence[Value], reading: Reading, others: Collection[Path]
) -> tuple[dict[str, Reader], list[str]]:
    """Returns a reader for each file of samples, by its relative path, and notes on the rest.

    `others` are files that are known to hold something else, such as the labels.
    """
    names = sorted(_walk(folder), key=_natural_order)
    readers = {name: reader for name in names if (reader := _reader(folder / name, others))}
    saved = [name for name in readers if name.endswith(".npz") and is_saved_outputs(folder / name)]
    # Ignore saved outputs, unless they are all there is: then they feed another model.
    if len(saved) < len(readers):
        for name in saved:
            del readers[name]
    if not readers:
        raise InputError(f"it holds {listed(names)}; put files of samples in it ({FORMATS})")
    wanted = _readers_of_samples(folder, readers, inputs, reading)
    readers = {name: reader for name, reader in readers.items() if reader in wanted}
    notes = [f"{len(readers):,} files are read in the order of their names"]
    if ignored := [name for name in names if name not in readers]:
        notes.append(f"{len(ignored):,} more, ignored: {listed(ignored)}")
    return readers, notes


def _reader(path: Path, others: Collection[Path]) -> Reader | None:
    if not path.is_file() or any(map(path.samefile, others)):
        return None
    # soundfile would take any MATLAB matrix for sound, and data sets keep their labels in those.
    return None if path.suffix.lower() == ".mat" else find_reader(path)


def _readers_of_samples(
    folder: Path, readers: dict[str, Reader], inputs: Sequence[Value], reading: Reading
) -> list[Reader]:
    """Leaves out formats that do not suit the model, such as a table of labels among images."""
    counts = Counter(readers.values())
    if len(counts) == 1:
        return list(counts)

    def suits(reader: Reader, name: str) -> bool:
        try:
            read_file(folder / name, reader, inputs, reading)
        except InputError:
            return False
        return True

    suited = []
    for reader in counts:
        names = (name for name in readers if readers[name] is reader)
        if any(suits(reader, name) for name in islice(names, _FILES_TRIED)):
            suited.append(reader)
    common = [reader for reader, n in counts.most_common() if 2 * n >= max(counts.values())]
    if set(suited) & set(common):
        return suited
    # The commonest format does not suit the model. Choose it anyway, so that reading it says what
    # is wrong, and a few stray files are not taken for the data set.
    return [max(common, key=is_media)]


def _walk(folder: Path) -> Iterator[str]:
    """Yields the paths of the files that are not hidden. It follows links, but no folder twice."""

    def fail(error: OSError) -> None:
        raise error

    seen, count = set(), 0
    for root, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (real := Path(root).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        if (count := count + len(names)) > MOST_SAMPLES:
            raise InputError(f"it has more than {MOST_SAMPLES:,} files; name a smaller folder")
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        inner = Path(root).relative_to(folder)
        yield from ((inner / name).as_posix() for name in names if not name.startswith("."))


def _natural_order(name: str) -> tuple[str, str]:
    """Returns a sort key by which 2.png comes before 10.png."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
