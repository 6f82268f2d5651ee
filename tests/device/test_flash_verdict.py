"""What `utcodegen flash` concludes from the drive and from the board's answer."""

import shutil
import struct
import threading
import time
from itertools import count
from types import SimpleNamespace

import pytest

import utcodegen
from tests import needs, running
from tests.device.simulated_board import SimulatedBoard, plug_in, sized_symbols
from utcodegen.device import drives, flashing
from utcodegen.device.record import Record
from utcodegen.runners.link import Link
from utcodegen.toolchains import usb

MODEL = needs.ROOT / "examples/digits/digits.tflite"
BOARD = """\
core = "cortex-m4"
clock = "25 MHz"
family = "mps"
flash = { start = 0, size = "4M" }
ram = { start = 0x2000_0000, size = "4M" }
serial.uart = 0x4000_4000
upload.drive = "bin"
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Two builds of one model, which differ only in src/."""
    root = tmp_path_factory.mktemp("builds")
    (board := root / "mine.toml").write_text(BOARD)
    utcodegen.compile(MODEL, root / "old", board=board, verify=False)
    main = shutil.copytree(root / "old", root / "new") / "src/main.cpp"
    main.write_text(main.read_text().replace("  for (;;)", '  ut_print("new");\n  for (;;)'))
    utcodegen.compile(MODEL, root / "new", board=board, verify=False)
    return root


@pytest.fixture
def drive(tmp_path, monkeypatch):
    monkeypatch.setattr(usb.list_ports, "comports", list)
    monkeypatch.setattr(drives, "_LEAVING_SECONDS", 0)
    (folder := tmp_path / "DAPLINK").mkdir()
    (folder / "DETAILS.TXT").write_text("Unique ID: 5000")
    return folder


@pytest.fixture
def flash(cli, drive, monkeypatch):
    """Copies a project to the drive, while the board goes on running `elf`."""

    def run(project, elf, *words):
        plug_in(SimulatedBoard(elf.read_bytes()), monkeypatch)
        # It asks once, however long this machine takes to answer.
        monkeypatch.setattr(flashing, "time", SimpleNamespace(monotonic=count(step=100).__next__))
        status, output, errors = cli("flash", project, "--drive", drive, "--port", "x", *words)
        return status, output + errors

    return run


def test_old_firmware_with_the_same_model_is_not_taken_for_the_new(builds, flash):
    old, new = builds / "old/firmware.elf", builds / "new/firmware.elf"
    for project, words in (builds / "new", ()), (builds / "old", ("--firmware", new)):
        status, said = flash(project, old, *words)
        assert (status, "passed" in said, "answers with other firmware" in said) == (1, False, True)
        status, said = flash(project, new, *words)
        assert (status, "the self-test passed" in said) == (0, True)


def test_a_link_of_the_users_own_is_sealed_on_its_way(builds, flash, drive, tmp_path):
    elf = (builds / "new/firmware.elf").read_bytes()
    binary = (builds / "new/firmware.bin").read_bytes()
    start = sized_symbols(elf)["ut_seal"][0]
    (own := tmp_path / "own.elf").write_bytes(elf.replace(binary[start : start + 76], bytes(76)))
    assert flash(builds / "old", builds / "new/firmware.elf", "--firmware", own)[0] == 0
    assert (drive / "firmware.bin").read_bytes() == binary


def test_an_image_that_changed_after_its_link_is_not_written(builds, flash, drive, tmp_path):
    elf = builds / "old/firmware.elf"
    code = (builds / "old/firmware.bin").read_bytes()[256:288]
    (changed := tmp_path / "changed.elf").write_bytes(elf.read_bytes().replace(code, code[::-1]))
    status, said = flash(builds / "old", elf, "--firmware", changed)
    assert (status, "changed or damaged" in said) == (2, True)
    assert not (drive / "firmware.bin").exists()


def test_damage_on_the_chip_is_named(builds, flash, tmp_path):
    elf, binary = ((builds / f"old/firmware.{kind}").read_bytes() for kind in ("elf", "bin"))
    start = next(at for name, (at, _) in sized_symbols(elf).items() if "weights" in name)
    (chip := tmp_path / "chip.elf").write_bytes(elf.replace(binary[start : start + 64], bytes(64)))
    status, said = flash(builds / "old", chip)
    assert (status, "self-test FAILED: the model's code or constants" in said) == (1, True)


@pytest.mark.parametrize("name", ["FAIL.TXT", "fail.txt"])
@pytest.mark.parametrize("words", [(), ("--no-verify",)])
def test_a_complaint_counts_even_if_the_board_answers_well(name, words, builds, flash, drive):
    (drive / name).write_text("error: Flash algorithm erase sector command FAILURE\r\n")
    status, said = flash(builds / "old", builds / "old/firmware.elf", *words)
    assert (status, "erase sector command FAILURE" in said, "passed" in said) == (1, True, False)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ([], ["FAIL.TXT"], 1),
        ([], ["ASSERT.TXT"], 1),
        (["FAIL.TXT"], [], 0),
        (["ASSERT.TXT"], ["ASSERT.TXT"], 0),
    ],
)
def test_the_verdict_is_that_of_the_drive_once_it_is_back(
    before, after, status, builds, cli, drive, monkeypatch
):
    def remount():
        while not (drive / "firmware.bin").exists():
            time.sleep(0.01)
        away = drive.rename(drive.with_name("away"))
        time.sleep(0.2)
        for name in "firmware.bin", *before:
            (away / name).unlink()
        for name in after:
            (away / name).write_text("trouble")
        away.rename(drive)

    for name in before:
        (drive / name).write_text("trouble")
    monkeypatch.setattr(drives, "_LEAVING_SECONDS", 60)
    (probe := threading.Thread(target=remount, daemon=True)).start()
    result = cli("flash", builds / "old", "--drive", drive, "--no-verify", "--timeout", 60)
    probe.join()
    assert (result[0], "refused the firmware: 'trouble'" in result[2]) == (status, bool(status))


def test_firmware_of_0_1_0_is_written_but_not_passed(builds, cli, drive, tmp_path, monkeypatch):
    """It has no seal, and its greeting ends with the identity."""
    project = shutil.copytree(builds / "old", tmp_path / "project")
    objcopy = needs.program("arm-none-eabi-objcopy")
    running.output_of(objcopy, "--strip-symbol=ut_seal", project / "firmware.elf")
    greeting = struct.pack("<5I", 1, 99, 10**6, 10**8, 1) + Record.read(project).identity.encode()
    monkeypatch.setattr(Link, "ask", lambda *_: (b"G", greeting))
    status, output, _ = cli("flash", project, "--drive", drive, "--port", "x")
    assert (status, "passed" in output, "`utcodegen build` again" in output) == (0, False, True)
    assert (drive / "firmware.bin").read_bytes() == (project / "firmware.bin").read_bytes()


def test_a_file_of_the_users_in_a_plain_folder_is_kept(builds, cli, tmp_path):
    (theirs := tmp_path / "firmware.bin").write_bytes(b"mine")
    words = "--drive", tmp_path, "--no-verify"
    assert (cli("flash", builds / "old", *words)[0], theirs.read_bytes()) == (2, b"mine")
    assert cli("flash", builds / "old", *words, "--force")[0] == 0
    assert cli("flash", builds / "new", *words)[0] == 0
    assert theirs.read_bytes() == (builds / "new/firmware.bin").read_bytes()


def test_no_write_to_the_port_is_too_long_for_a_j_link(builds, monkeypatch):
    board = plug_in(SimulatedBoard((builds / "old/firmware.elf").read_bytes()), monkeypatch)
    assert Link("x", 115200).ask(b"h", b"\xc0" * 128, 60)[0] == b"G"
    assert sum(map(len, board.writes)) > 256 and max(map(len, board.writes)) <= 64
