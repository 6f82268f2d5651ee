"""`python -m tests.project.operator_table` rewrites the table in docs/operators.md."""

import re

from tests.needs import ROOT
from utcodegen.frontends.tflite.readers import READERS

PAGE = ROOT / "docs" / "operators.md"
_HEADING = "| Operator | Types | Notes |\n|---|---|---|\n"


def current_page():
    readers = sorted(READERS.items(), key=lambda item: (item[1].custom, item[0]))
    rows = "".join(
        f"| `{name}` | {', '.join(reader.types.split())} | {reader.notes} |\n"
        for name, reader in readers
    )
    before, after = re.split(rf"{re.escape(_HEADING)}(?:\|.*\n)*", PAGE.read_text("utf-8"))
    return before + _HEADING + rows + after


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
