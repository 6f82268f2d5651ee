"""Runs outside programs, and leaves none of them running."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from utcodegen.errors import ToolError
from utcodegen.support.saving import is_writable
from utcodegen.support.text import escaped
from utcodegen.toolchains.signals import signals_put_off

Command = Sequence[str | Path]

LONGEST_SECONDS = 3600  # for a program that shows no progress, such as a compiler
POLL_SECONDS = 0.1

_LINES_SHOWN = 20
_AT_ONCE = (os.cpu_count() or 1) + 4


class Watchdog:
    """Tells a hang from a long run: work may take any time, as long as it keeps advancing."""

    def __init__(
        self, seconds: float = LONGEST_SECONDS, work_done: Callable[[], int] = lambda: 0
    ) -> None:
        self._seconds, self._work_done = seconds, work_done
        self._done = self._idle_polls = 0

    def poll(self, doing: str) -> None:
        """Raises ToolError if the work has stalled. Call it every POLL_SECONDS.

        It counts polls instead of reading a clock, so that time while the computer sleeps is
        ignored.
        """
        done = self._work_done()
        self._done, self._idle_polls = done, self._idle_polls + 1 if done == self._done else 0
        if self._idle_polls * POLL_SECONDS > self._seconds:
            raise ToolError(
                f"{doing} made no progress for {self._seconds:,.0f} s, and was stopped; "
                "if that happens again, report it with the model"
            )


def file_size(path: Path) -> int:
    """Returns the size of the file, or 0 if it does not exist yet."""
    return path.stat().st_size if path.exists() else 0


def find_program(name: str, folder: Path | None = None) -> str | None:
    """Returns the program's absolute path, which stays valid when it is run in another folder."""
    path = shutil.which(name, path=folder)
    return str(Path(path).absolute()) if path else None


def command_text(command: Sequence[str]) -> str:
    """Quotes a command as the user would type it on this system."""
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


@contextmanager
def started(
    command: Command,
    doing: str,
    folder: Path | None,
    variables: Mapping[str, str] | None = None,
    errors_to: int = subprocess.PIPE,
) -> Iterator[subprocess.Popen[str]]:
    """Starts a program. If it still runs when the block ends, it and its children are stopped."""
    with ExitStack() as stack:
        try:
            # Hold signals back, or one could arrive after the program starts but before its
            # clean-up is registered.
            with signals_put_off():
                process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors_to,
                    text=True,
                    errors="replace",
                    start_new_session=True,
                )
                stack.callback(_end, stack.enter_context(process))
        except OSError as error:
            raise ToolError(
                f"{doing} failed: cannot start {command[0]} ({error.strerror}). "
                "Run `utcodegen doctor` to check the tools."
            ) from error
        yield process


def _scratch_variables() -> dict[str, str]:
    """Returns an environment that makes a tool keep its files in its working folder.

    Clang cannot handle every TMPDIR. Zig would keep each build's objects for ever, and fails if
    there is no writable home folder for its own libraries.
    """
    variables = os.environ | {"TMPDIR": ".", "ZIG_LOCAL_CACHE_DIR": ".zig"}
    names = "ZIG_GLOBAL_CACHE_DIR", "LOCALAPPDATA", "XDG_CACHE_HOME", "HOME"
    home = Path(next(filter(None, map(os.environ.get, names)), ""))
    if not (home.is_absolute() and is_writable(home)):
        variables["ZIG_GLOBAL_CACHE_DIR"] = ".zig"
    return variables


def _end(process: subprocess.Popen[str]) -> None:
    if process.returncode is not None:
        return
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/f", "/t", "/pid", str(process.pid)], capture_output=True)
        else:  # SIGTERM and not SIGKILL, so that a compiler removes its temporary files
            os.killpg(process.pid, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
    process.kill()


def run_tool(
    command: Command,
    doing: str,
    cwd: Path | None = None,
    seconds: float = LONGEST_SECONDS,
    work_done: Callable[[], int] = lambda: 0,
) -> str:
    """Runs a tool and returns its standard output. `cwd`, if given, must be a temporary folder.

    `doing` starts the error message, as in "linking with gcc failed". The tool is stopped once
    `work_done` has returned the same number for `seconds`.
    """
    with started(command, doing, cwd, _scratch_variables() if cwd else None) as process:
        return _output(process, doing, Watchdog(seconds, work_done))


def run_tools(commands: Mapping[str, Command], cwd: Path) -> None:
    """Runs commands in parallel. Each key says what its command does, for error messages."""
    jobs = list(commands.items())
    for first in range(0, len(jobs), _AT_ONCE):
        with ExitStack() as stack:
            running = {
                doing: stack.enter_context(started(command, doing, cwd, _scratch_variables()))
                for doing, command in jobs[first : first + _AT_ONCE]
            }
            for doing, process in running.items():
                _output(process, doing, Watchdog())


def wait_for(process: subprocess.Popen[str], doing: str, watchdog: Watchdog) -> tuple[str, str]:
    """Waits for the process to end, and returns its standard output and standard error."""
    while True:
        with suppress(subprocess.TimeoutExpired):  # a signal does not always interrupt a wait
            return process.communicate(timeout=POLL_SECONDS)
        watchdog.poll(doing)


def _output(process: subprocess.Popen[str], doing: str, watchdog: Watchdog) -> str:
    output, errors = wait_for(process, doing, watchdog)
    if process.returncode:
        lines = (output + errors).strip().splitlines()[:_LINES_SHOWN]
        shown = "".join(f"\n  {escaped(line[:300].expandtabs())}" for line in lines)
        raise ToolError(
            f"{doing} failed with status {process.returncode}:{shown}\n"
            "Run `utcodegen doctor` to check the tools."
        )
    return output
