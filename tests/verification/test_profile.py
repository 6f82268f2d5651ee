"""The profile's counts, against two other ways of counting."""

import json
import subprocess
import sys

import pytest

import utcodegen
from tests import needs, running
from tests.cases.net import Net
from tests.cases.reductions import detection
from utcodegen.verification.profiling import measure


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "cortex-m7", "cortex-m33"])
def test_both_emulators_count_alike(core, classifier):
    needs.module("unicorn"), needs.program("qemu-system-arm")
    build = running.compiled(classifier, board=core)
    sample = running.samples_for(build.graph)[0]
    with build.workspace() as workspace:
        ours, theirs = (
            [
                c.instructions
                for c in measure(
                    build, running.emulated(build, workspace, emulator=e), sample
                ).layers
            ]
            for e in ("unicorn", "qemu")
        )
    assert ours == pytest.approx(theirs, abs=20)


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m3", "cortex-m4"])
def test_modelled_cycles_match_the_yardstick(core, cli):
    case = needs.shared() / "cases/real/micro_speech"
    needs.program("arm-none-eabi-gcc"), needs.program("qemu-system-arm"), needs.module("unicorn")
    command = [
        sys.executable,
        needs.shared() / "tools/yardstick.py",
        "--json",
        "--core",
        core,
        case,
    ]
    outside = json.loads(subprocess.check_output(command, env=needs.environment()))
    profile = json.loads(cli("profile", case / "model.tflite", "--board", core, "--json")[1])
    assert profile["modelled_cycles"] == pytest.approx(outside["cost"], rel=0.005)
    assert sum(layer["share"] for layer in profile["layers"]) == pytest.approx(1)


@pytest.mark.parametrize(("core", "modelled"), [("cortex-m4", True), ("cortex-m55", False)])
def test_cycles_are_shown_only_where_modelled_and_say_so(core, modelled, classifier, cli):
    needs.module("unicorn"), needs.program("qemu-system-arm")
    status, text, _ = cli("profile", classifier, "--board", core)
    assert (status, "modelled cycles" in text, "cycles" in text) == (0, modelled, modelled)
    assert "DEPTHWISE_CONV_2D" in text and "not measured on hardware" in text


def test_a_call_that_the_compiler_adds_is_no_layer(tmp_path):
    """GCC passes this kernel's many views with a call of memcpy."""
    needs.module("unicorn")
    net = Net()
    detection(net, "INT8", dequantized=True)
    profile = utcodegen.profile(net.save(tmp_path / "boxes.tflite"), board="cortex-m0plus")
    assert profile.layers[-1].instructions > 1000
