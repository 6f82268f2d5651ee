"""`utcodegen flash`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from utcodegen.cli.console import ask, connection, show
from utcodegen.device import flashing
from utcodegen.device.finding import choose
from utcodegen.device.record import RECORD
from utcodegen.device.routes import FlashOptions
from utcodegen.report.boards import flashed_text


def main(arguments: Namespace) -> int:
    asker = ask if sys.stdin and sys.stdin.isatty() else None
    builds = [path.parent.parent for path in sorted(Path().glob(f"build/*/{RECORD}"))]
    builds = [] if Path(RECORD).exists() else builds
    folder = arguments.folder or choose(builds, "build", "DIR", asker) or Path()
    with connection(arguments) as device:

        def ask_on_a_clear_line(question: str, answers: Sequence[str]) -> int:
            device.progress("")
            return ask(question, answers)

        options = FlashOptions(
            board=arguments.board,
            firmware=arguments.firmware,
            via=arguments.via,
            drive=arguments.drive,
            probe=arguments.probe,
            gdb=arguments.gdb,
            connection=device,
            check=not arguments.no_verify,
            dry_run=arguments.dry_run,
            force=arguments.force,
        )
        flashed = flashing.flash(folder, options, asker and ask_on_a_clear_line)
    show(arguments, flashed, flashed_text(flashed))
    return 0
