"""No data at run time makes the code leave its buffers, or do what C++ leaves undefined."""

import numpy as np
import pytest

import utcodegen
from tests import needs, running
from tests.applications import run_application
from tests.cases import sweep
from tests.cases.elementwise import apply
from tests.cases.movement import another, layer
from tests.cases.net import Net
from tests.fuzzing.originals import excerpt
from tests.running import reference_outputs
from utcodegen.export.tflite.encode import encode
from utcodegen.runners import HostRunner
from utcodegen.runners.files import INPUTS
from utcodegen.verification.execution import compare, harness_input


def indexed(net):
    """Each layer has an input of its own for its indices, or for its divisors."""
    x = net.input((5, 3))
    for kind in "INT16", "INT32", "INT64":
        layer(net, "GATHER", [x, net.input((2,), (), 0, kind)], (2, 3))
    layer(net, "GATHER_ND", [x, net.input((2, 2), kind="INT32")], (2,))
    layer(net, "EMBEDDING_LOOKUP", [net.input((2,), kind="INT32"), x], (2, 3), like=x)
    layer(net, "SLICE", [x, net.input((2,), kind="INT64"), [2, 2]], (2, 2))
    inputs = [x, net.input((1,), kind="INT32"), [0], [1]]
    layer(net, "STRIDED_SLICE", inputs, (3,), ShrinkAxisMask=1)
    inputs = [x, another(net, x, (2, 2)), net.input((2,), kind="INT64")]
    layer(net, "DYNAMIC_UPDATE_SLICE", inputs, (5, 3))
    on, off = (net.constant(np.array(n, np.int32)) for n in (1, 0))
    inputs = [net.input((2,), kind="INT64"), net.integers(4), on, off]
    layer(net, "ONE_HOT", inputs, (2, 4), like=on, Axis=-1)
    for name, kind in ("DIV", "i4"), ("POW", "i4"), ("FLOOR_DIV", "i2"), ("FLOOR_MOD", "i8"):
        lowest = net.constant(np.array([7, np.iinfo(kind).min], kind))
        apply(net, name, lowest, net.input((2,), (), 0, net.tensors[lowest].type))


def test_indices_and_divisors_give_the_references_result_or_an_error(tmp_path):
    net = Net()
    indexed(net)
    build = running.compiled(net.save(tmp_path / "m.tflite"))
    noise = running.samples_for(build.graph)[0]
    valid, good, bad = [x if x.dtype == np.int8 else np.ones_like(x) for x in noise], [], []
    for position, x in enumerate(valid):
        limits = np.iinfo(x.dtype)
        for edge in (limits.min, -1, 0, 5, limits.max) * (x.dtype != np.int8):
            sample = [array.copy() for array in valid]
            sample[position].flat[-1] = edge
            try:
                reference_outputs(build.graph, [sample])
                good.append(sample)
            except utcodegen.InputError:
                bad.append(sample)
    assert len(bad) == 8 * 4 + 5  # all but 0 as an index, 0 as a divisor, a negative exponent
    with build.workspace() as workspace:
        runner = HostRunner(workspace, needs.host_compiler("gcc").with_flags(*running.SANITIZE))
        assert compare(build, runner, good).mismatch is None
        for sample in bad:
            (tmp_path / INPUTS).write_bytes(harness_input(build, [sample]))
            with pytest.raises(utcodegen.ToolError, match="status 1:\nRun"):  # and no other output
                runner.run(tmp_path, True, lambda _: None)


def first_of_each(name, *kinds):
    model = sweep(name, 0).record()
    return encode(excerpt(model, [next(o for o in model.operators if o.kind == k) for k in kinds]))


def test_any_bytes_are_safe_as_the_state(tmp_path):
    path = tmp_path / "streams.tflite"
    path.write_bytes(first_of_each("audio_streams", "SignalDelay", "SignalFramer", "SignalStacker"))
    utcodegen.compile(path, tmp_path / "out", sources_only=True)
    library = tmp_path / "out" / "lib" / "streams"
    assert run_application("bad_state.cpp", [library], tmp_path) == ["0"] * 4


def test_a_floor_beyond_the_odd_floats_is_no_mismatch(tmp_path):
    net = Net()
    apply(net, "FLOOR_DIV", *(net.input((99,), kind="FLOAT32") for _ in "ab"))
    a, b = np.float32(net.random.uniform(1, 2, (2, 1, 99)))
    assert utcodegen.verify(net.save(tmp_path / "m.tflite"), [a * 2**25, b]).passed
