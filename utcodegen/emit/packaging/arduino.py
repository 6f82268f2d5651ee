"""Makes the library an Arduino library, whose sources the IDE finds under `src/`."""

from utcodegen.emit.rendering import Context, render


def library_files(context: Context) -> dict[str, str]:
    return {"library.properties": render("packaging/library.properties", context)}
