"""The real PlatformIO, with a home that already holds stand-ins for all that it would download.

The platform builds as PlatformIO's own do without a framework. Its Arduino framework is a few
lines over the MPS2's start-up code, so that a sketch can run in QEMU.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from platformio.dependencies import get_core_dependencies

from tests import needs

PLATFORM = Path(__file__).with_name("pio_platform")


def _install(folder, kind, name, version, **manifest):
    folder.mkdir(parents=True)
    identity = {"name": name, "version": version}
    file = "platform.json" if kind == "platform" else "package.json"
    (folder / file).write_text(json.dumps(identity | {"title": name} | manifest))
    spec = {"owner": "platformio", "name": name}
    (folder / ".piopm").write_text(json.dumps(identity | {"type": kind, "spec": spec}))
    return folder


def make_home(home, platform, board, core):
    needs.module("SCons")
    version = get_core_dependencies()["tool-scons"].lstrip("~^")
    scons = _install(home / "packages/tool-scons", "tool", "tool-scons", version)
    (scons / "scons.py").write_text("import SCons.Script\nSCons.Script.main()\n")
    gcc = "toolchain-gccarmnoneeabi"
    toolchain = _install(home / "packages" / gcc, "tool", gcc, "1.120301.0")
    (toolchain / "bin").symlink_to(Path(needs.program("arm-none-eabi-gcc")).parent)
    packages = {gcc: {"type": "toolchain", "owner": "platformio", "version": "*"}}
    frameworks = {"arduino": {"script": "builder/arduino.py"}}
    folder = home / "platforms" / platform
    _install(folder, "platform", platform, "1.0.0", packages=packages, frameworks=frameworks)
    (folder / "builder").symlink_to(PLATFORM)
    if board:
        (folder / "boards").mkdir()
        (folder / "boards" / f"{board}.json").write_text(json.dumps(manifest(core)))
    return {
        "PLATFORMIO_CORE_DIR": str(home),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def manifest(core):
    return {
        "name": "A board",
        "url": "",
        "vendor": "",
        "frameworks": ["arduino"],
        "build": {"cpu": core, "mcu": "stm32f000", "f_cpu": "25000000L"},
        "upload": {"maximum_size": 2**20, "maximum_ram_size": 2**17, "protocol": "mbed"},
    }


def run(command, folder, settings):
    """With no network to reach, should it try."""
    done = subprocess.run(
        [*needs.own_network(), sys.executable, "-m", *map(str, command)],
        cwd=folder,
        env=needs.environment() | settings | {"PYTHONPATH": os.fspath(needs.ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
