"""Accuracy, and comparisons with other runtimes, as plain text."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from utcodegen.report.findings import CrossCheck, Difference, Evaluation
from utcodegen.report.terminal import table
from utcodegen.support.text import printable

_MOST_COLUMNS = 20
_LONGEST_HEADING = 7
_SHOWN = 5
_UNKNOWN = "This is not a known difference."


def evaluation_text(result: Evaluation, files: Sequence[str]) -> str:
    low, high = result.interval
    lines = [
        f"Accuracy {result.accuracy:.1%}: {result.correct:,} of {result.samples:,} samples, "
        f"on the {result.on} (95% interval {low:.1%} to {high:.1%})",
        "",
        *_class_table(result),
    ]
    names = dict(zip(result.classes, map(printable, result.names), strict=True))
    pairs = enumerate(zip(result.labels, result.predictions, strict=True))
    wrong = [(sample, true, predicted) for sample, (true, predicted) in pairs if true != predicted]
    if wrong:
        lines += ["", "Wrong:" if len(wrong) <= _SHOWN else f"The first {_SHOWN} that are wrong:"]
    for sample, true, predicted in wrong[:_SHOWN]:
        where = printable(files[sample]) if files else f"sample {sample}"
        lines.append(f"  {where} is {names[true]}, but was taken for {names[predicted]}")
    return "\n".join([*lines, *(f"Note: {note}" for note in result.notes)])


def _class_table(result: Evaluation) -> list[str]:
    """Formats the confusion matrix or, with too many classes, each class's commonest mistake."""
    names, has_matrix = list(map(printable, result.names)), len(result.names) <= _MOST_COLUMNS
    numbers = list(map(str, result.classes))
    titles = [name if name == n else f"{n} {name}" for n, name in zip(numbers, names, strict=True)]
    if max(map(len, names)) <= _LONGEST_HEADING:
        titles = numbers = names
    rows = [
        ["true \\ predicted", *numbers] if has_matrix else ["true class", "most often taken for"]
    ]
    rows[0] += ["samples", "recall", "precision"]
    predicted = Counter(result.predictions)
    for place, counts in enumerate(result.confusion):
        if has_matrix:
            cells = [str(count or ".") for count in counts]
        else:
            count, other = max((n, i) for i, n in enumerate(counts) if i != place)
            cells = [f"{titles[other]} ({count})" if count else ""]
        totals = sum(counts), predicted[result.classes[place]]
        shares = [f"{counts[place] / total:.1%}" if total else "-" for total in totals]
        rows.append([titles[place], *cells, str(totals[0]), *shares])
    return table(rows, right=range(1 if has_matrix else 2, len(rows[0])))


def cross_check_text(check: CrossCheck) -> str:
    kernels = " with its reference kernels" if check.peer == "litert" else ""
    lines = [f"{check.peer} {check.version}{kernels} {_difference(check.outputs)}"]
    lines += _differing_layers(check)
    if check.default_kernels:
        lines.append(f"With its default kernels it {_difference(check.default_kernels)}")
    if check.note:
        lines.append(f"  {check.note}")
    return "\n".join(lines)


def _difference(found: Difference) -> str:
    if not found.differing:
        return f"agrees on all {found.values:,} output values"
    return f"differs in {found.differing:,} of {found.values:,} output values, {_by(found.largest)}"


def _by(largest: float) -> str:
    return f"by up to {largest:.3g}" if math.isfinite(largest) else "in size or in what is finite"


def _differing_layers(check: CrossCheck) -> Iterator[str]:
    if check.outputs.differing and not check.layers:
        yield f"  No layer that it shows is the source. {_UNKNOWN}"
    for reason in dict.fromkeys(layer.explanation for layer in check.layers):
        layers = [layer for layer in check.layers if layer.explanation == reason]
        names = ", ".join(layer.layer for layer in islice(layers, _SHOWN))
        more = f" and {len(layers) - _SHOWN} more" if len(layers) > _SHOWN else ""
        largest = _by(max(layer.largest for layer in layers))
        verb = "differs" if len(layers) == 1 else "differ"
        yield f"  From the same inputs, {names}{more} {verb} {largest}."
        yield f"    {reason or _UNKNOWN}"
