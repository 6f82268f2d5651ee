"""Fuzz targets: both ends of the serial protocol.

An input is a script of messages, parted by `_NEXT`. Each is sent as a frame with a right checksum,
so that mutations get past it, but one that starts with `_RAW` is sent as it is.
"""

import struct
import subprocess
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

import utcodegen
from tests import needs, running
from tests.cases import simple
from tests.cases.net import Net
from tests.fuzzing.target import Target, scratch
from tests.running import execute
from utcodegen.runners import link
from utcodegen.runners.device import DeviceRunner, greet
from utcodegen.verification.execution import compare, harness_input
from utcodegen.verification.profiling import time_layers

GREETING = b"G" + struct.pack("<5I", 1, 99, 10**6, 10**8, 1) + b"net mps2_an386 0a"

_NEXT, _RAW = b"|", b"!"
_BOARD = "mps2_an386"
_SAMPLES = [(np.int8([[1, 2, 3, 4]]),)]
_MOST_POLLS = 10**4


@cache
def _model():
    net = Net()
    simple.softmax(net, net.input((1, 4)))
    return net.save(scratch("net.tflite"))


@cache
def _compiled():
    return running.compiled(_model(), "net", board=_BOARD)


def _sent(message, number):
    if message.startswith(_RAW):
        return message[1:]
    return link.framed(message[:1] + bytes([number % 256]) + message[1:])


class _Port:
    """Answers each request with the next message. It is the clock too."""

    def __init__(self, script):
        self._messages, self._waiting, self._polls = iter(script.split(_NEXT)), b"", 0

    def write(self, request):
        message = next(self._messages, _RAW)
        number = {b"\xdb\xdc": 0xC0, b"\xdb\xdd": 0xDB}.get(request[2:4], request[2])
        self._waiting += _sent(message, number)

    def read(self, most):
        content, self._waiting = self._waiting[:most], self._waiting[most:]
        return content

    def monotonic(self):
        self._polls += 1
        assert self._polls < _MOST_POLLS, "it would wait for ever"
        return self._polls / 10

    def sleep(self, _):
        pass


def _computer(content):
    port, line, build = _Port(content[1:]), link.Link("fake", 115200), _compiled()
    with mock.patch.multiple(
        link, time=port, serial=mock.Mock(serial_for_url=lambda *_, **__: port)
    ):
        runner = DeviceRunner(line, greet(line, 5), 5, lambda _: None)
        if content.startswith(b"p"):
            time_layers(build, runner, _SAMPLES[0])
        elif content.startswith(b"t"):
            compare(build, runner, _SAMPLES)
        else:
            execute(build, runner, _SAMPLES, trace=False)


def _answers():
    for kind, size in (b"r", 4), (b"t", 8), (b"p", 16):
        session = [b"W\4", b"W\4", b"D" + bytes(size), b"F" + bytes(4)]
        yield kind + _NEXT.join([GREETING, *session])
        yield kind + _NEXT.join([b"!self-test\r\n", GREETING, b"W\4", b"N", GREETING, *session])
    yield b"r!FAULT: exception 3 at pc 0x1f0\r" + _NEXT + GREETING + _NEXT + b"F" + bytes(4)


@cache
def _monitor():
    out = scratch("monitor")
    utcodegen.compile(_model(), out, board=_BOARD, sources_only=True)
    library, chip = out / "lib/net/src", Path(__file__).with_name("piped_chip.cpp")
    flags = *running.SANITIZE, "-DUT_TRACE", "-DUT_PROFILE", f"-I{library}", f"-I{out / 'board'}"
    sources = chip, out / "board/monitor.cpp", *library.glob("*.cpp")
    running.output_of(needs.program("g++"), *flags, *sources, "-o", out / "monitor")
    return out / "monitor"


def _firmware(content):
    """Whatever came before, it must greet the next connection and pass its self-test."""
    messages = [b"!\0", *content.split(_NEXT), b"!\0\xc0", b"h", b"h", b"h"]
    sent = b"".join(_sent(message, number) for number, message in enumerate(messages))
    done = subprocess.run(_monitor(), input=sent, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    last = done.stdout.split(b"\xc0")[-2]
    assert last.startswith(b"G") and b"\1\0\0\0" in last[2:7], last


def _requests():
    samples = harness_input(_compiled(), _SAMPLES)
    for kind in b"r", b"t", b"p":
        yield _NEXT.join([b"h", kind, b"m" + samples[:4], b"m" + samples[4:], b"m", b"m"])
    yield _NEXT.join([b"m" + bytes(128), b"m" + b"\xdb" * 129, b"!" + link.framed(b"r\7") * 2])


TARGETS = {
    "link": Target(_computer, _answers),
    "firmware": Target(_firmware, _requests, uses_asan=True),
}
