"""Showing and reading text that came from a user."""

import re

from utcodegen.errors import InputError

_LONGEST = 80
_SIZE = re.compile(r"(\d{1,12}(?:\.\d+)?)\s*(?:([km])(?:i?b)?|b)?", re.IGNORECASE)


def escaped(text: str) -> str:
    """Escapes control characters and line breaks, so that the text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def escaped_lines(text: str) -> str:
    return "\n".join(map(escaped, text.split("\n")))


def printable(text: str) -> str:
    """Escapes the text, and cuts out its middle if it is too long for a message."""
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}...{text[3 - _LONGEST // 2 :]}"
    return escaped(text)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def shape_text(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "scalar"


def parse_size(text: str) -> int:
    """Parses a size such as "48K" into bytes. K and M are powers of 1024, as in data sheets."""
    if not (match := _SIZE.fullmatch(text.strip())):
        raise InputError(f"{text!r} is not a size; write it as 48K, 48KiB or 49152")
    return int(float(match[1]) * {"": 1, "k": 2**10, "m": 2**20}[(match[2] or "").lower()])
