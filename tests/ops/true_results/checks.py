"""Holds the reference against real arithmetic, and the compiled code against the reference."""

import numpy as np

import utcodegen
from tests import needs, running
from tests.running import execute, reference_outputs
from utcodegen.runners import HostRunner


def real(net, tensor, codes=None):
    """The numbers that `codes` mean in that tensor. A constant has its own."""
    record = net.tensors[tensor]
    if codes is None:
        codes = np.frombuffer(record.data, record.type.lower()).reshape(record.shape)
    scale, zero_point = net.coding(tensor)
    return scale * (np.asarray(codes, np.float64) - zero_point)


def assert_codes_mean(net, tensor, codes, numbers, steps=0.8):
    """Rounding twice may miss by three quarters of a step."""
    scale, zero_point = net.coding(tensor)
    limits = np.iinfo(codes.dtype)
    exact = np.clip(np.asarray(numbers) / scale + zero_point, limits.min, limits.max)
    np.testing.assert_allclose(codes, exact.reshape(codes.shape), rtol=0, atol=steps)


def reference(path, inputs):
    """The outputs for one sample."""
    return [y[0] for y in utcodegen.run(path, [x[None] for x in inputs], on="reference")]


def assert_compiles_to_the_reference(path, samples, core, **options):
    """With no `core`, on the host under sanitizers."""
    build = running.compiled(path, board=core or "cortex-m4", **options)
    with build.workspace() as workspace:
        runner = running.emulated(build, workspace) if core else _sanitized(workspace)
        results = execute(build, runner, samples, trace=False)
    for result, expected in zip(results, reference_outputs(build.graph, samples), strict=True):
        for got, want in zip(result.outputs, expected, strict=True):
            running.assert_alike(got, want)


def _sanitized(workspace):
    flags = *running.STRICT[1:], *running.SANITIZE
    return HostRunner(workspace, needs.host_compiler("gcc").with_flags(*flags))
