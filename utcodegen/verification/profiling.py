"""Measures what each layer of compiled code costs."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from utcodegen.driver.compiler import Compiled
from utcodegen.ir import Array
from utcodegen.program import Call
from utcodegen.report.data import LayerCost, Profile
from utcodegen.report.describe import compiled_layers
from utcodegen.runners import EmulatorRunner
from utcodegen.runners.count import Count
from utcodegen.runners.device import DeviceRunner
from utcodegen.verification.execution import harness_input

_Lap = TypeVar("_Lap", Count, int)


def measure(compiled: Compiled, runner: EmulatorRunner, sample: tuple[Array, ...]) -> Profile:
    inputs, entry = harness_input(compiled, [sample]), compiled.project.entry_symbol
    counts = _by_call(compiled, runner.count(inputs, entry, len(compiled.plan.steps)))
    cycles = [count.modelled_cycles for count in counts if count.modelled_cycles is not None]
    instructions = [count.instructions for count in counts]
    layers = zip(_layer_costs(compiled, cycles or instructions), counts, strict=True)
    return Profile(
        board=compiled.board.id,
        tools=f"{runner.compiler.name}, {runner.emulator}",
        layers=tuple(
            replace(layer, instructions=count.instructions, modelled_cycles=count.modelled_cycles)
            for layer, count in layers
        ),
        instructions=sum(instructions),
        modelled_cycles=sum(cycles) if cycles else None,
        arena_bytes=compiled.plan.arena_bytes,
    )


def time_layers(compiled: Compiled, runner: DeviceRunner, sample: tuple[Array, ...]) -> Profile:
    laps = runner.cycles(harness_input(compiled, [sample]), len(compiled.plan.steps))
    cycles, greeting = _by_call(compiled, laps), runner.greeting
    layers = zip(_layer_costs(compiled, cycles), cycles, strict=True)
    return Profile(
        board=compiled.board.id,
        tools=f"{runner.link.port}, counting at {greeting.tick_hertz / 10**6:g} MHz",
        layers=tuple(replace(layer, cycles=count) for layer, count in layers),
        instructions=None,
        modelled_cycles=None,
        arena_bytes=compiled.plan.arena_bytes,
        cycles=sum(cycles),
        core_hertz=greeting.core_hertz,
    )


def _by_call(compiled: Compiled, laps: Sequence[_Lap]) -> list[_Lap]:
    """Sums the costs of each call's steps, since a fused layer runs in many steps."""
    by_call: dict[Call, list[_Lap]] = {call: [] for call in compiled.plan.program.calls}
    for step, lap in zip(compiled.plan.steps, laps, strict=True):
        by_call[step.call].append(lap)
    return [reduce(operator.add, own) for own in by_call.values()]


def _layer_costs(compiled: Compiled, costs: Sequence[int]) -> list[LayerCost]:
    total = sum(costs) or 1
    return [
        LayerCost(layer, None, None, cost / layer.macs if layer.macs else None, cost / total)
        for layer, cost in zip(compiled_layers(compiled.graph, compiled.plan), costs, strict=True)
    ]
