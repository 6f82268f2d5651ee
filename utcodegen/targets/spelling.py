"""Guesses which board a misspelt name means.

Boards with similar names often have different cores: nucleo_f103rb and nucleo_f401re, pico and
pico2, nano33iot and nano33ble. So a guess must be another spelling of the same part.
"""

import re
from difflib import SequenceMatcher

_VENDOR_WORDS = r"^(arm|arduino|bbc|raspberrypi|rpi)|cortex|stm32"
_LEAST_LIKENESS = 0.85


def may_mean(typed: str, known: str) -> bool:
    typed, known = _normalized(typed), _normalized(known)
    parts, known_parts = _part_numbers(typed), _part_numbers(known)
    if len(typed) > 1 and typed in known:  # it may leave out the family, as in an385
        return parts == known_parts or (bool(parts) and parts == known_parts[1:])
    return parts == known_parts and likeness(typed, known) >= _LEAST_LIKENESS


def likeness(typed: str, known: str) -> float:
    return SequenceMatcher(None, _normalized(typed), _normalized(known)).ratio()


def _normalized(name: str) -> str:
    """Strips case, punctuation and vendor words from a name: "Cortex-M4F" becomes "m4"."""
    plain = re.sub(r"[^a-z0-9]", "", name.lower().replace("+", "plus"))
    gist = re.sub(_VENDOR_WORDS, "", plain)
    # The F of "M4F" only names the FPU, and "M44" is a doubled key, as no such core exists.
    return re.sub(r"^m([47])\1?f?$", r"m\1", gist)


def _part_numbers(gist: str) -> list[str]:
    """Returns each number with the letter before it, since an F476 is not an L476."""
    return re.findall(r"[a-z]?\d+", gist)
