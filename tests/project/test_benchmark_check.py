"""The check in benchmarks/run.py fails when any of its figures grows. Nothing is measured here."""

import sys
from dataclasses import replace

import pytest

from benchmarks import run

RATIOS = dict.fromkeys(run.TITLES, 0.5)
FIGURES = {"Instructions": 900_000, "Cost": 1_000_000, "RAM": 10_000, "Flash": 50_000}


def row(build, model, figures=FIGURES):
    ours = {name: figures[title] for name, title in run.TITLES.items()}
    return run.Row(build, model, figures["Instructions"], ours, RATIOS)


def every_row():
    return [row(build, model) for build in run.BUILDS for model in run.MODELS]


@pytest.mark.parametrize("title", FIGURES)
@pytest.mark.parametrize(("percent", "status"), [(50, 0), (101, 0), (103, 1)])
def test_each_figure_is_guarded(title, percent, status, tmp_path, monkeypatch, capsys):
    page, now = tmp_path / "benchmarks.md", FIGURES[title] * percent // 100
    page.write_text(f"{run.MARK}\n{run.table(every_row())}\n{run.MARK}")

    def measure(build, model):
        changes = {title: now} if (build, model) == ("cortex-m3", "kws") else {}
        return row(build, model, FIGURES | changes)

    monkeypatch.setattr(run, "measure", measure)
    monkeypatch.setattr(run, "PAGE", page)
    monkeypatch.setattr(run, "YARDSTICK", page)  # it only has to exist
    monkeypatch.setattr(sys, "argv", ["run.py", "--check"])
    assert run.main() == status
    complaints = [line for line in capsys.readouterr().out.splitlines() if "up from" in line]
    assert complaints == status * [f"kws on cortex-m3: {title} {now:,}, up from {FIGURES[title]:,}"]


def test_the_table_in_the_docs_guards_every_figure_of_every_build():
    recorded = run.PAGE.read_text(encoding="utf-8").split(run.MARK)[1]
    huge = dict.fromkeys(FIGURES, 10**12)
    rows = [row(known.build, known.model, huge) for known in every_row()]
    assert len(run.regressions(rows, recorded)) == len(rows) * len(FIGURES)


def test_a_model_that_the_table_lacks_does_not_pass_unchecked():
    rows = every_row()
    (complaint,) = run.regressions([replace(rows[0], model="new")], run.table(rows))
    assert "not in the table" in complaint
