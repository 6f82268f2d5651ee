"""Finds the serial ports and the drives of boards that are plugged in."""

import os
import re
import string
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from serial.tools import list_ports

from utcodegen.support.text import printable

SEGGER = 0x1366

_DAPLINK = 0x0D28
# The Debug Probe and the Picoprobe before it, which have the vendor of the Pico itself.
_RASPBERRY_PI_PROBES = {(0x2E8A, 0x000C), (0x2E8A, 0x0004)}
_MOUNTS = ("media/*", "media/*/*", "run/media/*/*", "Volumes/*", "mnt/*")
# The files by which a drive says what it programs, and where each says it.
_MARKS = {
    "info_uf2.txt": r"Board-ID: *(\S+)",
    "details.txt": r"Unique ID: *(\w{4})",
    "mbed.htm": r"\?(?:code|auth)=(\w{4})",
}


@dataclass(frozen=True)
class Port:
    """A USB serial port. That of a debug probe has the probe's serial number."""

    device: str
    description: str
    vendor: int
    product: int | None
    serial_number: str | None

    @property
    def is_separate_probe(self) -> bool:
        return (self.vendor, self.product) in _RASPBERRY_PI_PROBES

    @property
    def code(self) -> str | None:
        return self.serial_number[:4] if self.serial_number and self.vendor == _DAPLINK else None

    def __str__(self) -> str:
        return (
            f"{self.device} ({printable(self.description)}, {printable(str(self.serial_number))})"
        )


@dataclass(frozen=True)
class Drive:
    path: Path
    code: str | None  # of the board behind it

    def __str__(self) -> str:
        return str(self.path)


def ports(vendors: Collection[int] | None = None) -> list[Port]:
    """One for each device: the first, where a probe has several."""
    devices: dict[str, Port] = {}
    for found in sorted(list_ports.comports()):
        if found.vid is not None and (vendors is None or found.vid in vendors):
            number = found.serial_number
            if number and found.vid == SEGGER:  # whose tools leave out the padding
                number = number.lstrip("0")
            port = Port(found.device, found.description, found.vid, found.pid, number)
            devices.setdefault(number or found.device, port)
    return list(devices.values())


def mount_points() -> Iterator[Path]:
    if os.name == "nt":
        yield from (Path(f"{letter}:/") for letter in string.ascii_uppercase[3:])
    for pattern in _MOUNTS:
        with suppress(OSError):
            yield from sorted(filter(os.path.ismount, Path("/").glob(pattern)))


def drives() -> list[Drive]:
    return [drive for drive in map(drive_at, mount_points()) if drive.code]


def drive_at(path: Path) -> Drive:
    with suppress(OSError):
        for file in sorted(path.iterdir()):
            pattern = _MARKS.get(file.name.lower())
            if pattern and (mark := re.search(pattern, file.read_text("latin-1"))):
                return Drive(path, printable(mark[1]))
    return Drive(path, None)
