"""Names everything in a plan and spells it in C++, ready for the templates to arrange."""

import re
import textwrap
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from utcodegen.emit.literals import array_body, float_literal, integer_literal, tensor_type
from utcodegen.emit.names import Name
from utcodegen.emit.state import state_runs
from utcodegen.ir import Array
from utcodegen.program import (
    Argument,
    Call,
    CppType,
    Fields,
    Isa,
    Plan,
    Spec,
    Step,
    Table,
    View,
    cpp_type,
)

_SPEC_LINE_WIDTH = 84


@dataclass(frozen=True)
class Routine:
    symbol: str
    signature: str
    macro: str
    constants: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Family:
    """The assembly routines of one instruction set."""

    header: str
    condition: str
    sources: dict[str, None] = field(default_factory=dict)
    routines: list[Routine] = field(default_factory=list)


@dataclass(frozen=True)
class SpecText:
    name: str
    lines: list[str]
    routine: Routine | None


@dataclass(frozen=True)
class ArrayText:
    name: str
    element: str
    size: int
    alignment: int
    body: str


@dataclass(frozen=True)
class ViewText:
    name: str
    type: str
    address: str


@dataclass(frozen=True)
class LayerText:
    name: str
    comment: str
    new_specs: list[SpecText]
    kernel: str
    fields: list[str]
    inputs: list[str]
    outputs: list[str]
    accumulated_rows: int  # 0 unless it closes a fused stage
    can_fail: bool
    parts: "list[PartText]"


@dataclass(frozen=True)
class Schedule:
    """An array of steps, each a layer, its first row and its end row."""

    name: str
    size: int


@dataclass(frozen=True)
class StageText:
    layers: list[LayerText]
    schedule: Schedule | None  # if the layers take turns


@dataclass(frozen=True)
class PartText:
    """A function that a branch or a loop calls."""

    name: str
    views: list[ViewText]
    layers: list[LayerText]


def _compiled_bytes(data: Array) -> bytes:
    """What the compiler makes of the array's literals, which spell every NaN alike."""
    if data.dtype.kind == "f":
        data = np.where(np.isnan(data), np.nan, data).astype(np.float32)
    return data.tobytes()


class Network:
    """Equal Specs and equal arrays are written once, so layers share their code and data."""

    def __init__(self, plan: Plan, name: Name) -> None:
        self._name = name
        self._offsets, self._state_offsets = dict(plan.offsets), plan.program.state_offsets
        self.users_headers: dict[str, str] = {}
        self.layers: list[LayerText] = []
        self._headers = {"ut/operator.hpp"}
        self._specs: dict[Spec, SpecText] = {}
        self._arrays: dict[tuple[str, bytes], ArrayText] = {}
        self._views: dict[View, ViewText] = {}
        self._families: dict[Isa, Family] = {}
        self._uses: Counter[str] = Counter()
        self.arrays_crc = 0  # of the arrays in their order, for the board's self-test

        self._rings = {
            buffer: rows for stage in plan.stages for buffer, rows in stage.rings.items()
        }

        if plan.pauses:  # to resume anywhere, the whole model follows one schedule
            calls = plan.program.calls
            self.stages = [self._stage(calls, plan.steps, True)] if calls else []
            self.pauses = self._table([0, *(3 * step for step in plan.pauses)], "pauses")
        else:
            self.stages = [self._stage(s.calls, s.steps, len(s.calls) > 1) for s in plan.stages]
        self.state = state_runs(plan.program, self._array)
        self._headers.update(["ut/memory.hpp"] * bool(self.state))
        self.can_fail = any(layer.can_fail for layer in self.layers)
        self.headers = sorted(self._headers)
        self.arrays = list(self._arrays.values())
        self.views = list(self._views.values())
        self.families = list(self._families.values())
        self.routines = [routine for family in self.families for routine in family.routines]

    def _count(self, stem: str) -> int:
        self._uses[stem] += 1
        return self._uses[stem] - 1

    def _stage(self, calls: Sequence[Call], steps: Sequence[Step], scheduled: bool) -> StageText:
        layers = [self._layer(call) for call in calls]
        if not scheduled:
            return StageText(layers, None)
        numbers = {call: number for number, call in enumerate(calls)}
        table = [number for step in steps for number in (numbers[step.call], step.begin, step.end)]
        return StageText(layers, self._table(table, f"{layers[0].name}_schedule"))

    def _table(self, numbers: Sequence[int], name: str) -> Schedule:
        data = np.array(numbers, np.uint16 if max(numbers) < 2**16 else np.int32)
        return Schedule(self._array(data, name), data.size)

    def _layer(self, call: Call) -> LayerText:
        parts = [self._part(call, number) for number in range(len(call.plans))]
        if parts:
            inputs, outputs = [part.name for part in parts], [self._view(call.output)]
        else:
            inputs = ["row"] if call.receives else [self._view(read.view) for read in call.reads]
            outputs = [self._view(view) for view in (*call.written, *call.scratch)]
        known = len(self._specs)
        kernel = self._argument(call.kernel)
        layer = LayerText(
            call.name,
            re.sub(r"[^ -~]|[\\?]", "_", call.summary),  # a custom operator's name is the user's
            [*islice(reversed(self._specs.values()), len(self._specs) - known)][::-1],
            kernel,
            self._members(call.params, call.name),
            inputs,
            outputs + ["failed"] * call.can_fail,
            call.height if call.accumulates else 0,
            call.can_fail,
            parts,
        )
        self.layers.append(layer)
        return layer

    def _part(self, call: Call, number: int) -> PartText:
        plan, start = call.plans[number], self._offsets[call.scratch[0].buffer]
        self._offsets |= {buffer: start + offset for buffer, offset in plan.offsets.items()}
        outer_views, self._views = self._views, {}
        layers = [self._layer(inner) for inner in plan.program.calls]
        views, self._views = list(self._views.values()), outer_views
        return PartText(f"{call.name}_{'abc'[number]}", views, layers)

    def _argument(self, argument: Argument) -> str:
        if isinstance(argument, Spec):
            return self._spec(argument).name
        if not isinstance(argument, CppType):
            return str(argument)
        self._headers.add(argument.header)
        if argument.text is not None:
            self.users_headers[argument.header] = argument.text
        if argument.arguments is None:
            return argument.name
        return f"{argument.name}<{', '.join(map(self._argument, argument.arguments))}>"

    def _spec(self, spec: Spec) -> SpecText:
        if spec not in self._specs:
            number = self._count(spec.kind)
            # The wrapper breaks at spaces, so each assignment goes in without any.
            assignments = ", ".join(f"{name}~=~{value}" for name, value in spec.constants)
            lines = textwrap.wrap(assignments, _SPEC_LINE_WIDTH, break_on_hyphens=False)
            self._specs[spec] = SpecText(
                f"{spec.kind}Spec{number}",
                [line.replace("~", " ").rstrip(",") for line in lines],
                self._routine(spec, number),
            )
        return self._specs[spec]

    def _routine(self, spec: Spec, number: int) -> Routine | None:
        if not (assembly := spec.assembly):
            return None
        symbol = f"{self._name.symbol}_{assembly.macro}_{number}"
        routine = Routine(symbol, assembly.signature, assembly.macro, spec.constants)
        isa = assembly.isa
        family = self._families.setdefault(isa, Family(isa.header, isa.condition))
        family.sources[assembly.source] = None
        family.routines.append(routine)
        return routine

    def _members(self, fields: Fields, owner: str) -> list[str]:
        members = []
        for member, value in fields.members.items():
            path = f"{owner}_{member}"
            if isinstance(value, Fields):
                text = f"{{{', '.join(self._members(value, path))}}}"
            elif isinstance(value, Table):
                text = self._array(value.data, path)
            else:
                text = float_literal(value) if isinstance(value, float) else integer_literal(value)
            members.append(f".{member} = {text}")
        return members

    def _array(self, data: Array, name: str) -> str:
        data = data if data.size else np.zeros(1, data.dtype)  # C++ has no empty arrays
        key = data.dtype.name, data.tobytes()
        if key not in self._arrays:
            element = cpp_type(data.dtype)
            self._arrays[key] = ArrayText(
                name, element, data.size, max(data.itemsize, 4), array_body(data)
            )
            self.arrays_crc = zlib.crc32(_compiled_bytes(data), self.arrays_crc)
        return self._arrays[key].name

    def _view(self, view: View) -> str:
        if view not in self._views:
            buffer, element = view.buffer, cpp_type(view.dtype)
            earlier = self._count(buffer.name)
            name = f"{buffer.name}_v{earlier + 1}" if earlier else buffer.name
            if buffer.initial is not None:
                # A model whose state is all empty has no `state_`.
                offset = self._state_offsets[buffer]
                place = f"state_ + {offset}" if buffer.initial.size else "address(0)"
                address = f"ut::at<{element}>({place})"
            elif buffer.data is None:
                address = f"ut::at<{element}>(address({self._offsets[buffer.lender or buffer]}))"
            else:
                element = f"const {element}"
                address = self._array(buffer.data, f"{buffer.name}_data")
            kind = tensor_type(element, view.shape)
            if buffer in self._rings:
                self._headers.add("ut/ring.hpp")
                kind = f"Ring<ut::{kind}, {self._rings[buffer]}>"
            self._views[view] = ViewText(name, kind, address)
        return self._views[view].name
