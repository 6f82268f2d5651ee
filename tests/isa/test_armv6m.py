"""The limits of the ARMv6-M microkernels, which the general sweeps seldom reach."""

import numpy as np
import pytest

from tests import running
from tests.cases.net import SAME, VALID, Net
from tests.cases.weighted import conv, dense, depthwise
from utcodegen.fixed import Requant
from utcodegen.isa.armv6m.scaling import find_scaling
from utcodegen.lowering.filters import Filters


@pytest.mark.parametrize("seed", range(40))
def test_a_line_beyond_doubt_gives_the_right_code_for_every_sum(seed):
    net = Net(seed)
    ratio = 2.0 ** net.pick(net.between(-12, 2), net.random.uniform(-12, 2))
    bounds = net.pick((-128, 127), (net.between(-128, 0), net.between(0, 127)))
    requant = Requant.from_ratio(ratio, net.any_zero_point(), bounds)
    weights = net.random.integers(-128, 128, (1, 40))
    filters = Filters(weights, np.array([net.between(-9999, 9999)]), 0, requant)
    scaling = find_scaling(filters)
    _, span, slope, intercept, _, base = scaling.words[0]

    sums = np.arange(filters.range[0][0], filters.range[1][0] + 1)
    codes, distance = requant.apply(sums[:, None]).ravel(), sums - base
    assert (codes[distance < 0] == requant.low).all()
    assert (codes[distance >= span] == requant.high).all()
    line = distance * slope + intercept
    sure = (distance >= 0) & (distance < span) & (line % 2**24 >> scaling.doubt_bits > 0)
    np.testing.assert_array_equal((line >> 24).astype(np.int8)[sure], codes[sure])


def edges(net):
    for depth in 32, 33, 64, 300:  # sums at the limit of 21 bits, and past it
        conv(net, net.input((1, 1, net.pick(17, 18, 21), depth)), 3, (1, 1), style="one-sided")
    for depth in 516, 517:  # likewise for 24 bits
        dense(net, net.input((1, depth)), 9, style="one-sided")
    for channels in 40, 257:  # offsets that no instruction can hold
        conv(net, net.input((1, 2, 6, 8)), channels, (1, 1))
        depthwise(net, net.input((1, 2, 20, channels)), (2, 5), (1, 3), (1, 2), SAME)
    conv(net, net.input((1, 3, 4, 41)), 9)
    conv(net, net.input((1, 3, 4, 10)), 10, groups=2)
    depthwise(net, net.input((1, 40, 1, 7)), (35, 1), padding=VALID)
    return net


@pytest.mark.parametrize(
    ("objective", "compiler", "level"),
    [("speed", "gcc", "-O0"), ("speed", "clang", "-Os"), ("ram", "gcc", "-Os")],
)
def test_edges(objective, compiler, level, tmp_path):
    path = edges(Net(0)).save(tmp_path / "edges.tflite")
    build = running.compiled(path, board="cortex-m0", optimize=objective)
    assert all(call.method.backend == "ARMv6-M" for call in build.plan.program.calls)
    assert running.check_on_arm(build, compiler=compiler, flags=(level,)).mismatch is None
    if objective == "ram":
        assert running.check_on_host(build).mismatch is None
