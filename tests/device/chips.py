"""Emulated chips for the real firmware to run on. Each gives the name of its serial port."""

import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests import needs

_RENODE_CHIPS = {
    "stm32f4": "stm32f4",
    "stm32f7": "stm32f746",
    "stm32h743": "stm32h743",
    "nrf52": "nrf52840",
}
# Edits to Renode's descriptions: no downloads, the nRF's UART without DMA, the H7's supply ready,
# the F767's larger RAM, and a cycle counter.
_RENODE_EDITS = {
    r"ApplySVD .*": 'Tag <0xF0000000 4> "UNUSED"',
    r"easyDMA: true": "easyDMA: false",
    r'(Tag .* "D3CR".*)': r'\1\n        Tag <0x58024804 4> "CSR1" 0x2000',
    r"(@ sysbus 0x20000000\s+size:) 0x60000": r"\1 0x80000",
    r"\Z": "\ndwt: Miscellaneous.DWT @ sysbus 0xE0001000\n    frequency: {hertz}\n",
}


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def listener():
    return socket.create_server(("127.0.0.1", 0))


def address(server):
    return "{}:{}".format(*server.getsockname())


@contextmanager
def qemu(board, elf=None):
    """Also gives the address of its GDB server. Without `elf` it is blank and halted."""
    machine = "microbit" if board.id == "bbcmicrobit" else board.core.qemu_machine
    command = [needs.program("qemu-system-arm"), "-M", machine, "-display", "none"]
    command += ["-monitor", "none", "-nic", "none", *(["-kernel", elf] if elf else ["-S"])]
    with listener() as serial, listener() as gdb:
        for name, server in ("serial", serial), ("gdb", gdb):
            settings = f"id={name},fd={server.fileno()},server=on,wait=off,nodelay=on"
            command += ["-chardev", f"socket,{settings}", f"-{name}", f"chardev:{name}"]
        with started(command, pass_fds=[serial.fileno(), gdb.fileno()]):
            yield f"socket://{address(serial)}", address(gdb)


@contextmanager
def renode(board, folder, elf=None):
    """Its servers listen on every interface, so it gets a network of its own.

    Also gives the words that run a command in that network. Without `elf` it is blank, and has
    a GDB server on port 3333.
    """
    prefix = Path(needs.program("renode")).resolve().parent.parent
    home = prefix / "share/renode-cli"
    needs.present(home.is_dir(), "conda-forge's build of Renode")
    chip = (home / f"platforms/cpus/{_RENODE_CHIPS[board.facts['family']]}.repl").read_text()
    for old, new in _RENODE_EDITS.items():
        chip = re.sub(old, new.format(hertz=board.hertz), chip)
    (folder / "chip.repl").write_text(chip)
    port, ready = folder / "uart", folder / "ready"
    # Renode would switch off a core whose vectors are all 0.
    blank = [
        f"cpu PC {board.flash.start}",
        f"cpu SP {board.ram.start}",
        "machine StartGdbServer 3333",
    ]
    script = [
        "logLevel 3",
        "mach create",
        f"machine LoadPlatformDescription @{folder}/chip.repl",
        f'emulation CreateUartPtyTerminal "line" "{port}" true',
        f"connector Connect sysbus.{board.facts['serial']['uart'].lower()} line",
        *([f"sysbus LoadELF @{elf}", "start"] if elf else blank),
        f'emulation CreateUartPtyTerminal "ready" "{ready}" true',
    ]
    (folder / "run.resc").write_text("\n".join(script))
    environment = os.environ | {
        "CONDA_PREFIX": str(prefix),
        "DOTNET_ROOT": str(prefix / "lib/dotnet"),
        "DOTNET_CLI_TELEMETRY_OPTOUT": "true",
        "XDG_CONFIG_HOME": str(folder),
        "TMPDIR": str(folder),
    }
    command = [*needs.own_network(), prefix / "bin/renode", "--console", "--disable-gui", "--plain"]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "renode.log").open("w"))
        options = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, "env": environment}
        process = stack.enter_context(started([*command, folder / "run.resc"], cwd=home, **options))
        deadline = time.monotonic() + 180
        while not ready.exists():
            said = (folder / "renode.log").read_text()
            is_hopeful = process.poll() is None and "There was an error" not in said
            assert is_hopeful and time.monotonic() < deadline, said
            time.sleep(0.1)
        inside = ["nsenter", f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]
        yield str(port), inside


@contextmanager
def rp2040js(binary):
    node = needs.program("node")
    found = subprocess.run([node, "-e", 'require("rp2040js")'], capture_output=True)
    needs.present(found.returncode == 0, "the rp2040js package on NODE_PATH")
    script = Path(__file__).with_name("pico.js")
    with listener() as serial, started([node, script, binary], stdin=serial):
        yield f"socket://{address(serial)}"


@contextmanager
def running(board, folder):
    """The firmware in `folder`, in the emulator that the board's file names."""
    if board.tested == "rp2040js":
        with rp2040js(folder / "firmware.bin") as port:
            yield port
        return
    elf = folder / "firmware.elf"
    with renode(board, folder, elf) if board.tested == "renode" else qemu(board, elf) as (port, _):
        yield port
