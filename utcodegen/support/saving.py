"""Writes single files whole or not at all, and says why a place cannot be written to."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from utcodegen.errors import Error, InputError, ToolError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turns an OSError in the block into an Error that says what the user can do about it."""
    try:
        yield
    except OSError as error:
        advice = "choose another place"
        if error.errno in _NO_ROOM:
            advice = f"free some space, or {advice}"
        elif isinstance(error, PermissionError):  # on Windows, also for a file that is open
            advice = f"check its permissions, close what has its files open, or {advice}"
        raise Error(f"cannot write to {place}: {error.strerror or error}; {advice}") from error


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yields a temporary folder, and removes it afterwards.

    If the block fails and the disk is full, the error says so, since few tools do that themselves.
    """
    parent = tempfile.gettempdir()
    with ExitStack() as stack:
        try:
            # On Windows, a virus scanner may still hold a file when the folder is removed.
            folder = tempfile.TemporaryDirectory(prefix="utcodegen-", ignore_cleanup_errors=True)
            yield Path(stack.enter_context(folder))
        except (OSError, ToolError) as error:
            is_said = any(os.strerror(number) in str(error) for number in _NO_ROOM)
            if not is_said and shutil.disk_usage(parent).free:
                raise
            raise ToolError(
                f"{parent} has no room for temporary files; "
                "free some space, or name another folder in the variable TMPDIR"
            ) from error


def is_writable(path: Path) -> bool:
    """Whether `path` can be written to or, if it does not exist yet, be created."""
    nearest = next((place for place in (path, *path.parents) if os.access(place, os.F_OK)), path)
    return os.access(nearest, os.W_OK)


def require_savable(target: Path, sources: Iterable[Path]) -> None:
    """Refuses a target that cannot be written, or that is one of the command's input files.

    Those are the `sources`. Not even --force overwrites them.
    """
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"cannot save to {target}; name a file in a folder that exists")
    if target.exists() and any(source.exists() and target.samefile(source) for source in sources):
        raise InputError(f"saving to {target} would overwrite an input; choose another name")
    if not is_writable(target):
        raise InputError(f"cannot save to {target}, which is read-only; choose another place")


def require_replaceable(target: Path, is_ours: Callable[[Path], bool], force: bool) -> None:
    """Refuses to overwrite a file that utcodegen did not write, unless `force` is set.

    An empty file, such as one from `mktemp`, has nothing to lose and may be replaced.
    """
    with writing_to(target):
        holds_data = target.is_block_device() or (target.is_file() and target.stat().st_size)
        if holds_data and not (force or (target.is_file() and is_ours(target))):
            raise InputError(
                f"{target} exists, and utcodegen did not write it; "
                "choose another name, or add --force to replace it"
            )


def save(target: Path, content: bytes) -> None:
    with saving(target) as file:
        file.write(content)


@contextmanager
def saving(target: Path) -> Iterator[IO[bytes]]:
    """Yields a file that replaces `target` only if the block ends without an error."""
    with writing_to(target):
        if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
            with target.open("wb") as file:
                yield file
            return
        target = Path(os.path.realpath(target))
        # `tempfile` is not used, because only the owner may read the files that it makes.
        staged = target.with_name(f".utcodegen-{secrets.token_hex(4)}")
        try:
            with staged.open("wb") as file:
                yield file
            with suppress(OSError):
                shutil.copymode(target, staged)
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)
