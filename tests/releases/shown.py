"""Picks out the names that the user docs show, since a release promises no others."""

import re
from collections import Counter

from tests.manual import USER_PAGES, blocks, page


def shown(pairs):
    """Those pairs of `surface()` that a user can learn from the docs or from the command line."""
    manual = _Manual([_code_on(name) for name in USER_PAGES])
    return {pair for pair in pairs if manual.shows(*pair)}


def _code_on(name):
    """A page's Python examples and inline code.

    The docs say that each option is also a keyword, which is plural if the option may be repeated.
    So `--ram-bank` shows both `ram_bank` and `ram_banks`.
    """
    prose = re.sub(r"```.*?```", "", page(name), flags=re.DOTALL)
    code = "\n".join([*blocks(name, "python"), *re.findall(r"`([^`]+)`", prose)])
    keywords = [option.replace("-", "_") for option in re.findall(r"--([a-z-]+)", code)]
    return "\n".join([code, *keywords, *(f"{keyword}s" for keyword in keywords)])


class _Manual:
    def __init__(self, pages):
        self._pages = [set(re.findall(r"\w+", code)) for code in pages]
        self._words = set().union(*self._pages)
        # For each name that the docs call, the most arguments that they give it by position.
        self._positions = Counter()
        for name, inside in re.findall(r"(\w+)\((?=((?:[^()]|\([^()]*\))*)\))", "\n".join(pages)):
            arguments = re.sub(r"\(.*?\)|\[.*?\]|\{.*?\}", "_", inside).split(",")
            count = sum(bool(argument.strip()) and "=" not in argument for argument in arguments)
            self._positions[name] = max(self._positions[name], count)

    def shows(self, owner, name):
        if owner == "boards" or owner.startswith("utcodegen "):  # the command line lists these
            return True
        path = re.sub(r"^utcodegen(\.quant\b)?|\(\)$| is$", "", owner).split(".")[1:]
        if owner.endswith("()"):
            return self._shows_path(path) and self._shows_parameter(path[-1], name)
        if owner.endswith(" is"):
            return self._shows_path(path) and name in self._words
        return self._shows_path([*path, name])

    def _shows_parameter(self, function, name):
        if function not in self._positions:
            return False
        place, is_positional, _ = name.partition("=")
        return int(place) < self._positions[function] if is_positional else name in self._words

    def _shows_path(self, path):
        """Examples seldom name a result's class, but a nested field shares its parent's page."""
        return set(path) <= self._words and any(set(path[1:]) <= words for words in self._pages)
