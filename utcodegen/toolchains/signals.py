"""The signals that tell a command to stop."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOPS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_CLEANING_SECONDS = 2


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Turns a stop signal into SystemExit, so that clean-up code runs.

    Further signals, such as the repeat that `timeout` sends, are ignored briefly to let it finish.
    """
    deaf_until = -math.inf

    def stop(number: int) -> None:
        nonlocal deaf_until
        if time.monotonic() > deaf_until:
            deaf_until = time.monotonic() + _CLEANING_SECONDS
            raise SystemExit(128 + number)

    with _handled_by(stop):
        yield


@contextmanager
def signals_put_off() -> Iterator[list[int]]:
    """Holds back stop signals until the block ends. Yields the list of those that have arrived."""
    arrived: list[int] = []
    try:
        with _handled_by(arrived.append):
            yield arrived
    finally:
        for number in arrived:
            signal.raise_signal(number)


@contextmanager
def _handled_by(handler: Callable[[int], None]) -> Iterator[None]:
    """Handles the stop signals within the block.

    A signal that is ignored, as under `nohup`, or that is handled outside Python is left alone.
    """
    earlier = {
        stop: signal.signal(stop, lambda number, _: handler(number))
        for stop in (_STOPS if threading.current_thread() is threading.main_thread() else ())
        if signal.getsignal(stop) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for stop, restored in earlier.items():
            signal.signal(stop, restored)
