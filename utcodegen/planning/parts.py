"""Plans the parts of each branch and loop, which work in its scratch memory."""

from dataclasses import replace

from utcodegen.planning.fusion import unfused
from utcodegen.program import Call, Program, View


def with_parts_planned(program: Program) -> Program:
    return replace(program, calls=tuple(_planned(c) if c.parts else c for c in program.calls))


def _planned(call: Call) -> Call:
    plans = tuple(unfused(with_parts_planned(part)).in_one_bank for part in call.parts)
    scratch = View.scratch(f"{call.name}_scratch", max(plan.extent for plan in plans))
    return replace(call, plans=plans, scratch=(scratch,))
