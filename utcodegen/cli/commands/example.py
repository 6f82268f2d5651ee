"""`utcodegen example`."""

from argparse import Namespace
from pathlib import Path

from utcodegen.errors import InputError
from utcodegen.support.assets import EXAMPLES
from utcodegen.support.saving import save, writing_to
from utcodegen.support.text import escaped
from utcodegen.toolchains.process import command_text


def main(arguments: Namespace) -> int:
    folder: Path = arguments.folder
    sources = [path for path in sorted((EXAMPLES / "digits").iterdir()) if path.is_file()]
    for source in sources:
        target = folder / source.name
        if target.is_symlink() or (target.exists() and not target.is_file()):
            raise InputError(f"{target} already exists; name another folder")
        if target.exists() and not arguments.force and target.read_bytes() != source.read_bytes():
            raise InputError(
                f"{target} already exists; name another folder, or add --force to replace it"
            )
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        save(folder / source.name, source.read_bytes())
    model = escaped(command_text([str(folder / "digits.tflite")]))
    print(f"Next: utcodegen build {model} --board cortex-m4")
    return 0
