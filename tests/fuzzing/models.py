"""Fuzz targets: models as .tflite files, C arrays and ONNX."""

from functools import partial

import utcodegen
from tests import cases, running
from tests.cases import simple
from tests.cases.net import Net
from tests.frontends.onnx import networks, node_cases
from tests.frontends.onnx.builder import Builder, quantized
from tests.fuzzing.onnx_mutation import mutate_onnx
from tests.fuzzing.target import Target, scratch
from tests.samples.user_files import C_FORMS

_LARGEST_SEED = 2**15


def _load(name, content):
    return utcodegen.load(scratch(name, content))


def _tflite_seeds():
    for name in cases.SWEEPS:
        path = cases.sweep(name, 0).save(scratch("seed.tflite"))
        if path.stat().st_size <= _LARGEST_SEED:
            yield path.read_bytes()


def _c_seeds():
    net = Net()
    simple.softmax(net, net.input((1, 4)))
    model = net.save(scratch("seed.tflite")).read_bytes()
    for form in C_FORMS.values():
        yield from (form(model).encode(encoding) for encoding in ("utf-8", "utf-16"))


def _onnx_seeds():
    for network in *networks.NETWORKS, *networks.SWEEPS:
        net = Builder()
        network(net)
        path = net.save(scratch("seed.onnx"))
        yield path.read_bytes()
        for form in "QDQ", "QOperator":
            yield quantized(path, net.samples(2), form, "QUInt8").read_bytes()
    net = Builder()
    networks.signal(net)
    scratch("weights").unlink(missing_ok=True)
    outside = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    yield net.save(scratch("seed.onnx"), **outside).read_bytes()
    for case in node_cases.supported_cases():
        node_cases.saved(case, path)
        if path.stat().st_size <= _LARGEST_SEED:
            yield path.read_bytes()


def _build_onnx(content):
    utcodegen.compile(scratch("m.onnx", content), scratch("out"), sources_only=True)


def _run_onnx(content):
    """Under the sanitizers, against the reference."""
    build = running.compiled(scratch("m.onnx", content))
    try:
        assert running.check_on_host(build).passed
    except utcodegen.ToolError as error:
        raise AssertionError("it does not compile, or a sanitizer stopped it") from error


TARGETS = {
    "tflite": Target(partial(_load, "m.tflite"), _tflite_seeds),
    "c-array": Target(partial(_load, "m.cc"), _c_seeds),
    "onnx": Target(partial(_load, "m.onnx"), _onnx_seeds, mutate_onnx),
    "onnx-build": Target(_build_onnx, _onnx_seeds, mutate_onnx),
    "onnx-run": Target(_run_onnx, _onnx_seeds, mutate_onnx, uses_asan=True),
}
