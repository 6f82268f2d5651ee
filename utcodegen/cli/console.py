"""What the commands print, and what they ask."""

import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from utcodegen.errors import InputError
from utcodegen.options import Connection, Counting
from utcodegen.report.data import to_json
from utcodegen.support.text import escaped, escaped_lines

_STEP_WIDTH = 60
_REDRAW_SECONDS = 0.25
_LOG_SECONDS = 15


def show(arguments: Namespace, document: object, text: str) -> None:
    sys.stdout.write(to_json(document) if arguments.json else f"{escaped_lines(text)}\n")


@contextmanager
def status_line(first_step: str = "") -> Iterator[Callable[[str], None]]:
    """On a terminal, shows the current step and the elapsed time, and erases them at the end.

    It yields a function that sets the step. An empty step clears the line.
    """
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    started, finished, drawing = time.monotonic(), threading.Event(), threading.RLock()
    current = ""

    def draw(step: str) -> None:
        nonlocal current
        with drawing:
            if step or current:
                text = step and f"{step[:_STEP_WIDTH]}... {time.monotonic() - started:.0f} s"
                print(f"\r{text:{_STEP_WIDTH + 12}}\r", end="", file=sys.stderr, flush=True)
            current = step

    def keep_drawing() -> None:
        while not finished.wait(_REDRAW_SECONDS):
            with drawing:
                draw(current)

    draw(first_step)
    threading.Thread(target=keep_drawing, daemon=True).start()
    try:
        yield draw
    finally:
        finished.set()
        draw("")


@contextmanager
def connection(arguments: Namespace, doing: str = "") -> Iterator[Connection]:
    with status_line(doing and f"{doing} on the {arguments.on}") as progress:
        yield Connection(arguments.port, arguments.timeout, progress)


@contextmanager
def counted_connection(arguments: Namespace, doing: str) -> Iterator[tuple[Connection, Counting]]:
    """Like `connection`, but shows progress as a count of samples instead of bytes sent."""
    with status_line(f"{doing} on the {arguments.on}") as show_step:
        yield Connection(arguments.port, arguments.timeout), sample_counter(show_step)


def sample_counter(show_step: Callable[[str], None]) -> Counting:
    """Returns a progress callback that updates a status line or, in a log, prints now and then."""
    on_terminal = sys.stderr.isatty()
    interval = _REDRAW_SECONDS if on_terminal else _LOG_SECONDS
    due = 0 if on_terminal else time.monotonic() + interval

    def count(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        due, text = time.monotonic() + interval, f"{done:,} of {total:,} {stage}"
        if on_terminal:
            show_step(text)
        else:
            print(text, file=sys.stderr, flush=True)

    return count


def ask(question: str, answers: Sequence[str]) -> int:
    numbers = [str(number + 1) for number in range(len(answers))]
    for number, answer in zip(numbers, answers, strict=True):
        print(f"  {number}  {escaped(answer)}", file=sys.stderr)
    while True:
        print(f"{question} [1-{len(answers)}] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise InputError("nothing was chosen; run it again")
        if line.strip() in numbers:
            return numbers.index(line.strip())
