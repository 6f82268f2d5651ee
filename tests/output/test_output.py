"""What a command leaves behind when it is stopped, runs out of room, or meets the user's files."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from tests import needs, running
from utcodegen.errors import Error, InputError
from utcodegen.output.folder import OutputFolder
from utcodegen.output.manifest import digest
from utcodegen.runners.unicorn_machine import Machine
from utcodegen.support.assets import EXAMPLES

MODEL, SAMPLES = EXAMPLES / "digits/digits.tflite", EXAMPLES / "digits/samples.npz"
MANIFEST = ".utcodegen.json"
FIRST = {"same": b"0", "lib/a/changed": b"1", "lib/gone/file": b"1", "src/main.cpp": b"1"}
SECOND = {"same": b"0", "lib/a/changed": b"2", "lib/new/file": b"2", "src/main.cpp": b"2"}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, links or modes")


def publish(folder, files):
    OutputFolder(folder).publish(files, editable=["src/main.cpp"])


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def built(folder):
    return {name: text for name, text in contents(folder).items() if not name.startswith(".")}


def publish_until_killed(folder, files, step):
    """Dies before that change to a file, with no cleaning up. Gives whether it got so far."""
    if not (child := os.fork()):
        steps, changes = count(), ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir")
        sys.addaudithook(lambda event, _: event in changes and next(steps) == step and os._exit(9))
        try:
            publish(folder, files)
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return bool(status)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_step_mixes_no_builds_and_is_undone(tmp_path):
    for step in count():
        publish(folder := tmp_path / str(step), FIRST)
        if not publish_until_killed(folder, SECOND, step):
            break
        assert any(built(folder).items() <= files.items() for files in (FIRST, SECOND))
        with OutputFolder(folder).held():
            assert built(folder) in (FIRST, SECOND)
        assert contents(folder).keys() - built(folder).keys() == {MANIFEST}
        publish(folder, SECOND)
        assert built(folder) == SECOND
    assert step > 20


@pytest.mark.parametrize("failure", [PermissionError(13, "In use"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", range(8))
def test_a_failure_at_any_move_restores_the_earlier_output(step, failure, tmp_path, monkeypatch):
    publish(tmp_path, FIRST)
    before, healthy, moves = contents(tmp_path), Path.replace, count()

    def failing(source, target):
        if next(moves) == step:
            raise failure
        return healthy(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises((Error, KeyboardInterrupt)):
        publish(tmp_path, SECOND)
    assert contents(tmp_path) == before


def test_builds_at_once_leave_one_of_them_whole(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(publish, [tmp_path] * 24, [FIRST, SECOND] * 12))
    assert built(tmp_path) in (FIRST, SECOND)
    assert contents(tmp_path).keys() - built(tmp_path).keys() == {MANIFEST}


def test_no_edit_is_lost(tmp_path):
    publish(tmp_path, FIRST)
    edits = dict.fromkeys(["src/main.cpp", "lib/gone/file", "lib/a/changed"], b"mine")
    for name, text in edits.items():
        (tmp_path / name).write_bytes(text)
    with pytest.raises(InputError, match="changed has changed since"):
        publish(tmp_path, SECOND)
    assert built(tmp_path) == FIRST | edits
    (tmp_path / "lib/a/changed").unlink()
    publish(tmp_path, SECOND)
    assert built(tmp_path) == SECOND | edits | {"lib/a/changed": b"2"}


def test_other_line_ends_or_another_case_are_still_ours(tmp_path):
    publish(tmp_path, {"lib/net/net.h": b"1\n"})
    (tmp_path / "lib/net/net.h").write_bytes(b"1\r\n")
    publish(tmp_path, {"lib/net/net.h": b"1\n"})
    assert built(tmp_path) == {"lib/net/net.h": b"1\n"}
    publish(tmp_path, {"lib/Net/Net.h": b"2\n"})
    assert built(tmp_path) == {"lib/Net/Net.h": b"2\n"}


@posix_only
@pytest.mark.parametrize("name", ["lib", "lib/a/changed", ".utcodegen.staging"])
def test_nothing_changes_through_a_link(name, tmp_path):
    for folder in "out", "outside":
        publish(tmp_path / folder, FIRST)
    link, before = tmp_path / "out" / name, contents(tmp_path / "outside")
    if link.exists():
        link.rename(tmp_path / "aside")
    link.symlink_to(tmp_path / "outside" / name)
    with pytest.raises(InputError):
        publish(tmp_path / "out", SECOND)
    assert link.is_symlink() and contents(tmp_path / "outside") == before


def listing(name):
    return json.dumps({"format": 1, "files": {name: digest(b"mine")}})


@pytest.mark.parametrize(
    "text",
    ["", "[" * 5000, '{"format": 1, "files": []}', '{"format": 2}',
     *map(listing, ["../file", "a/../../file", "..\\file", "/file", "C:file", ".git/HEAD", "\0"])],
    ids=lambda text: text[:36],
)  # fmt: skip
def test_a_strange_manifest_is_refused(text, tmp_path):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(InputError, match="later release" if "2}" in text else "is damaged"):
        publish(tmp_path, FIRST)
    assert contents(tmp_path) == {MANIFEST: text.encode()}


def test_out_may_hold_the_model_but_not_be_a_file(classifier, cli):
    command, model = ("build", classifier, "--board", "cortex-m0"), classifier.read_bytes()
    status, _, errors = cli(*command, "--out", classifier)
    assert (status, "net.tflite is in the way" in errors) == (2, True)
    assert cli(*command, "--sources-only", "--out", classifier.parent)[0] == 0
    assert classifier.read_bytes() == model


@posix_only
def test_modes_follow_the_umask_and_a_saved_file_keeps_its_own(cli, tmp_path):
    def run():
        return cli("run", MODEL, "--input", SAMPLES, "--on", "reference", "--output", saved)[0]

    saved, earlier = tmp_path / "saved.npz", os.umask(0o027)
    try:
        publish(tmp_path / "out", FIRST)
        assert run() == 0
    finally:
        os.umask(earlier)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o640, 0o750}
    saved.chmod(0o600)
    assert (run(), saved.stat().st_mode & 0o777) == (0, 0o600)


def test_a_full_disk_is_named_and_changes_nothing(cli, tmp_path):
    resource = pytest.importorskip("resource")
    build = "build", MODEL, "--board", "cortex-m4", "--out", tmp_path
    run = "run", MODEL, "--input", SAMPLES, "--on", "reference", "--output", tmp_path / "saved.npz"
    assert cli(*build, "--sources-only", "--kernels", "portable")[0] == cli(*run)[0] == 0
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    commands = build, (*build, "--sources-only"), run, ("example", tmp_path / "example")
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        results = [cli(*command) for command in commands]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert all(status == 1 and "free some space" in errors for status, _, errors in results)
    assert "TMPDIR" in results[0][2]
    assert contents(tmp_path) == before


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_compiler_or_folder(name, tmp_path):
    """The stand-in compiler's own child holds a pipe open for as long as it lives."""
    os.mkfifo(alive := tmp_path / "alive")
    (tmp_path / "tmp").mkdir()
    compiler = f"sh -c 'sleep 100 > \"{alive}\" & wait'"
    with (
        subprocess.Popen(
            [sys.executable, "-m", "utcodegen", "run", MODEL, "--input", SAMPLES],
            env=os.environ | {"CXX": compiler, "TMPDIR": str(tmp_path / "tmp")},
            preexec_fn=lambda: signal.signal(signal.Signals[name], signal.SIG_DFL),
        ) as process,
        alive.open() as pipe,
    ):
        process.send_signal(signal.Signals[name])
        assert process.wait(60) == 128 + signal.Signals[name]
        assert select.select([pipe], [], [], 30)[0]
    assert not any((tmp_path / "tmp").iterdir())


@posix_only
def test_ctrl_c_stops_the_emulator():
    needs.module("unicorn")
    build = running.compiled(MODEL, board="cortex-m0")
    with build.workspace() as workspace:
        workspace.write({"harness.cpp": 'int main() { for (;;) __asm__ volatile(""); }'})
        image = running.emulated(build, workspace).image(trace=False)
    machine = Machine(image, build.board, b"")
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        machine.run()
    signal.signal(signal.SIGINT, earlier)
