"""A model past a limit is refused by name. benchmarks/refusals.py measures how quickly."""

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.cases import oversized
from tests.cases.control import CODING, add, apply, function, loop, mix
from tests.cases.net import Net
from tests.needs import ROOT
from utcodegen import limits
from utcodegen.driver import fitting
from utcodegen.ir import Slide, Window
from utcodegen.samples import made_up_samples
from utcodegen.verification.golden import choose_golden

LIMITS = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]


@pytest.fixture
def lowered(monkeypatch):
    """The limits that take seconds to reach."""
    for limit, most in (limits.STEPS, 4000), (limits.OPERATORS, 1500):
        monkeypatch.setitem(vars(limit), "most", most)


@pytest.mark.usefixtures("lowered")
@pytest.mark.parametrize("case", oversized.PAST_A_LIMIT)
def test_a_refusal_names_the_limit_and_the_next_step(case, cli, tmp_path):
    (content, limit), path = oversized.PAST_A_LIMIT[case], tmp_path / "m.tflite"
    path.write_bytes(content())
    status, _, errors = cli("inspect", path)
    path.unlink()
    assert status == 2
    assert f"limit of {limit.most:,} {limit.what}; {limit.advice}" in " ".join(errors.split())


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    numbers = [limit.most for limit in LIMITS] + [limits.TENSOR_ELEMENTS, limits.ITERATIONS]
    assert [number for number in numbers if f" {number:,} " not in page] == []


def test_a_tensor_may_be_exactly_as_large_as_the_limit(tmp_path):
    net = Net()
    apply(net, "ABS", net.input((oversized.SIDE, oversized.SIDE)))
    utcodegen.load(net.save(tmp_path / "m.tflite"))
    (tmp_path / "m.tflite").write_bytes(oversized.large_tensor())
    with pytest.raises(utcodegen.ModelError, match="4096x4097; the limit is 16,777,216 elements"):
        utcodegen.load(tmp_path / "m.tflite")


def test_widening_and_turning_weights_is_no_folding(tmp_path, monkeypatch):
    monkeypatch.setitem(vars(limits.FOLDING), "most", 100)
    net = Net()
    x, halves = net.input((1, 16), kind="FLOAT32"), net.constant(np.ones((16, 16), np.float16))
    weights = net.operator("DEQUANTIZE", [halves], net.like(x, (16, 16)))
    net.operator("BATCH_MATMUL", [x, weights], net.like(x), "BatchMatMulOptions")
    assert utcodegen.inspect(net.save(tmp_path / "m.tflite")).macs == 256


def test_a_composite_may_have_long_attributes(tmp_path):
    net = Net()
    x = net.input((4,), *CODING)
    net.operator(
        "STABLEHLO_COMPOSITE", [x], net.like(x), "StableHLOCompositeOptions",
        DecompositionSubgraphIndex=function(net, [x], lambda inner, y: [add(inner, y, y)]),
        CompositeAttributes=bytes(200_000),
    )  # fmt: skip
    assert not utcodegen.inspect(net.save(tmp_path / "m.tflite")).unsupported


def test_a_long_list_of_problems_and_a_long_name_are_cut(tmp_path):
    net = Net()
    x = net.input((1,))
    net.change(x, name="n" * 10**5)
    for _ in range(200):
        x = apply(net, "REAL", x)
    path = net.save(tmp_path / "m.tflite")
    with pytest.raises(utcodegen.ModelError, match="and 150 more") as refusal:
        utcodegen.load(path)
    assert len(str(refusal.value).splitlines()) == 53
    found = utcodegen.inspect(path)
    assert (len(found.unsupported), len(found.inputs[0].name)) == (200, 1024)


@pytest.mark.usefixtures("lowered")
def test_the_reference_gives_up_on_long_loops_before_compiled_code_runs(tmp_path):
    (path := tmp_path / "m.tflite").write_bytes(oversized.long_loops())
    with pytest.raises(utcodegen.ModelError, match=limits.STEPS.what):
        utcodegen.run(path, [np.zeros((1, 1), np.float32)], on="reference")
    with pytest.raises(utcodegen.InputError, match=limits.STEPS.what):
        utcodegen.verify(path)


@pytest.mark.usefixtures("lowered")
def test_noise_shrinks_until_a_loop_is_short_enough(tmp_path):
    net = Net()
    count, x = net.input((1,), kind="INT32"), net.input((4,), *CODING)
    outputs = loop(net, count, [x], lambda n, y: [add(n, y, y)])
    graph = utcodegen.load(net.save(tmp_path / "m.tflite", outputs))._graph
    assert all(0 < count < 100 for count, _ in made_up_samples(graph))
    assert not choose_golden(graph).is_refused


def test_taps_see_what_a_padded_image_holds():
    random = np.random.default_rng(0)
    for _ in range(300):
        size, stride, dilation, length = map(int, random.integers(1, 6, 4))
        slide = Slide(size, stride, dilation, *map(int, random.integers(0, 12, 2)))
        if (count := slide.positions(length)) > 0:
            row = np.arange(length)
            padded = np.pad(row, (slide.before, slide.after), constant_values=-1)
            taps = Window(horizontal=slide).taps(row.reshape(1, 1, -1, 1), fill=-1)
            expected = [padded[k * dilation :: stride][:count].tolist() for k in range(size)]
            assert [seen.ravel().tolist() for _, _, seen in taps] == expected


@pytest.mark.parametrize(
    ("shape", "message"),
    [((1, 2**20), "of flash for its constants"), ((2**24, 1), "of RAM for its inputs")],
)
def test_a_model_far_too_large_for_the_board_is_not_lowered(shape, message, tmp_path, monkeypatch):
    monkeypatch.delattr(fitting, "lower")
    net = Net()
    net.operator(
        "FULLY_CONNECTED", [net.input(shape), oversized.ones(net, 1, shape[1])], net.like(0)
    )
    with pytest.raises(utcodegen.DoesNotFitError, match=message):
        running.compiled(net.save(tmp_path / "m.tflite"), board="bbcmicrobit")


def test_weights_that_layers_share_take_flash_once(tmp_path):
    net = Net()
    x = mix(net, net.input((1, 128), *CODING))
    for _ in range(20):
        x = net.operator("FULLY_CONNECTED", [x, net.operators[0].inputs[1]], net.like(x))
    build = running.compiled(net.save(tmp_path / "m.tflite"), board="bbcmicrobit")
    assert sum(call.table_bytes for call in build.plan.program.calls) > build.board.flash.size
    assert 128 * 128 < fitting.constant_bytes(build.plan) < 2 * 128 * 128
