"""Turns slices and concatenations into views, by placing their small tensors inside the large."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

from utcodegen.planning.lifetimes import Conflict
from utcodegen.planning.stages import single
from utcodegen.program import Buffer, Program, Stage


@dataclass(frozen=True)
class Nesting:
    """Says which buffers lie inside others.

    Each keeps its own lifetime, but moves only together with the outermost buffer around it.
    """

    parents: Mapping[Buffer, tuple[Buffer, int]]

    @cached_property
    def _roots(self) -> dict[Buffer, tuple[Buffer, int]]:
        roots: dict[Buffer, tuple[Buffer, int]] = {}
        outer = {child: [parent] for child, (parent, _) in self.parents.items()}
        for child in filter(outer.__contains__, TopologicalSorter(outer).static_order()):
            parent, within = self.parents[child]
            root, offset = roots.get(parent, (parent, 0))
            roots[child] = root, offset + within
        return roots

    def root(self, buffer: Buffer) -> tuple[Buffer, int]:
        """Returns the outermost buffer around this one, and where this one starts in it."""
        return self._roots.get(buffer, (buffer, 0))

    def root_conflicts(
        self, found: Mapping[Buffer, list[Conflict]]
    ) -> dict[Buffer, list[Conflict]]:
        if not self.parents:
            return dict(found)
        roots = {buffer: self.root(buffer) for buffer in found}
        merged: dict[Buffer, list[Conflict]] = {root: [] for root, _ in roots.values()}
        for buffer, own in found.items():
            root, offset = roots[buffer]
            for conflict in own:
                other, other_offset = roots[conflict.other]
                shift = other_offset - offset
                if other is not root:
                    merged[root].append(
                        Conflict(other, conflict.low + shift, conflict.high + shift)
                    )
        return merged


def with_views(program: Program, stages: tuple[Stage, ...]) -> tuple[tuple[Stage, ...], Nesting]:
    parents: dict[Buffer, tuple[Buffer, int]] = {}
    updated = {view.buffer for call in program.calls for view in call.others}

    def viewed(stage: Stage) -> Stage:
        view = stage.calls[0].as_view
        if len(stage.calls) > 1 or not view:
            return stage
        inner = {child: (parent, offset) for child, parent, offset in view.nested}
        buffers = {buffer for child, parent, _ in view.nested for buffer in (child, parent)}
        if (
            len(inner) < len(view.nested)
            or any(child in parents for child in inner)
            or any(offset % program.alignment for _, offset in inner.values())
            or any(buffer in updated or not buffer.in_arena for buffer in buffers)
        ):
            return stage
        parents.update(inner)
        return single(view)

    return tuple(map(viewed, stages)), Nesting(parents)
