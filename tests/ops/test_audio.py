"""The Signal operators on what the sweeps' noise does not reach."""

from dataclasses import replace

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.cases import audio, sweep
from tests.cases.net import Net
from tests.cases.wrapping import trusted_outputs
from tests.running import execute, reference_outputs, seed_of


def any_magnitude(kind, random):
    """Noise of one loudness for samples, and of every loudness for energies."""
    if kind.dtype.kind == "f":
        return random.normal(size=kind.shape).astype(kind.dtype)
    limits = np.iinfo(kind.dtype)
    loud = random.integers(limits.min, limits.max, kind.shape, kind.dtype, endpoint=True)
    if not limits.min:
        return loud >> random.integers(limits.bits, size=kind.shape, dtype=kind.dtype)
    quiet = loud >> int(random.integers(limits.bits))
    clipped = np.where(loud < 0, limits.min, limits.max).astype(kind.dtype)
    return np.where(random.random(kind.shape) < random.choice([0, 0, 0.05, 1]), clipped, quiet)


def run_everywhere(path, samples=None, board="cortex-m4"):
    """For each sample: the outputs of TFLite Micro, of the reference and of the Arm binary.

    TFLite Micro's are by position, and lack those in which its integers wrap.
    """
    build, random = running.compiled(path, board=board), np.random.default_rng(seed_of("samples"))
    graph = build.graph
    samples = samples or [[any_magnitude(x.type, random) for x in graph.inputs] for _ in range(30)]
    with build.workspace() as workspace:
        results = execute(build, running.emulated(build, workspace), samples, trace=False)
    micro = running.tflite_micro(path, samples, len(graph.outputs))
    pairs = zip(micro, trusted_outputs(graph, samples), strict=True)
    theirs = [{index: outputs[index] for index in trusted} for outputs, trusted in pairs]
    assert any(theirs)
    return zip(theirs, reference_outputs(graph, samples), (r.outputs for r in results), strict=True)


def assert_all_agree(*arguments):
    for theirs, reference, compiled in run_everywhere(*arguments):
        for index, (want, got) in enumerate(zip(reference, compiled, strict=True)):
            running.assert_alike(got, want, f"output {index}")
            running.assert_alike(want, theirs.get(index, want), f"output {index}")


@pytest.mark.parametrize("board", ["cortex-m3", "cortex-m4"])
@pytest.mark.parametrize("name", audio.SWEEPS)
def test_every_magnitude(name, board, tmp_path):
    assert_all_agree(sweep(name, seed_of(board)).save(tmp_path / "m.tflite"), None, board)


def test_every_radix_in_the_first_stage_and_in_a_later_one(tmp_path):
    net = Net()
    for length in (16, 36, 64, 100):
        audio.fft(net, "INT16", length, length - 3)
    audio.fft(net, "INT32", 240, 240)
    assert_all_agree(net.save(tmp_path / "m.tflite"))


def test_square_roots_on_each_side_of_every_rounding(tmp_path):
    roots = [2**bits + offset for bits in range(1, 33) for offset in (-2, -1, 0, 1)]
    roots += np.random.default_rng(0).integers(2**32, size=500).tolist()
    squares = [r * r + extra for r in roots for extra in (-1, 0, r, r + 1, 2 * r)]
    squares = np.array([square for square in squares if 0 <= square < 2**64], np.uint64)
    net = Net()
    inputs = audio.plain(net, squares.shape, "UINT64"), net.integers(0)
    audio.signal(net, "FilterBankSquareRoot", inputs, (squares.shape, "UINT32"))
    assert_all_agree(net.save(tmp_path / "m.tflite"), [[squares]])


def test_frames_that_are_not_valid_yet(tmp_path):
    net = Net(seed_of("frames"))
    pairs = [audio.framer(net, *sizes, prefill=False) for sizes in ((3, 5), (12, 4), (23, 3))]
    pairs += [audio.stacker(net, *counts) for counts in ((0, 2, 1), (2, 1, 4), (3, 0, 2))]
    path = net.save(tmp_path / "m.tflite", [tensor for pair in pairs for tensor in pair])
    seen = set()
    for theirs, reference, compiled in run_everywhere(path):
        np.testing.assert_equal(compiled, reference)
        for index in range(0, len(theirs), 2):
            valid = theirs[index + 1].item()
            assert reference[index + 1] == valid
            seen.add(valid)
            if valid:
                running.assert_alike(reference[index], theirs[index])
            else:
                assert not reference[index].flat[0]
    assert seen == {False, True}


def test_energy_is_zero_outside_its_range(tmp_path):
    net = Net()
    audio.signal(
        net, "Energy", [audio.plain(net, (8,))], ((4,), "UINT32"), start_index=1, end_index=3
    )
    bins = np.array([9, 9, 3, -4, -32768, -32768, 9, 9], np.int16)
    ((_, reference, compiled),) = run_everywhere(net.save(tmp_path / "m.tflite"), [[bins]])
    assert reference[0].tolist() == compiled[0].tolist() == [0, 25, 2**31, 0]


@pytest.mark.parametrize(
    ("operator", "options", "message"),
    [
        ("Window", {"shift": 32}, "shift is 32"),
        ("Window", {"shift": "twelve"}, "not an integer"),
        ("Rfft", {"fft_length": 112}, "no prime factor above 5"),
        ("Rfft", {"fft_length": 16}, "do not fit"),
        ("Energy", {"end_index": 34}, "end_index is 34"),
        ("FilterBank", {"num_channels": 50}, "need 51 bands"),
        ("FilterBankSpectralSubtraction", {"num_channels": 50}, "num_channels is 50"),
        ("Delay", {"delay_length": 2**30}, "delay_length is"),
        ("Framer", {"frame_size": 100, "frame_step": 97}, "not whole steps"),
        ("Framer", {"frame_size": 1}, "cannot exceed"),
        ("Stacker", {"stacker_step": 9}, "stacker_step is 9"),
        ("OverlapAdd", {"frame_step": 99}, "frame_step is 99"),
    ],
)
def test_options_that_would_overrun_a_buffer(operator, options, message, tmp_path):
    net = Net()
    audio.front_end(net)
    audio.stream_sweep(net)
    index, old = next(x for x in enumerate(net.operators) if x[1].kind == f"Signal{operator}")
    net.operators[index] = replace(old, options=old.options | options)
    with pytest.raises(utcodegen.ModelError, match=message):
        utcodegen.load(net.save(tmp_path / "m.tflite"))


@pytest.mark.parametrize(("table", "value"), [(3, -1), (3, 33), (4, 24), (5, -1), (5, 25)])
def test_a_band_outside_its_tables(table, value, tmp_path):
    net = Net()
    audio.filter_bank(net, audio.plain(net, (33,), "UINT32"), 0, 33, lowest_weight=0)
    tensor = net.operators[0].inputs[table]
    net.change(tensor, data=np.int16(value).tobytes() + net.tensors[tensor].data[2:])
    with pytest.raises(utcodegen.ModelError, match=f"of band 0 is {value}"):
        utcodegen.load(net.save(tmp_path / "m.tflite"))


@pytest.mark.parametrize("kind", ["INT16", "FLOAT32"])
def test_frames_that_do_not_overlap_leave_no_state(kind, tmp_path):
    net = Net()
    frames, code = audio.plain(net, (3, 4), kind), audio.TYPE_CODES[kind]
    audio.signal(net, "OverlapAdd", [frames], ((12,), kind), T=code, frame_step=4)
    path = net.save(tmp_path / "m.tflite")
    assert_all_agree(path)
    assert running.check_on_host(running.compiled(path)).passed
