"""Reads samples from JSON: nested lists, an object of named lists, or an object per sample."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from utcodegen.errors import InputError
from utcodegen.ir import Array, Value
from utcodegen.options import Reading
from utcodegen.samples.stored import LABEL_NAMES, Stored, Unit, find_name, input_names, read_text
from utcodegen.support.text import printable

_MOST_MARKS = 2**23  # each comma, colon or bracket can cost a Python object of 100 bytes


def read_json(path: Path, inputs: Sequence[Value], reading: Reading) -> Stored:
    document = parse_json(read_text(path))
    is_records = isinstance(document, list) and document and isinstance(document[0], dict)
    if not (is_records or isinstance(document, dict)):
        document = {"in0": document}
    keys = list(document[0] if is_records else document)
    names = input_names(keys, inputs)
    label = find_name(set(keys) - set(names), *LABEL_NAMES) if reading.labelled else None
    if is_records:
        document = {key: _of_each(document, key) for key in (*names, label) if key is not None}
    arrays = [_numbers(document[name], f"in{index}") for index, name in enumerate(names)]
    return Stored(arrays, Unit.TEXT, _labels(document[label]) if label else None)


def _of_each(records: list[Any], key: str) -> list[Any]:
    for number, record in enumerate(records):
        if not isinstance(record, dict) or record.get(key) is None:
            raise InputError(f'sample {number} has no "{printable(key)}"; fill it in, or remove it')
    return [record[key] for record in records]


def parse_json(text: str) -> Any:
    if sum(map(text.count, "[]{}:,")) > _MOST_MARKS:
        raise InputError(
            f"it has more than {_MOST_MARKS:,} commas, colons and brackets; save so much as .npz"
        )
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        advice = "put all the samples in one list" if error.msg == "Extra data" else "correct that"
        raise InputError(f"it is not JSON: {error.msg} at {where}; {advice}") from None
    except (ValueError, RecursionError):
        raise InputError("it nests too deeply or has an endless number; save it again") from None


def _numbers(nested: Any, name: str) -> Array:
    try:
        array = np.array(nested, np.float64)
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            f"{name} is not lists of equal length with a number in each place; mend it"
        ) from None
    if not (is_finite := np.isfinite(array)).all():  # null becomes NaN
        place = "".join(f"[{i}]" for i in np.unravel_index(is_finite.argmin(), array.shape))
        raise InputError(f"{name}{place} is null or not finite; put a number in each place")
    return array


def _labels(given: Any) -> Array:
    items = given if isinstance(given, list) else [given]
    if all(isinstance(item, str) for item in items):
        return np.array(items, object)
    return _numbers(given, "the label")
