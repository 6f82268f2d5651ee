"""Tells which boards a model fits."""

from contextlib import suppress
from dataclasses import replace

from utcodegen.building.linking import link_firmware
from utcodegen.building.project import project_files
from utcodegen.device.listing import describe
from utcodegen.driver.compiler import compile_model
from utcodegen.driver.fitting import Fitting, constant_bytes
from utcodegen.driver.model import Model
from utcodegen.emit import Name
from utcodegen.errors import DoesNotFitError, ToolError
from utcodegen.options import Objective, Settings
from utcodegen.passes import simplify
from utcodegen.report.data import BoardInfo
from utcodegen.targets import Board, known_boards

_OBJECTIVES: tuple[Objective, ...] = ("speed", "size")
# A plan that leaves this much flash spare surely fits, and is not linked to find out.
_SPARE_FLASH_BYTES, _SPARE_FLASH_PER_LAYER = 2**16, 2**12


def boards_that_fit(model: Model) -> list[BoardInfo]:
    survey, fitting = _Survey(model), []
    for board in known_boards().values():
        if optimize := next((each for each in _OBJECTIVES if survey.fits(board, each)), None):
            fitting.append(replace(describe(board), optimize=optimize))
    return fitting


class _Survey:
    """Tests a model against many boards. Planning and linking are slow, so results are shared."""

    def __init__(self, model: Model) -> None:
        self._model, self._graph = model, simplify(model._graph)
        self._flash_bytes: dict[object, int] = {}

    def fits(self, board: Board, optimize: Objective) -> bool:
        settings = Settings(board.id, optimize)
        try:
            fit = Fitting(self._graph, board, settings).best()
        except DoesNotFitError:
            return False
        if not fit:
            return False
        plan = fit.plan
        calls = plan.program.calls
        tables = constant_bytes(plan)
        if tables + _SPARE_FLASH_BYTES + _SPARE_FLASH_PER_LAYER * len(calls) <= board.flash.size:
            return True
        key = board.core, board.framework, optimize, plan.extent
        if key not in self._flash_bytes and tables <= board.flash.size:
            with suppress(ToolError):  # without a compiler, judge by the constants alone
                self._flash_bytes[key] = self._linked_bytes(settings)
        return self._flash_bytes.get(key, tables) <= board.flash.size

    def _linked_bytes(self, settings: Settings) -> int:
        compiled = compile_model(self._model, settings, Name("model"))
        with compiled.workspace() as workspace:
            return len(link_firmware(compiled, workspace, project_files(compiled), False).flash)
