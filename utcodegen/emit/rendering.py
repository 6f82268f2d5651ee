"""Renders the Jinja files in `templates/`."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2

from utcodegen.emit.literals import array_body, float_literal
from utcodegen.support.assets import TEMPLATES

# The variables that the templates see. `library.emit_project` defines them.
Context = Mapping[str, Any]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"hex": hex, "array_body": array_body, "float_literal": float_literal}
    return environment


def render(template: str, context: Context) -> str:
    """`template` is a path inside `templates/`, without its `.j2`."""
    return _environment().get_template(f"{template}.j2").render(context)
