"""Keeps what this release offers and writes: `python -m tests.releases.record`.

A folder of a release that is out never changes.
"""

import shutil
import tempfile
from pathlib import Path

import utcodegen
from tests.releases.surface import as_text, surface
from utcodegen.support.assets import EXAMPLES

MODEL = EXAMPLES / "digits/digits.tflite"
BOARD = Path(__file__).with_name("my_board.toml")
# What a user edits or a later command reads. A rebuild replaces the rest.
_KEPT = ".utcodegen.json", "board/build.json", "platformio.ini", "report.json", "src/main.cpp"


def main():
    release = Path(__file__).with_name(utcodegen.__version__)
    release.mkdir()
    (release / "surface.txt").write_text(as_text(surface()))
    with tempfile.TemporaryDirectory() as folder:
        utcodegen.compile(MODEL, folder, board=BOARD)
        for name in _KEPT:
            (copy := release / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(folder, name), copy)


if __name__ == "__main__":
    main()
