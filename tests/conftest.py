import pytest

from tests.cases import graphs
from tests.cases.net import Net
from utcodegen.cli import main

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
