"""Finds a board's port, and asks where there are several."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from utcodegen.errors import InputError
from utcodegen.targets import Board, known_boards
from utcodegen.toolchains import usb

Ask = Callable[[str, Sequence[str]], int]  # a question and its answers, to the chosen one's index
_Found = TypeVar("_Found")


def choose(found: Sequence[_Found], what: str, option: str, ask: Ask | None) -> _Found | None:
    if len(found) < 2:
        return found[0] if found else None
    names = list(map(str, found))
    if ask:
        return found[ask(f"Which {what}?", names)]
    raise InputError("\n  ".join([f"there are several {what}s; choose one with {option}:", *names]))


def ports_of(board: Board) -> list[usb.Port]:
    """Other ports are never tried unasked, since anything may be behind them."""
    boards = known_boards().values() if board.is_bare_core else [board]
    found = usb.ports({vendor for each in boards for vendor in each.upload.usb_vendors})
    # A framework's `Serial` is the board's own USB, and never on a probe that is wired to it.
    return [port for port in found if not (board.framework and port.is_separate_probe)]
