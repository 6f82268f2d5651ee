"""A wrong constant in one layer is found, and blamed on that layer."""

import json
from dataclasses import replace

import numpy as np
import pytest

import utcodegen
from tests.cases.net import Net
from tests.cases.simple import dequantize
from utcodegen.driver import compiler
from utcodegen.lowering.filters import Filters

LAYERS = {0: "#0 CONV_2D", 1: "#1 DEPTHWISE_CONV_2D", 3: "#3 FULLY_CONNECTED"}


def wrong_weight(filters):
    weights = filters.weights.copy()
    weights[1, 4] += 100 if weights[1, 4] < 0 else -100
    return replace(filters, weights=weights)


def wrong_multiplier(filters):
    multiplier = filters.requant.multiplier.copy()
    multiplier[1] ^= 1 << 28
    return replace(filters, requant=replace(filters.requant, multiplier=multiplier))


def wrong_offset(filters):
    return replace(filters, input_zero_point=int(np.clip(filters.input_zero_point ^ 8, -128, 127)))


@pytest.fixture
def corrupt(monkeypatch):
    def install(index, damage):
        healthy = Filters.of

        def damaged(op, node):
            return damage(healthy(op, node)) if node.origin.index == index else healthy(op, node)

        monkeypatch.setattr(Filters, "of", damaged)

    return install


@pytest.mark.parametrize("damage", [wrong_weight, wrong_multiplier, wrong_offset])
@pytest.mark.parametrize(("index", "on"), [(0, "host"), (1, "emulator"), (3, "host")])
def test_verify_names_the_corrupted_layer(index, on, damage, corrupt, classifier, cli):
    corrupt(index, damage)
    status, output, errors = cli("verify", classifier, "--on", on, "--json")
    assert status == 1
    assert json.loads(output)["mismatch"]["index"] == index
    assert f"error: {LAYERS[index]} " in errors


def test_verify_names_the_layer_with_a_wrong_arena_offset(classifier, cli, monkeypatch):
    healthy = compiler.emit_project

    def misplaced(plan, *rest):
        call = plan.program.calls[1]
        offsets = {
            **plan.offsets,
            call.output.buffer: plan.offsets[call.reads[0].view.buffer] + 128,
        }
        return healthy(replace(plan, offsets=offsets), *rest)

    monkeypatch.setattr(compiler, "emit_project", misplaced)
    status, _, errors = cli("verify", classifier)
    assert (status, LAYERS[1] in errors) == (1, True)


def test_a_build_that_differs_leaves_the_earlier_output(corrupt, classifier, cli, tmp_path):
    command = "build", classifier, "--board", "cortex-m4", "--out", tmp_path / "out"

    def contents():
        return {
            path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")
        }

    assert cli(*command)[0] == 0
    before = contents()
    corrupt(1, wrong_weight)
    status, _, errors = cli(*command)
    assert (status, LAYERS[1] in errors) == (1, True)
    assert contents() == before
    assert cli(*command, "--no-verify")[0] == 0
    assert contents() != before


@pytest.mark.parametrize("kind", ["FLOAT32", "INT8"])
def test_noise_suits_real_values_that_become_indices(kind, tmp_path):
    net = Net()
    x = net.input((1, 9), 0.25, -3) if kind == "INT8" else net.input((1, 9), kind=kind)
    x = dequantize(net, x) if kind == "INT8" else x
    words = net.operator("CAST", [x], net.tensor((1, 9), kind="INT32"))
    table = net.constant(np.arange(18, dtype=np.float32).reshape(6, 3))
    net.operator("GATHER", [table, words], net.tensor((1, 9, 3), kind="FLOAT32"), "GatherOptions")
    assert utcodegen.verify(net.save(tmp_path / "text.tflite")).passed
