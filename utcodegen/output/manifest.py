"""The list of what a build wrote, which tells our files from the user's."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from utcodegen.errors import InputError

MANIFEST = ".utcodegen.json"

_FORMAT = 1
# The names that a manifest may hold. On no system can one lead out of the folder, or into a hidden
# folder such as .git.
_NAME = re.compile(r"(\w[\w.-]*/)*[\w.-]*\w", re.ASCII)


def digest(content: bytes) -> str:
    """Hashes a file. Line endings in text are ignored, since Git may change them on checkout."""
    is_text = b"\0" not in content
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if is_text else content).hexdigest()


def manifest_text(files: Mapping[str, bytes]) -> str:
    digests = {name: digest(content) for name, content in sorted(files.items())}
    return json.dumps({"format": _FORMAT, "files": digests}, indent=2) + "\n"


def read_manifest(path: Path) -> dict[str, str]:
    """Returns the digest of each file by its name, or an empty dict if there is no manifest."""
    if not os.path.lexists(path):
        return {}
    try:
        fields = json.loads(path.read_bytes()) if path.is_file() else None
    except (ValueError, RecursionError):
        fields = None
    match fields:
        case {"format": int(number)} if number > _FORMAT:
            raise InputError(
                f"a later release of utcodegen wrote {path.parent}; "
                "upgrade, or choose another folder with --out"
            )
        case {"format": int(), "files": dict(files)} if all(map(_NAME.fullmatch, files)):
            return {name: str(value) for name, value in files.items()}
    raise InputError(
        f"{path} is damaged, so utcodegen cannot tell its files from yours; "
        "take yours out and delete the folder, or choose another with --out"
    )
