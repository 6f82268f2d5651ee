"""What surrounds the library: the example, the board's support code and the PlatformIO project."""

import json
from dataclasses import dataclass

from utcodegen.emit.library import Project, render
from utcodegen.errors import InputError
from utcodegen.ir import Array
from utcodegen.support.assets import BOARDS
from utcodegen.targets import Bank, Board
from utcodegen.targets.device_memory import faults_if_unaligned, mpu_blocks

MAIN, INI = "src/main.cpp", "platformio.ini"

_MONITOR = (
    "board.h",
    "monitor.h",
    "monitor.cpp",
    "crc.hpp",
    "frames.hpp",
    "integrity.hpp",
    "sample.hpp",
)
_OBJECT_OVERHEAD = 16  # bytes of a model object beside its arena and state


@dataclass(frozen=True)
class Expected:
    """Every `stride`th value of an output."""

    index: int
    stride: int
    values: Array
    tolerance: float


@dataclass(frozen=True)
class Golden:
    patterns: tuple[Array, ...]  # the bytes that, repeated, make each input
    outputs: tuple[Expected, ...]
    is_refused: bool = False  # the model has no result for it


def editable_files(project: Project, board: Board) -> dict[str, str]:
    """The user's to change."""
    main = "board/main.cpp" if board.chip else "main.cpp"
    return {MAIN: render(main, project.context), INI: render(INI, project.context)}


def support_files(project: Project, board: Board, golden: Golden | None) -> dict[str, str]:
    """`golden` is needed where the board has a chip to talk through."""
    if board.is_bare_core:
        return {}
    sources, files = [], {}
    if board.framework:
        _require_normal_memory(project, board)
    else:
        sources.append(BOARDS / "bare" / "startup.c")
        files["board/link.ld"] = linker_script(project, board, exact=True)
        files["board/flags.py"] = render("board/flags.py", project.context)
        if blocks := mpu_blocks(board):
            files["board/memory.c"] = render(
                "board/memory.c", {**project.context, "blocks": blocks}
            )
    if board.chip:
        shared = _MONITOR if board.framework else (*_MONITOR, "core.c")
        sources += [*(BOARDS / "firmware" / name for name in shared), *board.chip.sources]
        context = {**project.context, "golden": golden, "identity": project.identity}
        files |= {name: render(name, context) for name in ("board/settings.h", "board/golden.hpp")}
    if board.manifest or not board.platformio:
        required = {"name": board.name, "url": "", "vendor": ""}
        manifest = {**required, **(board.manifest or _manifest(board))}
        files[f"boards/{board.id}.json"] = json.dumps(manifest, indent=2) + "\n"
    for source in sources:
        if f"board/{source.name}" in files or not source.is_file():
            raise InputError(f"{source} is missing, or its name is taken; check the board's family")
        files[f"board/{source.name}"] = source.read_text("utf-8-sig", errors="replace")
    return files


def _require_normal_memory(project: Project, board: Board) -> None:
    """A framework owns the MPU, so the firmware cannot mend what it can on bare metal."""
    placing = project.context["placing"]
    for bank in board.banks:
        is_used = bank.section in (placing.arena_section, *placing.bank_sections)
        if is_used and "unaligned" not in board.facts and faults_if_unaligned(bank, board):
            raise InputError(
                f"the model would use {bank.section} at {bank.start:#x}, which is Device memory, "
                "where its unaligned accesses fault.\nSet unaligned = false in the board's file "
                f"for slower kernels that work there. If {board.framework} or your code makes it "
                "normal memory through the MPU, set unaligned = true."
            )


def linker_script(project: Project, board: Board, exact: bool) -> str:
    facts = {"board": board, "exact": exact, "fast_bank": _fast_bank(project, board)}
    return render("link.ld", {**project.context, **facts})


def _fast_bank(project: Project, board: Board) -> Bank | None:
    """Where the arena is best kept, unless the options have placed it."""
    context, placing = project.context, project.context["placing"]
    if placing.external_arena or placing.arena_section or placing.bank_sections:
        return None
    size = context["arena_bytes"] + context["state_bytes"] + _OBJECT_OVERHEAD
    return next((bank for bank in board.banks if bank.fast and bank.size >= size), None)


def _manifest(board: Board) -> dict[str, object]:
    cpu = board.core.gcc_flags[0].partition("=")[2]
    return {
        "build": {"cpu": cpu, "mcu": cpu, "f_cpu": f"{board.hertz or 0}L"},
        "upload": {
            "maximum_size": board.flash.size,
            "maximum_ram_size": board.ram.size,
            "protocol": "custom",
        },
    }
