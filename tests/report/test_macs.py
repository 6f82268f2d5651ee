"""The MACs that are reported are the file's own."""

import pytest

import utcodegen
from tests.cases.control import CODING, branch, count_from, loop, mix
from tests.cases.net import Net

MIX = 8 * 8  # the MACs of one `mix`


def mixing(net, x):
    return [mix(net, x)]


def counted(net, x):
    loop(net, net.integers([7]), [x], mixing)


def nested(net, x):
    loop(net, net.integers([3]), [x], lambda n, y: loop(n, n.integers([5]), [mix(n, y)], mixing))


def never(net, x):
    loop(net, net.integers([0]), [x], mixing)


def by_the_data(net, x):
    loop(net, count_from(net, net.input((1,), kind="BOOL")), [x], mixing)


def with_a_branch(net, x):
    def step(inner, y, flag):
        ways = mixing, lambda n, z: [mix(n, mix(n, z))]
        return [*branch(inner, flag, [y], *ways, [y]), flag]

    loop(net, net.integers([4]), [x, net.input((1,), kind="BOOL")], step)


@pytest.mark.parametrize(
    ("build", "mixes"),
    [(counted, 7), (nested, 3 * 6), (never, 0), (by_the_data, 1), (with_a_branch, 4 * 2)],
)
def test_a_loop_counts_every_turn_that_is_known(build, mixes, tmp_path):
    net = Net()
    build(net, net.input((1, 8), *CODING))
    path = net.save(tmp_path / "m.tflite")
    report = utcodegen.compile(path, tmp_path / "out", sources_only=True)
    by_layer = sum(layer.macs for layer in report.layers)
    assert utcodegen.inspect(path).macs == report.macs == by_layer == mixes * MIX


def test_the_turns_of_an_unrolled_loop_each_have_their_own(tmp_path):
    def step(inner, x, history):
        shape = (inner.shape(history)[0] + 1, 8)
        y = mix(inner, x)
        return [
            y,
            inner.operator(
                "CONCATENATION", [history, y], inner.like(y, shape), "ConcatenationOptions"
            ),
        ]

    net = Net()
    x = net.input((1, 8), *CODING)
    loop(net, net.integers([3]), [x, net.input((1, 8), *CODING)], step)
    report = utcodegen.compile(net.save(tmp_path / "m.tflite"), tmp_path / "out", sources_only=True)
    assert [layer.macs for layer in report.layers if layer.macs] == [MIX] * 3
