"""`utcodegen inspect`."""

from argparse import Namespace

from utcodegen.api.loading import inspect
from utcodegen.cli.console import show, status_line
from utcodegen.cli.models import load_options
from utcodegen.report import terminal


def main(arguments: Namespace) -> int:
    options = load_options(arguments)
    with status_line("reading the model"):
        inspection = inspect(arguments.model, **options)
    show(arguments, inspection, terminal.inspection_text(inspection))
    return 0
