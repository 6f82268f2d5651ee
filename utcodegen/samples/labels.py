"""Labels as text, whether they are stored as numbers, names or one-hot rows."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from utcodegen.errors import InputError
from utcodegen.ir import Array
from utcodegen.samples.csv_text import is_number, to_number
from utcodegen.support.text import printable, shape_text

# How Python, NumPy and PyTorch print a number or a list into a cell.
_WRAPPED = re.compile(r"(?:tensor|array|np\.\w+)?[(\[]+([^()\[\]]*)[)\]]+")
_SEPARATOR = re.compile(r"[\s,;|]+")
_TRUTH_VALUES = {"false": "0", "true": "1"}


class OneHot(str):
    """A label from a one-hot row: its column's name or, if the columns have none, its position.

    A position is always a class number, even if the classes are named by other numbers.
    """

    columns: Sequence[str]

    def __new__(cls, position: int, columns: Sequence[str] = ()) -> Self:
        label = super().__new__(cls, columns[position] if columns else position)
        label.columns = columns
        return label

    def __getnewargs__(self) -> tuple[int, Sequence[str]]:  # type: ignore[override]
        return self.columns.index(self) if self.columns else int(self), self.columns


@np.errstate(invalid="ignore")  # a signalling NaN
def label_texts(given: ArrayLike, count: int) -> tuple[str, ...]:
    is_text = isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    # With `object`, one long label does not widen every element of the array.
    labels = np.asarray(given, object if is_text else None)
    if labels.shape == (1, count):
        labels = labels[0]
    if not labels.size or (np.atleast_1d(labels).shape[0] != count and count > 1):
        raise InputError(
            f"there are {count:,} samples, but {shape_text(labels.shape)} labels; "
            "give one label for each, in their order and with nothing else"
        )
    rows = labels.reshape(count, -1)
    if rows.shape[1] > 1:
        if not (one_hot := one_hot_labels(rows if rows.dtype.kind in "iufb" else _cells(rows))):
            raise InputError(
                f"a sample has {rows.shape[1]} labels; give a class number, a name or a one-hot row"
            )
        return one_hot
    texts = tuple(map(_text, rows.ravel().tolist()))
    if "" in texts:
        raise InputError(f"sample {texts.index('')} has no label; fill it in, or remove the sample")
    spellings = _spellings(list(dict.fromkeys(texts)))
    return tuple(text if isinstance(text, OneHot) else spellings[text] for text in texts)


def _cells(rows: Array) -> list[list[str]]:
    return [list(map(_text, row)) for row in rows.tolist()]


def _text(label: object) -> str:
    if isinstance(label, OneHot):
        return label
    if isinstance(label, bytes):
        label = label.decode(errors="backslashreplace")
    return str(int(label) if isinstance(label, bool) else label).strip()


def one_hot_labels(
    rows: Array | Sequence[Sequence[str]], columns: Sequence[str] = ()
) -> tuple[OneHot, ...] | None:
    """Returns the label of each row, or None unless every row is a single 1 among zeros."""
    if not isinstance(rows, np.ndarray):
        flags = {cell: _TRUTH_VALUES.get(cell.casefold(), cell) for row in rows for cell in row}
        if len(set(map(len, rows))) != 1 or not all(map(is_number, flags.values())):
            return None
        numbers = {cell: to_number(flag) for cell, flag in flags.items()}
        rows = np.array([[numbers[cell] for cell in row] for row in rows])
    if rows.shape[1] < 2 or not ((np.count_nonzero(rows, axis=1) == 1) & (rows.max(1) == 1)).all():
        return None
    return tuple(OneHot(position, columns) for position in rows.argmax(axis=1).tolist())


def _spellings(texts: list[str]) -> dict[str, str]:
    """Maps each text to its normalized label. A text such as "[0, 1, 0]" is a one-hot row."""
    inner = [match[1].strip() if (match := _WRAPPED.fullmatch(text)) else text for text in texts]
    lists = [_SEPARATOR.split(text) for text in inner]
    if texts == ["1,0"]:
        raise InputError(
            'every label is "1,0", which could be the number 1 or a one-hot row for class 0; '
            "save the class numbers with no decimals"
        )
    if one_hot := one_hot_labels(lists):
        return dict(zip(texts, one_hot, strict=True))
    spellings = {}
    for text, content, items in zip(texts, inner, lists, strict=True):
        is_single = is_number(content) and (content == text or len(items) == 1)
        if not is_single and all(map(is_number, items)):
            odd = next(
                (t for t, row in zip(texts, lists, strict=True) if not one_hot_labels([row])), text
            )
            raise InputError(
                f'a sample has the labels "{printable(odd)}"; '
                "give a class number, a name or a one-hot row"
            )
        spellings[text] = plain_spelling(content) if is_single else text
    return spellings


def plain_spelling(label: str) -> str:
    """Normalizes a number, so that 1.0e+01 becomes 10. Names and plain digits stay as they are."""
    if label.isdecimal() or not is_number(label):
        return label
    number = to_number(label)
    return str(int(number) if number.is_integer() else number)
