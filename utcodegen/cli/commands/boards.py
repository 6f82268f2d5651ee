"""`utcodegen boards`."""

from argparse import Namespace
from dataclasses import asdict

from utcodegen.cli.console import show, status_line
from utcodegen.device.listing import describe
from utcodegen.errors import DoesNotFitError
from utcodegen.report.boards import boards_text
from utcodegen.report.data import BoardInfo
from utcodegen.targets import known_boards


def main(arguments: Namespace) -> int:
    found = _fitting(arguments) if arguments.fits else [*map(describe, known_boards().values())]
    if arguments.json or found:
        show(arguments, {"boards": list(map(asdict, found))}, boards_text(found))
    if not found:
        raise DoesNotFitError(
            "the model fits no listed board; `utcodegen build` says what it needs"
        )
    return 0


def _fitting(arguments: Namespace) -> list[BoardInfo]:
    # The plain list should not wait for the compiler to load.
    from utcodegen.api.loading import load
    from utcodegen.building.survey import boards_that_fit
    from utcodegen.cli.models import load_options

    model = load(arguments.fits, **load_options(arguments))
    with status_line("fitting the model to each board"):
        return boards_that_fit(model)
