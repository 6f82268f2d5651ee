"""What a target's FPU and flash do to the price of some work."""

from dataclasses import fields, replace

import pytest

from tests import running
from tests.cases.weighted import small_mobilenet
from utcodegen.cost import Work, price
from utcodegen.driver.fitting import Fitting
from utcodegen.targets import Memory, find_board

SLOW_FLASH = Memory(wait_states=5, read_bytes=8, data_cache_bytes=256)


def target_of(core, **changes):
    return replace(find_board(core).core.target, **changes)


@pytest.mark.parametrize("kind", [field.name for field in fields(Work)])
def test_every_kind_of_work_has_a_price(kind):
    assert price(Work(**{kind: 1}), target_of("cortex-m0plus", flash=SLOW_FLASH)) > 0


def test_a_core_without_a_cycle_model_counts_instructions():
    work = Work(**{field.name: n for n, field in enumerate(fields(Work), 1)})
    assert price(work, target_of("cortex-m55")) == work.instructions


def test_floats_cost_far_more_without_the_fpu():
    core = find_board("cortex-m4").core
    assert price(Work(floats=1), core.target) == 1
    assert price(Work(floats=1), core.without_fpu().target) > 20


@pytest.mark.parametrize(("table_bytes", "waits"), [(None, 500), (264, 500), (256, 160)])
def test_flash_waits_for_each_read_unless_the_tables_stay_in_its_cache(table_bytes, waits):
    target = target_of("cortex-m4", flash=SLOW_FLASH)
    assert price(Work(from_flash=800), target, table_bytes) == waits


@pytest.mark.parametrize("core", running.CORES)
def test_wait_states_reach_the_estimate_of_every_weighted_layer(core, tmp_path, monkeypatch):
    target = target_of(core, flash=Memory(wait_states=5))
    monkeypatch.setattr(Fitting, "target", target)
    build = running.compiled(small_mobilenet().save(tmp_path / "m.tflite"), board=core)
    for call in build.plan.program.calls:
        one_pass = price(Work(from_flash=call.table_bytes), target)
        assert call.cycles - price(call.work, target_of(core)) > 0.9 * one_pass
