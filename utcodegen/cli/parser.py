"""An argument parser with examples in its help, and short errors that say what to do next."""

import argparse
import difflib
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NoReturn

from utcodegen.support.text import escaped


class Parser(argparse.ArgumentParser):
    def __init__(self, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(
            epilog="\n  utcodegen ".join(["examples:", *examples]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **settings,
        )

    def format_help(self) -> str:
        """Keeps the usage line to the required arguments, since the options follow in full."""
        needed = [_usage_of(a) for a in self._actions if a.required or not a.option_strings]
        self.usage = " ".join(["%(prog)s", *needed, "[options]"])
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"utcodegen: error: {escaped(message)}. See `{self.prog} --help`.\n")

    def refuse_unknown_options(self, words: Sequence[str]) -> None:
        """Call this before parsing, which would report a misspelt required option as missing."""
        for option in _options_among(words):
            if option not in self._option_string_actions:
                self.refuse(f"unknown option {option!r}", option, self._option_string_actions)

    def refuse(self, problem: str, word: str, known: Collection[str]) -> NoReturn:
        nearest = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.7)
        self.error(f"{problem}; try {nearest[0]}" if nearest else problem)


def _usage_of(action: argparse.Action) -> str:
    words = " ".join([*action.option_strings, str(action.metavar or action.dest.upper())])
    return words if action.required else f"[{words}]"


def _options_among(words: Sequence[str]) -> Iterator[str]:
    for word in words:
        if word == "--":
            return
        if word.startswith("--"):
            yield word.partition("=")[0]
