"""Splits CSV text into rows, and cells into numbers, in whichever dialect it was saved."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from utcodegen.errors import InputError
from utcodegen.ir import Array
from utcodegen.samples.stored import MOST_SAMPLES, read_text
from utcodegen.support.text import printable

_LINE = re.compile(r".*+\n|.+")
_NUMBER = re.compile(r"[-+\u2212]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+\u2212]?\d+)?")
_GROUPED = re.compile(r"[-+\u2212]?[1-9]\d{0,2},\d{3}")
_PYTHON_SPELLING = str.maketrans({",": ".", "\u2212": "-"})
_DELIMITERS = "\t;|, "
_MOST_LINES = 4 * MOST_SAMPLES
_LONGEST_ROW = 2**23  # characters
_LINES_PROBED = 200


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # without the empty ones at the end

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""

    @property
    def is_comment(self) -> bool:
        """A spreadsheet's errors, such as #N/A and #DIV/0!, are not comments."""
        return self.cells[0].startswith("#") and not re.fullmatch(r"#[A-Z/0]+[!?]?", self.cells[0])


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def to_number(cell: str) -> float:
    return float(cell.translate(_PYTHON_SPELLING))


def read_table_text(path: Path) -> str:
    text = read_text(path)
    if "\0" in text:
        raise InputError("it is not text; save it as CSV")
    if text.count("\n") > _MOST_LINES:
        raise InputError(f"it has more than {_MOST_LINES:,} lines; save so many as .npz")
    return text


def find_delimiter(text: str, has_numbers: bool = True) -> str:
    """Returns the delimiter that splits most lines into numbers.

    Commas are tried late, since they may be decimal marks. Unless the table `has_numbers`, the
    delimiter is the first one that most lines contain.
    """
    lines = [line[0][:1000].strip() for line in islice(_LINE.finditer(text), _LINES_PROBED)]
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE)):
        return declared[1] if declared[1] != '"' else ","
    if not has_numbers:
        lines = [line for line in lines if line and not line.startswith("#")]
        common = (mark for mark in _DELIMITERS if 2 * sum(mark in x for x in lines) > len(lines))
        return next(common, ",")
    votes: Counter[str] = Counter()
    for line in lines:
        for mark in _DELIMITERS:
            cells = [cell.strip(' "') for cell in line.split(mark)]
            if len(cells) > 1 and any(map(is_number, cells)):
                votes[mark] += 1
                break
    return max(votes, key=votes.__getitem__, default=",")


def read_rows(text: str, delimiter: str, lines_above: int = 0) -> Iterator[Row]:
    """Yields the rows that are not empty."""
    length = 0

    def lines() -> Iterator[str]:
        nonlocal length
        for line in _LINE.finditer(text):
            length += line.end() - line.start()
            if length > _LONGEST_ROW:
                raise csv.Error("the row is too long")
            yield line[0]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            length, cells = 0, [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(lines_above + reader.line_num, cells)
    except csv.Error as error:
        line = lines_above + max(reader.line_num, 1)
        raise InputError(f"it is not CSV near line {line} ({error}); save it again") from None


class Numbers:
    """Parses cells, and checks that a file uses one decimal mark. A second may group thousands."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter, self._comma_is_decimal = delimiter, delimiter == ";"
        self._examples: dict[str, str] = {}

    def read(self, row: Row, columns: Sequence[int]) -> list[float]:
        cells = list(map(row.cell, columns))
        if not all(map(_NUMBER.fullmatch, cells)):
            raise _not_a_number(row, columns, cells)
        joined = " ".join(cells)
        for mark in ".,":
            if mark in joined and mark not in self._examples:
                cell = next(cell for cell in cells if mark in cell)
                self._examples[mark] = f"{printable(cell)} on line {row.line}"
        if "," in joined and not self._comma_is_decimal:
            self._comma_is_decimal = any("," in c and not _GROUPED.fullmatch(c) for c in cells)
        return list(map(float, joined.translate(_PYTHON_SPELLING).split()))

    def read_lines(self, lines: list[str], columns: Sequence[int]) -> Array | None:
        """Parses many lines at once, or returns None if they need `read`.

        They do if a cell is unusual, or if the meaning of a point or comma in them is not yet
        known.
        """
        if self.delimiter != ",":
            text = "\n".join(lines)
            marks = {mark for mark in ".," if mark in text}
            if marks - self._examples.keys() or ("," in marks and not self._comma_is_decimal):
                return None
            lines = text.replace(",", ".").split("\n")
        try:
            values = np.loadtxt(lines, comments=None, delimiter=self.delimiter, usecols=columns)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def require_one_meaning(self) -> None:
        if "," in self._examples and ("." in self._examples or not self._comma_is_decimal):
            raise InputError(
                f"a mark in {' or '.join(self._examples.values())} may group thousands; "
                "save the numbers with a decimal point and no grouping"
            )


def _not_a_number(row: Row, columns: Sequence[int], cells: Sequence[str]) -> InputError:
    column, cell = next((i + 1, c) for i, c in zip(columns, cells, strict=True) if not is_number(c))
    where = f"line {row.line}, column {column}"
    if not cell:
        return InputError(f"{where} is empty; fill it in, or remove the row")
    return InputError(
        f'{where} is "{printable(cell)}", not a plain number; correct it, '
        f"or add --label-column {column} or --skip-column {column}"
    )
