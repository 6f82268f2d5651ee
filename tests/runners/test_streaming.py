"""Any number of samples runs in flat memory and for any time, but a hang is caught."""

import json
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import utcodegen
from tests import needs, running
from tests.cases import sweep
from tests.cases.net import Net
from tests.samples.user_files import png
from utcodegen.cli import console
from utcodegen.runners import HostRunner
from utcodegen.samples import binary, files, lazy
from utcodegen.support.assets import EXAMPLES
from utcodegen.toolchains.process import run_tool
from utcodegen.verification import execution

DIGITS, SAMPLES = EXAMPLES / "digits/digits.tflite", EXAMPLES / "digits/samples.npz"
SIDE = 256


@pytest.fixture
def first_values(tmp_path, monkeypatch):
    """A model whose three scores are the first of its 196,608 input values."""
    net = Net()
    x = net.input((1, SIDE, SIDE, 3), kind="FLOAT32")
    begin, size = (net.constant(np.int32(v)) for v in ([0, 0, 0, 0], [1, 1, 1, 3]))
    net.operator("SLICE", [x, begin, size], net.tensor((1, 1, 1, 3), kind="FLOAT32"))
    model = utcodegen.load(path := net.save(tmp_path / "first.tflite"))
    # Loading reserves a large buffer that it never touches, but which tracemalloc would count.
    monkeypatch.setattr("utcodegen.cli.models.load", lambda *_, **__: model)
    return path


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(files, "KEPT_BYTES", 0)
    monkeypatch.setattr(binary, "KEPT_BYTES", 16)
    monkeypatch.setattr(lazy, "_VALUES_IN_A_BLOCK", 200)
    monkeypatch.setattr(execution, "_BATCH_BYTES", 200)


def peak_bytes(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_folder_of_more_than_256_mib_is_scored_in_little_memory(first_values, cli, tmp_path):
    for label in range(3):
        content = png(np.full((SIDE, SIDE, 3), 255 * np.eye(3)[label], np.uint8))
        (folder := tmp_path / "set" / str(label)).mkdir(parents=True)
        for number in range(115):
            (folder / f"{number}.png").write_bytes(content)
    words = "eval", first_values, "--input", tmp_path / "set", "--pixels", 0, 1, "--json"
    (status, output, errors), peak = peak_bytes(lambda: cli(*words))
    assert status == 0, errors
    assert (json.loads(output)["correct"], peak < 2**26) == (345, True)


def test_an_array_of_more_than_256_mib_runs_in_little_memory(first_values, cli, tmp_path):
    path, shape = tmp_path / "x.npy", (345, SIDE, SIDE, 3)
    scores = np.random.default_rng(0).random((shape[0], 3), np.float32)
    np.lib.format.open_memmap(path, "w+", np.float32, shape)[:, 0, 0] = scores
    words = (
        "run",
        first_values,
        "--input",
        path,
        "--on",
        "reference",
        "--output",
        tmp_path / "y.npz",
    )
    (status, _, errors), peak = peak_bytes(lambda: cli(*words))
    path.unlink()
    assert (status, peak < 2**26) == (0, True), errors
    np.testing.assert_array_equal(np.load(tmp_path / "y.npz")["out0"].reshape(-1, 3), scores)


@pytest.mark.usefixtures("small_pieces")
def test_streamed_samples_are_those_of_the_files(tmp_path):
    codes = np.load(SAMPLES)["in0"]
    np.save(tmp_path / "1.npy", codes[:5])
    np.savez_compressed(tmp_path / "2.npz", x=codes[5:].reshape(5, 64))
    np.save(tmp_path / "3.npy", np.asfortranarray(codes))
    codes.tofile(tmp_path / "4.bin")
    want = np.concatenate([codes] * 3)
    (stack,) = utcodegen.read_samples(DIGITS, tmp_path, stream=True).inputs
    for key in 7, -1, np.s_[:], np.s_[3:28:4], np.s_[::-3], np.s_[4:4]:
        np.testing.assert_array_equal(stack[key], want[key], strict=True)
    np.save(tmp_path / "3.npy", codes[:4])
    with pytest.raises(utcodegen.InputError, match=r"3\.npy: it has changed"):
        stack[:]


@pytest.mark.usefixtures("small_pieces")
def test_numbers_in_every_file_decide_the_meaning_and_count_as_clipped(tmp_path):
    np.save(tmp_path / "1.npy", np.full((9, 64), 2.0))
    np.save(tmp_path / "2.npy", np.full((1, 64), 0.2))
    data = utcodegen.read_samples(DIGITS, tmp_path)
    assert data.inputs[0][:, 0, 0, 0, 0].tolist() == [127] * 9 + [51 - 128]
    assert "real values, 0.2 to 2" in data.notes[-1] and "576 of 640" in data.notes[-1]


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("on", ["host", "emulator"])
@pytest.mark.parametrize("has_state", [False, True])
def test_batches_change_no_result_and_are_counted(has_state, on, tmp_path):
    path = sweep("variables", 1).save(tmp_path / "state.tflite") if has_state else DIGITS
    model, random, counts = utcodegen.load(path), np.random.default_rng(0), []
    inputs = [random.integers(-9, 9, (100, *x.shape)).astype(x.dtype) for x in model.inputs]
    inputs = inputs if has_state else [inputs[0][:10] * 14]
    got = utcodegen.run(model, inputs, on=on, progress=lambda *count: counts.append(count))
    np.testing.assert_equal(got, utcodegen.run(model, inputs, on="reference"))
    assert counts == sorted(counts) and counts[-1] == ("samples run", *[len(inputs[0])] * 2)


def test_a_log_shows_how_many_are_done(cli, monkeypatch):
    monkeypatch.setattr(console, "_LOG_SECONDS", 0)
    errors = cli("eval", DIGITS, "--input", SAMPLES, "--on", "reference")[2]
    assert "1 of 1 files read\n" in errors and "7 of 10 samples run\n" in errors


def test_a_tool_may_outlast_its_limit_while_it_advances():
    steps = iter(range(10**6))
    slow = [sys.executable, "-c", "import time; time.sleep(0.8); print('done')"]
    assert run_tool(slow, "waiting", seconds=0.15, work_done=lambda: next(steps)) == "done\n"


@pytest.mark.parametrize("where", ["host", "unicorn", "qemu"])
def test_a_hang_is_stopped(where, tmp_path):
    build = running.compiled(DIGITS, board="cortex-m0")
    with build.workspace() as workspace:
        workspace.write({"harness.cpp": 'int main() { for (;;) __asm__ volatile(""); }'})
        if where == "host":
            runner = HostRunner(workspace, needs.host_compiler("gcc"))
        else:
            needs.module("unicorn") if where == "unicorn" else needs.program("qemu-system-arm")
            runner = running.emulated(build, workspace, emulator=where)
        samples = running.samples_for(build.graph)
        with pytest.raises(utcodegen.ToolError, match="made no progress"):
            running.execute(build, replace(runner, patience=0.3), samples, trace=False)
