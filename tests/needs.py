"""Things outside the package that some tests need. Without one a test skips, but in CI it fails."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from utcodegen.runners import find_emulator
from utcodegen.targets import bare_cores
from utcodegen.toolchains import compilers

ROOT = Path(__file__).resolve().parent.parent


def present(thing, what):
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return thing


def program(name):
    return present(shutil.which(name), name)


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return present(None, f"the Python module {name}")


def shared():
    """It is no part of the repository, so even CI may lack it."""
    folder = ROOT.parent / "shared"
    if not (folder / "cases").is_dir():
        pytest.skip("needs the models and tools in ../shared")
    return folder


def arm_compiler(name, core):
    if name == "gcc":
        return present(compilers.gcc_for_arm(core), "arm-none-eabi-gcc with newlib")
    return present(compilers.zig_for_arm(core), "the ziglang package")


def emulator(core):
    return present(find_emulator(bare_cores()[core]), f"an emulator for {core}")


def host_compiler(name):
    if name == "gcc":
        return present(compilers.system_for_host(), "a system C++ compiler")
    return present(compilers.zig_for_host(), "the ziglang package")


def environment():
    """With this interpreter's `utcodegen` on the path, for tools that call it by name."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def own_network():
    """The words that run a command in a new network namespace, with nothing but loopback."""
    script = f'{program("ip")} link set lo up && exec "$@"'
    words = [program("unshare"), "--map-root-user", "--net", "sh", "-c", script, "sh"]
    present(subprocess.run([*words, "true"]).returncode == 0, "network namespaces")
    return words
