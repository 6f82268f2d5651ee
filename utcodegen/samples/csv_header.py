"""Finds where the values of a CSV file start, even below a header that is made of numbers.

A header of wavelengths, frequencies or column numbers looks like a sample. It is recognized because
it forms an axis, and differs from the rows below it in a way that chance would not explain.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from utcodegen.errors import InputError
from utcodegen.ir import Array
from utcodegen.options import Reading
from utcodegen.samples.csv_text import Row, is_number, to_number
from utcodegen.samples.stored import LABEL_NAMES, LIKELY_CLASSES, listed

_MOST_HEADING_ROWS = 100
_MOST_ROWS_COMPARED, _CELLS_COMPARED = 50, 2000
_ENOUGH_ROWS = 10  # to show what is usual in a file
_MANY_COLUMNS = 12  # a random row this long is sorted only once in 200 million
# The share of a long axis's steps that must go one way. An axis may start again, or end in the
# number of a label column.
_MOSTLY = 0.85


def split_headings(rows: Iterator[Row], reading: Reading) -> tuple[list[Row], list[Row]]:
    """Returns the last two rows above the values, and the first few rows of values."""
    above: list[Row] = []
    for first in islice(rows, _MOST_HEADING_ROWS):
        if reading.header_rows is None:
            is_heading = first.is_comment or not any(map(is_number, first.cells))
        else:
            is_heading = first.line <= reading.header_rows
        if not is_heading:
            break
        above = [*above[-1:], first]
    else:
        raise InputError("it has no row of numbers; give a row of plain numbers for each sample")
    count = min(_MOST_ROWS_COMPARED, _ENOUGH_ROWS + _CELLS_COMPARED // len(first.cells))
    below = [row for row in islice(rows, count) if not row.is_comment]
    has_header = any(len(row.cells) == len(first.cells) and not row.is_comment for row in above)
    if reading.header_rows is None and below and _is_header(first, below, has_header, reading):
        return [*above[-1:], first], below
    return above, [first, *below]


def _is_header(first: Row, below: list[Row], has_header: bool, reading: Reading) -> bool:
    """Whether a row that holds numbers is a header. Raises InputError if that is ambiguous."""
    chosen = [name.casefold() for name in (reading.label_column, *reading.skip_columns) if name]
    others = [row for row in below if row.cells != first.cells]  # joined files repeat a header
    numeric = [i for i, cell in enumerate(first.cells) if is_number(cell)]
    is_from_pandas = all(first.cells[i] == str(n) for n, i in enumerate(numeric)) and not has_header
    if is_from_pandas and not first.cells[0]:
        return True
    places = [i for i in numeric if str(i + 1) not in chosen]
    is_suspect = (is_from_pandas and len(numeric) > 2) or _looks_like_an_axis(
        _numbers([first], places), _numbers(others, places), has_header
    )
    for i in () if has_header else sorted(set(range(len(first.cells))) - set(numeric)):
        column, word = [row.cell(i) for row in others], first.cells[i].casefold()
        if first.cells[i] in column:
            continue
        is_above_numbers = all(map(is_number, column))
        is_title = word in chosen or word in LABEL_NAMES
        if is_title and (word not in LIKELY_CLASSES or is_suspect or is_above_numbers):
            return True
        if is_suspect and not numeric[0] < i < numeric[-1] and (is_above_numbers or not word):
            return True
    if is_suspect:
        raise InputError(
            f"line {first.line} ({listed(first.cells)}) could be a header of numbers as well as a "
            f"sample; add --header-rows {first.line} if it is a header, "
            f"or else --header-rows {first.line - 1}"
        )
    return False


def _numbers(rows: Sequence[Row], places: Sequence[int]) -> Array:
    """Returns the numbers in these columns, from the rows that have a number in all of them."""
    cells = (list(map(row.cell, places)) for row in rows)
    numbers = [list(map(to_number, row)) for row in cells if all(map(is_number, row))]
    return np.array(numbers).reshape(len(numbers), len(places))


@np.errstate(all="ignore")
def _looks_like_an_axis(first: Array, others: Array, has_header: bool) -> bool:
    """Whether the first row's numbers look like an axis, and unlike the other rows.

    The fewer the columns, the more evidence is needed, since short rows are often sorted by chance.
    """
    width = first.shape[1]
    if width < 2 or not len(others):
        return False

    def only_first(test: Callable[[Array], Array]) -> bool:
        """Whether the first row passes `test` and no other does. It tests values or whole rows."""
        passes = [test(rows).reshape(len(rows), -1).all(axis=1) for rows in (first, others)]
        return bool(passes[0].all() and not passes[1].any())

    is_far, is_long = _is_far(first[0], others), width >= _MANY_COLUMNS
    is_only_whole = only_first(lambda rows: rows % 1 == 0)
    if has_header and not (is_far or is_long):
        return False
    # out of order, as the ids of sensors may be
    if _share_in_order(first)[0] < (_MOSTLY if is_long else 1):
        return is_far and is_only_whole and len(np.unique(first)) == width > 2
    is_counting = first[0, 0] in (0, 1) and (np.diff(first) == 1).all()
    is_round = only_first(lambda rows: rows % (5 if width > 3 else 10) == 0) and first.min() >= 100
    # Among a few smooth signals, one may well be the only one that rises throughout.
    turns = np.diff(np.sign(np.diff(others))) != 0
    could_be_chance = len(others) < _ENOUGH_ROWS and turns.sum() < turns.size / 2
    is_only_ordered = only_first(lambda rows: _share_in_order(rows) == 1) and not could_be_chance
    signs = (
        is_far,
        is_counting and (is_long or only_first(lambda rows: np.isin(rows, (0, 1)))),
        is_only_whole and (is_counting or width > 3),
        is_counting and only_first(lambda rows: np.diff(rows) == 1) and width > 2,
        only_first(lambda rows: _unevenness(rows) < 0.02) and width > 4,
        only_first(lambda rows: _unevenness(rows) < 0.4) and is_long,  # such as 900, 903, 907
        only_first(lambda rows: np.max(rows % 1, axis=1) > 0) and is_long,
        is_round and width > 2,
        is_only_ordered and is_long and first.min() >= 0,
    )
    return any(signs)


def _share_in_order(rows: Array) -> Array:
    """Returns, for each row, the share of its steps that rise or that fall, whichever is larger."""
    steps = np.diff(rows)
    return np.asarray(np.maximum((steps > 0).mean(axis=1), (steps < 0).mean(axis=1)))


def _unevenness(rows: Array) -> Array:
    """Returns how far each step differs from its row's median step, relative to that median."""
    steps = np.diff(rows)
    usual = np.median(steps, axis=1, keepdims=True)
    return np.asarray(np.abs(steps / usual - 1))


def _is_far(first: Array, others: Array) -> bool:
    """Whether most values lie outside the others' range by several times its width."""
    if len(others) >= _ENOUGH_ROWS:
        low, high = others.min(axis=0), others.max(axis=0)
        spread = np.where(high > low, high - low, np.abs(high) + 1)  # a constant shows no range
    else:
        low, high = others.min(), others.max()
        spread = max(high, 1) - min(low, 0)
    return bool(np.mean(np.maximum(low - first, first - high) > 3 * spread) > 0.5)
