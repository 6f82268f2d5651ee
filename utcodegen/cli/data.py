"""Reads the samples that a command was given, and prints how they were interpreted."""

import os
import sys
from argparse import Namespace
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from utcodegen.cli.console import sample_counter, status_line
from utcodegen.driver.model import Model
from utcodegen.errors import InputError
from utcodegen.options import Reading
from utcodegen.samples import Dataset, LabelFile, read_classes, read_inputs
from utcodegen.support.text import escaped_lines


def _reading(arguments: Namespace) -> Reading:
    return Reading(
        values=arguments.values,
        pixels=tuple(map(tuple, arguments.pixels)),
        resize=arguments.resize,
        header_rows=arguments.header_rows,
        label_column=arguments.label_column,
        skip_columns=tuple(arguments.skip_column),
    )


def required_samples(arguments: Namespace, model: Model) -> Dataset:
    return _read(arguments.input, model, _reading(arguments))


def _read(path: Path, model: Model, reading: Reading, others: Collection[Path] = ()) -> Dataset:
    with status_line("reading the samples") as show_step:
        data = read_inputs(path, model._graph, reading, sample_counter(show_step), others)
    print(escaped_lines(data.summary()), file=sys.stderr)
    return data


def given_samples(arguments: Namespace, model: Model) -> Dataset | None:
    if arguments.input:
        return required_samples(arguments, model)
    if _reading(arguments) != Reading():
        raise InputError("there are options for reading samples, but no samples; add --input")
    return None


def labelled_samples(arguments: Namespace, model: Model) -> tuple[Dataset, tuple[str, ...]]:
    reading, path = _reading(arguments), arguments.input
    others = [Path(name) for name in (arguments.labels, arguments.classes) if _is_file(name)]
    file = LabelFile(arguments.labels, reading.label_column) if arguments.labels else None
    if file and file.column:
        reading = replace(reading, label_column=None)
    data = _read(path, model, replace(reading, labelled=not file), others)
    labels = file.labels(data.count, data.files) if file else data.labels
    if labels is None:
        raise InputError(
            f"{arguments.input} has no labels; add an array y or a column named label, "
            "sort the files into a folder for each class, or give --labels FILE"
        )
    return data, labels


def _is_file(name: str | Path | None) -> bool:
    """Whether the path exists. `Path.is_file` would raise on a long list of class names."""
    return name is not None and os.access(name, os.F_OK)


def class_names(given: str | None) -> list[str]:
    if not given:
        return []
    if "," in given and not _is_file(given):
        return [name.strip() for name in given.split(",")]
    return read_classes(Path(given))
