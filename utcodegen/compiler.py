"""The pipeline from a graph to source files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from utcodegen.emit import Name, Placing, Project, emit_project
from utcodegen.fitting import fit_to_board, usable_features
from utcodegen.ir import Graph
from utcodegen.model import Model
from utcodegen.options import Settings
from utcodegen.passes import simplify
from utcodegen.planning import check_plan
from utcodegen.program import Plan
from utcodegen.targets import Board, find_board
from utcodegen.toolchains.workspace import Workspace, temporary_workspace


@dataclass(frozen=True)
class Compiled:
    graph: Graph  # as imported, which is what the reference runs
    settings: Settings
    board: Board
    plan: Plan
    project: Project

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        project = self.project
        files = {**project.library, **project.internal}
        with temporary_workspace(files, project.include_folder) as workspace:
            yield workspace


def compile_model(model: Model, settings: Settings, name: Name) -> Compiled:
    board = find_board(settings.board)
    plan, settings = fit_to_board(simplify(model._graph), board, settings)
    check_plan(plan)
    placing = Placing(
        settings.external_arena,
        settings.arena_section,
        settings.weights_section or board.weights_section,
        tuple(settings.ram_banks),
    )
    features = usable_features(board, settings)
    project = emit_project(plan, board, features, name, model._path.name, placing)
    return Compiled(model._graph, settings, board, plan, project)
