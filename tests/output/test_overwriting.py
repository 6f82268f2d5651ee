"""No command overwrites a file that utcodegen did not write, unless forced."""

import shutil
import zipfile
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import utcodegen
from tests.samples.user_files import npy
from utcodegen.output.folder import OutputFolder
from utcodegen.support.assets import EXAMPLES

MODEL, SAMPLES = EXAMPLES / "digits/digits.tflite", EXAMPLES / "digits/samples.npz"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    shutil.copy(SAMPLES, "data/a.npz")
    return lambda *words: cli("run", MODEL, "--on", "reference", "--input", "data", *words)


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_an_input_in_a_folder_is_never_overwritten(force, run):
    assert run("--output", "data/a.npz", *force)[0] == 2
    assert Path("data/a.npz").read_bytes() == SAMPLES.read_bytes()


@pytest.mark.parametrize("name", ["other.tflite", "expected.npz"])
def test_the_users_file_is_replaced_only_if_forced(name, run):
    shutil.copy(MODEL, "other.tflite")
    np.savez("expected.npz", out0=np.zeros((10, 1, 10), np.int8))
    before = Path(name).read_bytes()
    status, _, errors = run("--output", name)
    assert (status, "--force" in errors, Path(name).read_bytes()) == (2, True, before)
    assert run("--output", name, "--force")[0] == 0
    assert np.load(name)["out0"].any()


def test_outputs_are_saved_again_until_the_user_adds_to_them(run):
    Path("scores.npz").touch()
    assert run("--output", "scores.npz")[0] == run("--output", "scores.npz", "--real")[0] == 0
    assert np.load("scores.npz")["out0"].dtype == np.float32
    with zipfile.ZipFile("scores.npz", "a") as archive:
        archive.writestr("mine.npy", npy([1]))
    assert run("--output", "scores.npz")[0] == 2


def test_outputs_among_the_samples_are_not_read_as_samples(run):
    assert run("--output", "data/scores.npz")[0] == 0
    status, output, errors = run("--output", "data/scores.npz")
    assert (status, "Saved 10 samples" in output, "ignored: scores.npz" in errors) == (
        0,
        True,
        True,
    )


def test_build_and_example_take_force(cli, tmp_path):
    mine = tmp_path / "report.json", tmp_path / "README.md", tmp_path / "src/main.cpp"
    (tmp_path / "src").mkdir()
    for path in mine:
        path.write_text("mine")
    build = "build", MODEL, "--board", "cortex-m4", "--sources-only", "--out", tmp_path
    for words in build, ("example", tmp_path):
        status, _, errors = cli(*words)
        assert (status, "--force" in errors) == (2, True)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert cli(*build, "--force")[0] == cli("example", tmp_path, "--force")[0] == 0
    assert [path.read_text() == "mine" for path in mine] == [False, False, True]
    mine[0].write_text("edited")
    utcodegen.compile(MODEL, tmp_path, sources_only=True, force=True)
    assert mine[0].read_text().startswith("{")


@pytest.mark.parametrize("step", range(6))
def test_a_forced_build_that_fails_puts_the_users_files_back(step, tmp_path, monkeypatch):
    OutputFolder(tmp_path).publish({"edited": b"1"}, editable=())
    for name in "edited", "foreign":
        (tmp_path / name).write_bytes(b"mine")
    healthy, moves = Path.replace, count()

    def failing(source, target):
        if next(moves) == step:
            raise PermissionError(13, "In use")
        return healthy(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(utcodegen.Error, match="In use"):
        OutputFolder(tmp_path, force=True).publish({"edited": b"1", "foreign": b"2"}, editable=())
    assert [(tmp_path / name).read_bytes() for name in ("edited", "foreign")] == [b"mine"] * 2
