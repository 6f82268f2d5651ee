"""Reads the rows of a CSV file into samples."""

import array
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from utcodegen.errors import InputError
from utcodegen.ir import Array, Value
from utcodegen.options import Reading
from utcodegen.samples.csv_layout import Layout, find_layout
from utcodegen.samples.csv_text import Numbers, Row, find_delimiter, read_rows, read_table_text
from utcodegen.samples.stored import (
    Stored,
    Unit,
    require_few,
    side_by_side,
)

_TOTAL = re.compile(r'\n"?((?:grand )?totals?|sum|average|mean)[:"]*[,;\t|]', re.IGNORECASE)
_BLOCK = re.compile(r"(?s:.{1,65536}).*\n?")

# The values of some rows, end to end, and each row's label if there is a column of them.
_Part = tuple[Array, list[str]]


def read_csv(path: Path, inputs: Sequence[Value], reading: Reading) -> Stored:
    text = read_table_text(path)
    delimiter = find_delimiter(text)
    layout = find_layout(read_rows(text, delimiter), inputs, reading)
    require_few((text.count("\n") - text.count("\n\n") - layout.first.line) // layout.height)
    numbers, values, labels = Numbers(delimiter), array.array("d"), list[str]()
    for part, names in _parts(text, layout, numbers):
        values.frombytes(part.tobytes())
        labels += names if reading.labelled else ()
    numbers.require_one_meaning()
    height, width = layout.height, len(layout.columns)
    if (count := len(values) // width) % height:
        raise InputError(
            f"a sample takes {height} rows of {width}, but there are {count} rows; "
            f"give a multiple of {height}, or a row for each sample"
        )
    sizes = [value.type.size for value in inputs]
    arrays = side_by_side(np.frombuffer(values).reshape(-1, sum(sizes)), sizes)
    headed = tuple(layout.header[i].casefold() for i in layout.columns if layout.header)
    sample_labels = _sample_labels(labels, height) if labels else None
    return Stored(arrays, Unit.TEXT, sample_labels, layout.notes, columns=headed)


def _parts(text: str, layout: Layout, numbers: Numbers) -> Iterator[_Part]:
    yield _cell_by_cell([layout.first], layout, numbers)
    line = layout.first.line
    body = "".join(text.split("\n", line)[line:])
    if layout.label != 0 and (total := _TOTAL.search(body)):
        line += body.count("\n", 0, total.end()) + 1
        raise InputError(f'line {line} is a row of "{total[1]}", not a sample; remove it')
    if '"' in body:  # a quoted cell may hold a line break, so do not cut the text into blocks
        yield _cell_by_cell(read_rows(body, numbers.delimiter, line), layout, numbers)
        return
    for match in _BLOCK.finditer(body):
        rows = read_rows(match[0], numbers.delimiter, line)
        yield _at_once(match[0], layout, numbers) or _cell_by_cell(rows, layout, numbers)
        line += match[0].count("\n")


def _cell_by_cell(rows: Iterable[Row], layout: Layout, numbers: Numbers) -> _Part:
    values, labels = array.array("d"), []
    for row in rows:
        if (layout.words and row.cells == layout.header) or row.is_comment:
            continue
        if len(row.cells) > layout.width:
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells, not {layout.width}; "
                "give every row the same columns"
            )
        values.extend(numbers.read(row, layout.columns))
        if layout.label is not None:
            labels.append(row.cell(layout.label))
    return np.frombuffer(values), labels


def _at_once(block: str, layout: Layout, numbers: Numbers) -> _Part | None:
    """A fast path for `_cell_by_cell`. Returns None unless all rows are full, of plain numbers."""
    delimiter, label = numbers.delimiter, layout.label
    may_hold_header = layout.words and all(word in block for word in layout.words)
    if may_hold_header or "#" in block or (delimiter == " " and "  " in block):
        return None
    lines = [line.strip(" ").rstrip(delimiter) for line in block.split("\n") if line]
    if {line.count(delimiter) for line in lines} != {layout.width - 1} or not all(lines):
        return None
    if (values := numbers.read_lines(lines, layout.columns)) is None:
        return None
    return values, [] if label is None else [line.split(delimiter)[label].strip() for line in lines]


def _sample_labels(labels: list[str], height: int) -> Array:
    grouped = np.array(labels, object).reshape(-1, height)
    if len(mixed := np.flatnonzero((grouped != grouped[:, :1]).any(axis=1))):
        raise InputError(f"the rows of sample {mixed[0]} differ in their labels; give them one")
    return grouped[:, 0]
