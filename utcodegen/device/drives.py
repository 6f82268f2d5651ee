"""Copies firmware to a board's USB drive, and reads the drive's report of any failure."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from intelhex import IntelHex, IntelHexError

from utcodegen.errors import ToolError
from utcodegen.support.saving import require_replaceable
from utcodegen.support.text import escaped
from utcodegen.toolchains import uf2, usb

_COPY_BYTES = 2**15
_POLL_SECONDS = 0.1
# DAPLink disconnects 0.5 s after a copy, and reconnects 2.5 s later with the result.
_LEAVING_SECONDS = 4.0
_LONGEST_REASON = 300
_OUR_TEXT = b" MHz: self-test "


class Copy:
    """One copy of firmware to a drive."""

    def __init__(self, target: Path, other_ways: str) -> None:
        """`other_ways` is the advice for a drive that refuses the firmware."""
        self._target, self._drive, self._other_ways = target, target.parent, other_ways
        self._is_marked = usb.drive_at(self._drive).code is not None
        # Unlike FAIL.TXT, this file outlasts later copies until somebody deletes it.
        self._old_assertion = self._text_of("ASSERT.TXT")

    def write(self, content: bytes, force: bool, progress: Callable[[str], None]) -> None:
        if not self._is_marked:  # it may be an ordinary folder
            require_replaceable(self._target, lambda path: _is_ours(path, content), force)
        try:
            with self._target.open("wb") as file:
                for start in range(0, len(content), _COPY_BYTES):
                    progress(f"copying, {start / len(content):.0%}")
                    file.write(content[start : start + _COPY_BYTES])
                    file.flush()
                with suppress(OSError):  # the drive leaves as soon as it has the last block
                    os.fsync(file.fileno())
        except OSError as error:
            raise ToolError(
                f"cannot write {self._target}: {error.strerror}; plug the board in again, and "
                "mount its drive so that you may write to it"
            ) from error

    def await_verdict(self, timeout: float) -> None:
        """Waits for a probe's drive to be mounted again, and raises ToolError if the copy failed.

        Until then, the drive still shows the result of the previous copy.
        """
        is_a_probe = self._is_marked or os.path.ismount(self._drive.resolve())
        if is_a_probe and self._target.suffix != ".uf2":  # a UF2 drive never comes back
            is_copy_gone = _wait(lambda: not self._find(self._target.name), _LEAVING_SECONDS)
            if is_copy_gone:
                _wait(lambda: bool(self._files()), timeout)
        self.require_no_complaint()

    def require_no_complaint(self) -> None:
        reason, assertion = self._text_of("FAIL.TXT"), self._text_of("ASSERT.TXT")
        if reason is None and assertion != self._old_assertion:
            reason = assertion
        if reason is not None:
            raise ToolError(
                f"the drive refused the firmware: '{reason}'; "
                f"plug the board in again and retry{self._other_ways}"
            )

    def _files(self) -> list[Path]:
        try:
            return list(self._drive.iterdir())
        except OSError:  # the drive is away
            return []

    def _find(self, name: str) -> Path | None:
        """Finds a file whatever its case, since systems show short FAT names differently."""
        return next((path for path in self._files() if path.name.upper() == name.upper()), None)

    def _text_of(self, name: str) -> str | None:
        if not (path := self._find(name)):
            return None
        try:
            return escaped(" ".join(path.read_text("latin-1").split())[:_LONGEST_REASON])
        except OSError as error:
            return f"{name}: {error.strerror}"


def _wait(has_happened: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not has_happened():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _is_ours(path: Path, wanted: bytes) -> bool:
    """Whether the file is the one about to be written, or other firmware with our self-test."""
    content = path.read_bytes()
    if content == wanted:
        return True
    if path.suffix == ".uf2":
        content = uf2.decode(content)
    elif path.suffix == ".hex":
        with suppress(IntelHexError, ValueError):
            content = bytes(IntelHex(str(path)).todict().values())
    return _OUR_TEXT in content
