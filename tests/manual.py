"""Reads the manual's pages."""

import re

from tests.needs import ROOT

PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "CONTRIBUTING.md", "docs/*.md", "examples/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]
_FOR_CONTRIBUTORS = ("CONTRIBUTING.md", "docs/architecture.md", "docs/adding-")
USER_PAGES = [name for name in PAGES if not name.startswith(_FOR_CONTRIBUTORS)]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def all_blocks(name):
    """The language and the text of each."""
    return re.findall(r"```(\w*)\n(.*?)```", page(name), re.DOTALL)


def blocks(name, language):
    return [text for kind, text in all_blocks(name) if kind == language]
