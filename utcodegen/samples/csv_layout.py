"""Finds the header of a CSV file, and the columns of its labels and its values."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from utcodegen.errors import InputError
from utcodegen.ir import Value
from utcodegen.options import Reading
from utcodegen.samples.csv_header import split_headings
from utcodegen.samples.csv_text import Row, is_number
from utcodegen.samples.stored import LABEL_NAMES, find_name, listed
from utcodegen.support.text import printable, shape_text

_LONG_HEADER = 8


@dataclass(frozen=True)
class Layout:
    header: list[str]
    words: list[str]  # the header's cells by which a repeat of it is recognized
    first: Row  # the first row of values
    width: int
    label: int | None
    columns: list[int]  # the columns that hold values
    height: int  # the rows in a sample
    notes: list[str]


def find_layout(rows: Iterator[Row], inputs: Sequence[Value], reading: Reading) -> Layout:
    above, probed = split_headings(rows, reading)
    first = probed[0]
    headings = [row.cells for row in reversed(above) if _names_the_columns(row, first)]
    # Prefer a row of distinct names to a row of units.
    header = min(headings, key=lambda cells: len(set(cells)) < len(cells), default=[])
    width = max(len(header), len(first.cells))
    label, columns = _choose_columns(header, width, inputs, reading)
    notes = [f"the values start on line {first.line}"] if above else []
    if label is not None:
        notes.append(f"column {label + 1} holds the labels")
    if header and not _rows_per_sample(len(columns), inputs):
        columns = _without_text(columns, probed, inputs)
    if not (height := _rows_per_sample(len(columns), inputs)):
        raise _wrong_width_error(columns, header, inputs)
    if header:
        notes.append(f"the values are the columns {listed(header[i] for i in columns)}, in order")
        unused = [header[i] for i in sorted(set(range(width)) - {*columns, label})]
        if unused:
            notes.append(f"left out: {listed(name or 'the index' for name in unused)}")
    if height > 1:
        notes.append(f"every {height} rows are one sample")
    # A short header of numbers may equal a sample by chance.
    is_long = len(set(header)) >= _LONG_HEADER
    words = header if is_long else [name for name in header if not is_number(name)]
    return Layout(header, words, first, width, label, columns, height, notes)


def _names_the_columns(heading: Row, first: Row) -> bool:
    """Whether a heading row could name the columns of `first`.

    A header may be longer, since a row's empty last cells are dropped. A comment can be any length,
    so it counts only if the lengths are equal.
    """
    spare = len(heading.cells) - len(first.cells)
    return spare == 0 or (spare > 0 and not heading.is_comment)


def _choose_columns(
    header: list[str], width: int, inputs: Sequence[Value], reading: Reading
) -> tuple[int | None, list[int]]:
    """Returns the column of the labels, and the columns of the values."""

    def place(wanted: str) -> int:
        if (name := find_name(header, wanted)) is not None:
            return header.index(name)
        if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= width:
            return int(wanted) - 1
        names = f", or one of {listed(header)}" if header else ""
        raise InputError(
            f'it has no column "{printable(wanted)}"; give a number from 1 to {width}{names}'
        )

    skipped = set(map(place, reading.skip_columns))
    label = None if reading.label_column is None else place(reading.label_column)
    if label is None and (name := find_name(header, *LABEL_NAMES)):
        is_axis = name.casefold() == "y" and _rows_per_sample(width - len(skipped), inputs)
        label = None if is_axis else header.index(name)
    columns = [i for i in range(width) if i != label and i not in skipped]
    if header and not header[0] and 0 in columns:
        columns.remove(0)  # the index that pandas and R write
    return label, columns


def _without_text(columns: list[int], rows: list[Row], inputs: Sequence[Value]) -> list[int]:
    """Drops text columns, such as remarks and dates, if the rest then fit the model's input."""
    rows = [row for row in rows if not row.is_comment]
    counts = Counter(i for row in rows for i, cell in enumerate(row.cells) if is_number(cell))
    numeric = [i for i in columns if 2 * counts[i] >= max(len(rows), 1)]
    height = _rows_per_sample(len(numeric), inputs)
    return numeric if height == 1 or (height and len(numeric) > 1) else columns


def _rows_per_sample(width: int, inputs: Sequence[Value]) -> int:
    """Returns how many rows of `width` values make a sample, or 0 if that width does not fit.

    A row may hold the last axes of a single input. For an input of 100x3, rows of 3 give 100.
    """
    size = sum(value.type.size for value in inputs)
    shape = (*inputs[0].type.shape, 1) if len(inputs) == 1 else ()
    fits = width == size or width in (math.prod(shape[axis:]) for axis in range(len(shape)))
    return size // width if fits and width else 0


def _wrong_width_error(
    columns: list[int], header: list[str], inputs: Sequence[Value]
) -> InputError:
    names = f" ({listed(header[i] for i in columns)})" if header else ""
    shapes = " and ".join(shape_text(value.type.shape) for value in inputs)
    return InputError(
        f"it has {len(columns)} column(s) of values{names}, but the model takes {shapes}, "
        f"which is {sum(value.type.size for value in inputs)} a sample; name any other columns "
        "with --label-column and --skip-column, and any titles with --header-rows"
    )
