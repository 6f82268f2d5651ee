"""Requests and answers over a serial port. `boards/firmware/frames.hpp` is the other side."""

import errno
import random
import re
import time
import zlib
from contextlib import suppress

import serial

from utcodegen.errors import DeviceError, InputError
from utcodegen.support.text import printable
from utcodegen.toolchains import usb

_DELIMITER, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_DELIMITER, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"
_REPEAT_SECONDS = 0.25
_POLL_SECONDS = 0.001
# The J-Link of Nordic's kits garbles a USB packet of over 64 bytes while its drive is on.
_PIECE_BYTES = 63
_KEPT_BYTES = 4096  # how much unframed input to keep; no frame is nearly as long
_FAULT = re.compile(rb"FAULT: (exception \d+ at pc (0x[0-9a-f]+)[ -~]*)\r\n")


def framed(content: bytes) -> bytes:
    content += zlib.crc32(content).to_bytes(4, "little")
    escaped = content.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_DELIMITER, _ESCAPED_DELIMITER)
    return _DELIMITER + escaped + _DELIMITER


def _unframed(piece: bytes) -> bytes | None:
    content = piece.replace(_ESCAPED_DELIMITER, _DELIMITER).replace(_ESCAPED_ESCAPE, _ESCAPE)
    body, crc = content[:-4], int.from_bytes(content[-4:], "little")
    return body if len(body) >= 2 and zlib.crc32(body) == crc else None


class Link:
    """A serial connection that repeats a request until it is answered, and reopens a lost port."""

    def __init__(self, port: str, baud: int) -> None:
        self.port, self._baud = port, baud
        self._serial: serial.Serial | None = None
        # Requests are numbered from a random start, so that an earlier run's answers do not match.
        self._number = random.randrange(256)
        self._unread = b""
        # Any port may lead to a J-Link, unless its USB vendor says otherwise.
        self._takes_long_writes = any(
            found.device == port and found.vendor != usb.SEGGER for found in usb.ports()
        )

    def open(self) -> None:
        try:
            self._connection()
        except OSError as error:
            raise self._cannot_open(error) from error

    def close(self) -> None:
        if self._serial:
            with suppress(OSError):
                self._serial.close()
        self._serial = None

    def ask(self, kind: bytes, payload: bytes, seconds: float) -> tuple[bytes, bytes]:
        """Sends a request, and returns the kind and payload of its answer."""
        self._number = (self._number + 1) % 256
        request = framed(kind + bytes([self._number]) + payload)
        start, heard, failure = time.monotonic(), b"", None
        repeat_at, pause = start, _REPEAT_SECONDS + (len(request) + 256) * 10 / self._baud
        while (now := time.monotonic()) < start + seconds:
            try:
                connection = self._connection()
                if now >= repeat_at:
                    repeat_at = now + pause + (now - start) / 4
                    self._send(connection, request)
                arrived, failure = connection.read(_KEPT_BYTES), None
            except OSError as error:  # a board with native USB leaves the bus when it resets
                self.close()
                failure = error
                time.sleep(_REPEAT_SECONDS)
                continue
            if not arrived:
                time.sleep(_POLL_SECONDS)
                continue
            heard = (heard + arrived)[-_KEPT_BYTES:]
            if answer := self._answer_in(arrived, kind):
                return answer[:1], answer[2:]
        raise self._cannot_open(failure) if failure else self._silence(heard, seconds)

    def _send(self, connection: serial.Serial, request: bytes) -> None:
        """Writes the request, in pieces if need be, with pauses so that no driver joins them."""
        step = len(request) if self._takes_long_writes else _PIECE_BYTES
        for start in range(0, len(request), step):
            if start:
                time.sleep(step * 10 / self._baud)
            connection.write(request[start : start + step])

    def _connection(self) -> serial.Serial:
        if not self._serial:
            try:
                self._serial = serial.serial_for_url(
                    self.port, self._baud, timeout=0, write_timeout=5
                )
            except ValueError as error:
                raise InputError(
                    f"cannot use the port {printable(self.port)}: {error}; "
                    "write it like /dev/ttyACM0, COM3 or socket://localhost:3456"
                ) from error
        return self._serial

    def _answer_in(self, arrived: bytes, asked: bytes) -> bytes | None:
        *pieces, self._unread = (self._unread[-_KEPT_BYTES:] + arrived).split(_DELIMITER)
        for body in map(_unframed, pieces):
            # an echo has the kind that was asked
            if body and body[1] == self._number and body[:1] != asked:
                return body
        if fault := _FAULT.search(self._unread):
            raise DeviceError(
                f"the firmware on {self.port} has stopped at a fault: {fault[1].decode()}.\n"
                f"`arm-none-eabi-addr2line -fe firmware.elf {fault[2].decode()}` names the place. "
                "Reset the board to go on."
            )
        return None

    def _cannot_open(self, error: OSError) -> DeviceError:
        advice = "check the cable and the port's name; `utcodegen doctor` lists the ports"
        if error.errno == errno.EBUSY or "Access is denied" in str(error):
            advice = "close the serial monitor that has it open"
        elif error.errno == errno.EACCES:
            advice = "join its group, as in `sudo usermod -aG dialout $USER`, and log in again"
        return DeviceError(
            f"cannot use {printable(self.port)}: {error.strerror or error}; {advice}"
        )

    def _silence(self, heard: bytes, seconds: float) -> DeviceError:
        text = printable(heard[-60:].decode("ascii", "replace").strip())
        return DeviceError(
            f"no answer from {self.port} in {seconds:.3g} s"
            + (f', though it sent "{text}"' if heard else "")
            + f".\nCheck that it is the board's port at {self._baud} baud, and that the firmware "
            "is from `utcodegen flash` and still calls ut_serve(). A slow model needs --timeout."
        )
