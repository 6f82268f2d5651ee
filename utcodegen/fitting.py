"""Finds the plan that the options ask for, or says what it would take."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate
from weakref import WeakKeyDictionary

from utcodegen.errors import DoesNotFitError, InputError
from utcodegen.ir import Array, Graph
from utcodegen.lowering import lower
from utcodegen.lowering.stream import stream_input
from utcodegen.options import Settings
from utcodegen.planning import (
    pause_evenly,
    pause_for_rows,
    plan_fused,
    plan_unfused,
    reordered,
    with_parts_planned,
)
from utcodegen.program import Plan, Program
from utcodegen.targets import Board, known_boards
from utcodegen.targets.room import require_flash

_STACK_ALLOWANCE = 512  # until there is a linked image to measure
_MONITOR_ALLOWANCE = 640  # its frames and its stack
_LARGEST_FRAMEWORK_SHARE = 96 * 2**10
_HOPELESS = 2  # times the room, which is more than any packing saves
_PROGRAMS: WeakKeyDictionary[Graph, dict[object, Program]] = WeakKeyDictionary()


def fit_to_board(graph: Graph, board: Board, settings: Settings) -> tuple[Plan, Settings]:
    """The board's banks tie the library to a linker script, so they are the last resort."""
    try:
        return fit(graph, board, settings), settings
    except DoesNotFitError:
        banks = {b.section: b.size for b in board.banks if b.section != settings.arena_section}
        if not banks or settings.ram_budget or settings.ram_banks:
            raise
    plan = fit(graph, board, replace(settings, ram_banks=banks))
    used = sum(plan.extent > start for start in accumulate(plan.banks[:-1]))
    plan = replace(plan, banks=plan.banks[: used + 1])
    return plan, replace(settings, ram_banks=dict(list(banks.items())[:used]))


def fit(graph: Graph, board: Board, settings: Settings) -> Plan:
    if settings.stream_input and not (graph.inputs and graph.inputs[0].type.size):
        raise InputError("the model has no input to stream; leave out --stream-input")
    graph_state = sum(-(-state.old.type.nbytes // 8) * 8 for state in graph.states)
    aside = _STACK_ALLOWANCE + graph_state + _monitor_bytes(graph, board, settings)
    main = max(_ram_limit(board, settings) - aside, 0) // 8 * 8
    banks = (main, *(size // 8 * 8 for size in settings.ram_banks.values()))
    _refuse_the_hopeless(graph, board, settings, sum(banks[1:]))
    plan = _search(graph, board, settings, banks)
    if not plan.fits:
        busiest = max(plan.stages, key=plan.bytes_touched, default=None)
        layers = [str(call.origin) for call in busiest.calls] if busiest else []
        needed = -(-plan.extent // 8) * 8 - sum(banks[1:]) + aside
        raise _too_little_ram(
            needed, board, settings, " to ".join(dict.fromkeys(layers[:1] + layers[-1:]))
        )
    require_flash(constant_bytes(plan), board)
    if settings.stream_input:
        return pause_for_rows(plan)
    return pause_evenly(plan, settings.steps) if settings.steps else plan


def constant_bytes(plan: Plan) -> int:
    calls = plan.program.calls
    operands = (read.view.buffer.data for call in calls for read in call.reads)
    return _stored_bytes([*operands, *(table for call in calls for table in call.tables)])


def _stored_bytes(arrays: Iterable[Array | None]) -> int:
    """Equal arrays are stored once, as are the weights that the steps of an unrolled loop share."""
    distinct = {id(array): array for array in arrays if array is not None}.values()
    return sum({(a.dtype, hash(a.tobytes())): a.nbytes for a in distinct}.values())


def _refuse_the_hopeless(graph: Graph, board: Board, settings: Settings, banked: int) -> None:
    """Spares the lowering and the search. Short of this, they give the exact need."""
    weights = _stored_bytes(x.data for node in graph.nodes for x in node.inputs)
    if weights > _HOPELESS * board.flash.size:
        raise DoesNotFitError(
            f"the model needs about {weights:,} bytes of flash for its constants, and {board.id} "
            f"has {board.flash.size:,}; shrink the model, or choose a larger board"
        )
    held = sum(x.type.nbytes for x in graph.sources[settings.stream_input :])
    held = max([held, *(x.type.nbytes for x in graph.outputs)])
    roomiest = max(other.ram_bytes for other in known_boards().values())
    if held > _HOPELESS * max(board.ram_bytes + banked, roomiest):
        raise DoesNotFitError(
            f"the model needs {held:,} bytes of RAM for its inputs, outputs and state alone, and "
            f"{board.id} has {board.ram_bytes:,}; shrink them"
        )


def usable_features(board: Board, settings: Settings) -> frozenset[str]:
    """The features of the core that kernels may be chosen for."""
    return board.core.features if settings.kernels == "tuned" else frozenset()


def _search(graph: Graph, board: Board, settings: Settings, banks: tuple[int, ...]) -> Plan:
    """Fusion costs time and frugal kernels cost more, so each is tried only when needed."""
    features = usable_features(board, settings)

    def program(objective: str) -> Program:
        lowered = _lowered(graph, features, objective, objective == "ram" or settings.stream_input)
        lowered = replace(lowered, keeps_inputs=settings.keep_inputs)
        return reordered(stream_input(lowered) if settings.stream_input else lowered)

    first = program(settings.optimize)
    smallest = settings.optimize == "ram" or (settings.stream_input and not settings.ram_budget)
    if not smallest and (plan := plan_unfused(first, banks)).fits:
        return plan
    plan = plan_fused(first, banks, smallest)
    if plan.fits or settings.optimize == "ram":
        return plan
    return min(plan, plan_fused(program("ram"), banks, smallest), key=lambda plan: plan.extent)


def _lowered(graph: Graph, features: frozenset[str], objective: str, tall_signals: bool) -> Program:
    """Kept as long as the graph is, since each board and each choice of banks asks again."""
    programs, key = _PROGRAMS.setdefault(graph, {}), (features, objective, tall_signals)
    if key not in programs:
        programs[key] = with_parts_planned(lower(graph, *key))
    return programs[key]


def _monitor_bytes(graph: Graph, board: Board, settings: Settings) -> int:
    if not board.chip or board.framework:
        return 0
    if not settings.stream_input:
        return _MONITOR_ALLOWANCE
    streamed = graph.inputs[0].type
    return _MONITOR_ALLOWANCE + streamed.nbytes // next((n for n in streamed.shape if n > 1), 1)


def _ram_limit(board: Board, settings: Settings) -> int:
    """Without a budget, a framework keeps a quarter of the RAM for itself."""
    room = next((b for b in board.banks if b.section == settings.arena_section), board.ram).size
    if settings.ram_budget:
        return min(room, settings.ram_budget)
    return room - min(room // 4, _LARGEST_FRAMEWORK_SHARE) if board.framework else room


def _too_little_ram(needed: int, board: Board, settings: Settings, layers: str) -> DoesNotFitError:
    limit = _ram_limit(board, settings)
    owner = "the budget" if limit == settings.ram_budget else board.id
    beside = f" beside {board.framework}" if board.framework and owner == board.id else ""
    banked = sum(settings.ram_banks.values())
    roomy = [other.id for other in known_boards().values() if other.ram_bytes >= needed + banked]
    return DoesNotFitError(
        f"the model needs {needed:,} bytes of RAM {'outside the banks ' * bool(banked)}"
        f"with its stack, and {owner} has {limit:,}{beside}.\n"
        + f"The peak is at {layers}. " * bool(layers)
        + f"Allow {needed} bytes{', try --stream-input' * (not settings.stream_input)}, "
        + "or shrink the model.\n"
        + (f"Boards with that much: {', '.join(roomy)}." if roomy else "No board has that much.")
    )


def require_ram(needed: int, board: Board, settings: Settings) -> None:
    if needed > _ram_limit(board, settings):
        raise _too_little_ram(needed, board, settings, layers="")
