"""Finds a board's serial port, and asks the user if there are several."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from utcodegen.errors import InputError
from utcodegen.targets import Board, known_boards
from utcodegen.toolchains import usb

# Asks the user a question with some answers to choose from, and returns the chosen one's index.
Ask = Callable[[str, Sequence[str]], int]
_Found = TypeVar("_Found")


def choose(found: Sequence[_Found], what: str, option: str, ask: Ask | None) -> _Found | None:
    if len(found) < 2:
        return found[0] if found else None
    names = list(map(str, found))
    if ask:
        return found[ask(f"Which {what}?", names)]
    raise InputError("\n  ".join([f"there are several {what}s; choose one with {option}:", *names]))


def ports_of(board: Board) -> list[usb.Port]:
    """Lists the ports whose USB vendor suits the board.

    Other ports are used only if the user names them, since any device may be behind them.
    """
    boards = known_boards().values() if board.is_bare_core else [board]
    found = usb.ports({vendor for each in boards for vendor in each.upload.usb_vendors})
    # A framework's `Serial` is the board's own USB, and never on a probe that is wired to it.
    return [port for port in found if not (board.framework and port.is_separate_probe)]
