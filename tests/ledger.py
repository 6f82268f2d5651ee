"""Lets CI run the suite twice, without the Arm tools and then with them, in little more than once.

If UTCODEGEN_TEST_LEDGER names a file, each test that passes and finds every program that it looks
for is added to it. Tests that are already in that file are left out.
"""

import os
import shutil
from pathlib import Path

import pytest

LEDGER = os.environ.get("UTCODEGEN_TEST_LEDGER")
_LACKED_A_PROGRAM = pytest.StashKey[bool]()


def pytest_collection_modifyitems(config, items):
    if LEDGER:
        done = set(Path(LEDGER).read_text().splitlines())
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in done])
        items[:] = [item for item in items if item.nodeid not in done]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """utcodegen falls back to its bundled tools, so a test can pass and still have more to show."""
    which = shutil.which

    def watched(*arguments, **options):
        path = which(*arguments, **options)
        if not path:
            item.stash[_LACKED_A_PROGRAM] = True
        return path

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shutil, "which", watched)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if LEDGER and report.when == "call" and report.passed and _LACKED_A_PROGRAM not in item.stash:
        with Path(LEDGER).open("a") as ledger:
            print(item.nodeid, file=ledger)
    return report
