"""Reads the samples that a command was given, and says how."""

import sys
from argparse import Namespace
from pathlib import Path

from utcodegen.cli.console import sample_counter, status_line
from utcodegen.errors import InputError
from utcodegen.model import Model
from utcodegen.options import Reading
from utcodegen.samples import Dataset, read_inputs, read_labels, read_names
from utcodegen.text import escaped_lines


def _reading(arguments: Namespace, labelled: bool = False) -> Reading:
    return Reading(
        values=arguments.values,
        pixels=tuple(map(tuple, arguments.pixels)),
        resize=arguments.resize,
        header_rows=arguments.header_rows,
        label_column=arguments.label_column,
        skip_columns=tuple(arguments.skip_column),
        labelled=labelled,
    )


def required_samples(arguments: Namespace, model: Model, labelled: bool = False) -> Dataset:
    with status_line("reading the samples") as show_step:
        reading = _reading(arguments, labelled)
        data = read_inputs(arguments.input, model._graph, reading, sample_counter(show_step))
    print(escaped_lines(data.summary()), file=sys.stderr)
    return data


def given_samples(arguments: Namespace, model: Model) -> Dataset | None:
    if arguments.input:
        return required_samples(arguments, model)
    if _reading(arguments) != Reading():
        raise InputError("there are options for reading samples, but no samples; add --input")
    return None


def labelled_samples(arguments: Namespace, model: Model) -> tuple[Dataset, tuple[str, ...]]:
    data = required_samples(arguments, model, labelled=not arguments.labels)
    labels = read_labels(arguments.labels, data.count) if arguments.labels else data.labels
    if labels is None:
        raise InputError(
            f"{arguments.input} has no labels; add an array y or a column named label, "
            "sort the files into a folder for each class, or give --labels FILE"
        )
    return data, labels


def class_names(given: str | None) -> list[str]:
    if not given:
        return []
    return [name.strip() for name in given.split(",")] if "," in given else read_names(Path(given))
