"""The commands, as a user meets them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import utcodegen
from tests import needs
from tests.cases import weighted
from tests.cases.net import Net
from utcodegen.emit import Name
from utcodegen.support.assets import EXAMPLES
from utcodegen.support.text import parse_size

DIGITS = EXAMPLES / "digits"
POINTERS = 12  # bytes, in which a model remembers the tensors of uTensor's calling form


@pytest.fixture
def build(classifier, cli, tmp_path):
    return lambda *more: cli(
        "build", classifier, "--board", "cortex-m4", "--out", tmp_path / "out", *more
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (b"\x1c\0\0\0TFL3\0\0", "cut short"),
        (b"just some text", "not a TFLite model"),
        (b"PK\x03\x04keras", "zip archive"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
)
@pytest.mark.parametrize("command", [["inspect"], ["verify"], ["build", "--board", "cortex-m4"]])
def test_an_unusable_model_exits_2_with_one_line(command, content, message, cli, tmp_path):
    if content is not None:
        (tmp_path / "m.tflite").write_bytes(content)
    status, output, errors = cli(*command, tmp_path / "m.tflite")
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert message in errors


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("cortex-m44", "m4"), ("cortexm0+", "m0plus"), ("M7", "m7"), ("cortex_m33", "m33")],
)
def test_an_unknown_board_suggests_the_nearest(typed, meant, classifier, cli):
    status, _, errors = cli("build", classifier, "--board", typed)
    assert status == 2
    assert f"Did you mean cortex-{meant}?" in errors


def test_build_reports_and_writes_the_layout(build, tmp_path):
    status, output, _ = build("--json")
    report, out = json.loads(output), tmp_path / "out"
    assert status == 0
    assert report == json.loads((out / "report.json").read_text())
    assert [check["on"] for check in report["checks"]] == ["host", "emulator"]
    memory = report["memory"]
    assert memory["ram_bytes"] == report["arena_bytes"] + POINTERS + memory["stack_bytes"]
    assert memory["flash_bytes"] == (out / "firmware.bin").stat().st_size
    assert report["macs"] < report["cost"]["instructions"] < report["cost"]["modelled_cycles"]
    expected = "platformio.ini src/main.cpp firmware.elf firmware.hex lib/net/library.json"
    assert all((out / name).is_file() for name in expected.split())
    assert json.loads((out / "lib/net/library.json").read_text())["name"] == "net"

    objcopy = needs.program("arm-none-eabi-objcopy")
    for kind, name in ("elf32-littlearm", "firmware.elf"), ("ihex", "firmware.hex"):
        subprocess.run(
            [objcopy, "-I", kind, "-O", "binary", out / name, tmp_path / "b"], check=True
        )
        assert (tmp_path / "b").read_bytes() == (out / "firmware.bin").read_bytes()


def test_the_same_input_gives_the_same_bytes(classifier, tmp_path):
    def files(seed):
        out = tmp_path / f"é {seed}"
        command = [sys.executable, "-m", "utcodegen", "build", classifier, "--board", "cortex-m4"]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([*command, "--no-verify", "--out", out], check=True, env=environment)
        return {p.relative_to(out): p.read_bytes() for p in out.rglob("*") if p.is_file()}

    assert files("1") == files("2")


def test_a_rebuild_keeps_and_links_the_users_edits(build, tmp_path):
    build("--no-verify")
    main, notes = tmp_path / "out/src/main.cpp", tmp_path / "out/lib/net/notes.txt"
    edited = main.read_text().replace(
        "int main() {", "volatile char log[1000];\nint main() { log[9] = 1;"
    )
    main.write_text(edited)
    notes.write_text("mine")
    report = json.loads(build("--no-verify", "--json")[1])
    assert report["memory"]["static_ram_bytes"] == report["arena_bytes"] + POINTERS + 1000
    assert build("--sources-only", "--name", "other")[0] == 0
    assert (main.read_text(), notes.read_text()) == (edited, "mine")
    assert not (tmp_path / "out/lib/net/src").exists()
    assert not (tmp_path / "out/firmware.elf").exists()


def test_the_example_application_can_be_replaced(build, tmp_path):
    build("--sources-only")
    (tmp_path / "out/src/main.cpp").unlink()
    (tmp_path / "out/src/app.c").write_text('#include "net.h"\nint main(void) { net_invoke() }')
    status, _, errors = build("--no-verify")
    assert (status, "src/app.c" in errors, "your own code" in errors) == (1, True, True)
    (tmp_path / "out/src/app.c").write_text('#include "net.h"\nint main(void) { net_invoke(); }')
    assert build("--no-verify")[0] == 0
    assert not (tmp_path / "out/src/main.cpp").exists()


def test_a_file_that_is_not_ours_is_never_overwritten(build, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.json").write_text("mine")
    status, _, errors = build("--sources-only")
    assert (status, "report.json is in the way" in errors) == (2, True)
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


def test_a_model_over_its_ram_budget_exits_1(build, tmp_path):
    status, _, errors = build("--ram-budget", "300")
    assert (status, "the budget has 300" in errors) == (1, True)
    assert not (tmp_path / "out").exists()
    assert build("--ram-budget", "lots")[0] == 2
    assert {parse_size(text) for text in ("48K", "48KiB", "49152", "48 kb")} == {49152}


@pytest.mark.parametrize(
    ("stem", "symbol"),
    [("kws-v1.2", "kws_v1_2"), ("8bit", "model_8bit"), ("class", "class_model"), ("模型", "model"),
     ("string", "string_model"), ("café", "cafe")],
)  # fmt: skip
def test_names_become_identifiers(stem, symbol, build):
    assert Name.from_stem(stem).symbol == symbol
    status, _, errors = build("--name", stem)
    assert (status, f'Try "{symbol}"' in errors) == (2, True)


@pytest.mark.parametrize("on", ["reference", "host", "emulator"])
def test_the_example_reads_its_digits(on, cli, tmp_path):
    command = "run", DIGITS / "digits.tflite", "--input", DIGITS / "samples.npz", "--on", on
    status, output, _ = cli(*command, "--output", tmp_path / "scores", "--json")
    scores = np.load(tmp_path / "scores")["out0"]
    assert (status, scores.dtype, scores.shape) == (0, np.int8, (10, 1, 10))
    assert json.loads(output) == {"out0": scores.tolist()}
    assert (scores.argmax(axis=-1).ravel() == np.load(DIGITS / "samples.npz")["labels"]).sum() >= 9


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": [0], "b": [0]}, "no array in0 (it holds a, b)"),
        ({"in0": np.zeros((2, 3, 8, 8), np.int8)}, "the model takes 1x8x8x3"),
        ({"in0": np.zeros((0, 8, 8, 3), np.int8)}, "no samples"),
        ({"in0": np.zeros((2, 8, 8, 3))}, "--values codes or --values real"),
        ({"in0": np.full((2, 8, 8, 3), 200, np.uint8)}, "outside both the codes of int8"),
        ({"in0": np.array([None])}, "it holds Python objects"),
    ],
)
def test_unusable_samples_exit_2(arrays, message, classifier, cli, tmp_path):
    np.savez(tmp_path / "in.npz", **arrays)
    status, _, errors = cli("run", classifier, "--input", tmp_path / "in.npz")
    assert (status, message in errors) == (2, True)


def test_inspect_shows_scales_and_multipliers(classifier, cli):
    text = cli("inspect", classifier)[1]
    assert "DEPTHWISE_CONV_2D 3x3 stride 2x2" in text and "-2.5 to 2.6" in text
    first = json.loads(cli("inspect", classifier, "--json")[1])["layers"][0]
    assert (first["macs"], len(first["multipliers"])) == (8 * 8 * 8 * 27, 8)
    assert utcodegen.load(classifier).inputs[0].shape == (1, 8, 8, 3)


def test_with_no_tools_the_advice_is_to_install_them(build, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setattr("utcodegen.toolchains.compilers._zig", lambda: None)
    status, _, errors = build()
    assert (status, "pip install" in errors) == (1, True)
    status, output, _ = cli("doctor")
    assert (status, output.partition("PlatformIO")[0].count("missing")) == (1, 3)
    assert build("--sources-only")[0] == 0


def test_pip_packages_alone_do_the_whole_job(build, cli, monkeypatch):
    needs.module("ziglang"), needs.module("unicorn")
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    checks = json.loads(build("--json")[1])["checks"]
    assert [check["tools"] for check in checks] == ["zig cc", "zig cc, unicorn"]
    assert json.loads(cli("doctor", "--json")[1])["ready"]


def test_input_shape_sets_the_free_sizes_only(cli, tmp_path):
    net = Net()
    x = net.input((1, 1, 1, 3))
    net.change(x, signature=(-1, -1, -1, 3))
    weighted.conv(net, x, 4)
    path = net.save(tmp_path / "free.tflite")
    status, _, errors = cli("inspect", path)
    assert (status, "--input-shape 0=1xNxNx3" in errors) == (2, True)
    for shape in "2x6x5x3", "0=2,6,5,3":
        status, output, _ = cli("inspect", path, "--input-shape", shape, "--json")
        assert (status, json.loads(output)["outputs"][0]["shape"]) == (0, [2, 6, 5, 4])
    for shape, reason in ("1x6x5x4", "is ?x?x?x3"), ("1=1x2", "has 1 input"), ("0x1", "least 1"):
        status, _, errors = cli("inspect", path, "--input-shape", shape)
        assert (status, reason in errors) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--output", "scores.csv"], "writes an .npz file"),
        (["run", "--header-rows=-1"], "give 0 or more"),
        (["eval", "--threshold", "0.9"], "a single score"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(words, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, errors = cli(*words, DIGITS / "digits.tflite", "--input", DIGITS / "samples.npz")
    assert (status, message in errors, list(tmp_path.iterdir())) == (2, True, [])
