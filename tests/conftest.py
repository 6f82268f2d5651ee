import pytest

from tests.cases import graphs
from tests.cases.net import Net
from utcodegen.cli import main
from utcodegen.planning import fusion
from utcodegen.planning.packing import Packing
from utcodegen.planning.stages import fuse, single

pytest_plugins = ["tests.ledger"]


@pytest.fixture
def classifier(tmp_path):
    net = Net()
    graphs.classifier(net)
    return net.save(tmp_path / "net.tflite")


@pytest.fixture
def cli(capsys):
    """Runs the command line, and gives its status, output and errors."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def fuse_everything(monkeypatch):
    """Takes the longest runs whether or not they pay, so that every kernel meets rings."""

    def plan(planner, banks):
        program = planner._program
        stages, last, uses = [], len(program.calls) - 1, program.last_uses()
        while last >= 0:
            runs = [(last, None), *fusion._runs_ending_at(last, program.calls, uses)]
            first, run = runs[-1]
            stages.insert(0, fuse(run) if run else single(program.calls[last]))
            last = first - 1
        return Packing(program, tuple(stages)).into(banks)

    monkeypatch.setattr(fusion.Planner, "smallest", plan)
