"""Measures seven public models, and rewrites or checks the table in the docs.

    python benchmarks/run.py            rewrites the table
    python benchmarks/run.py --check    fails if instructions, cost, RAM or flash grew by over 2%

It needs the models, the peer's figures and yardstick.py in ../shared, arm-none-eabi-gcc and QEMU.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
YARDSTICK = SHARED / "tools/yardstick.py"
PAGE = ROOT / "docs" / "benchmarks.md"
MARK = "<!-- benchmarks/run.py writes this table -->\n"
BUILDS = ("cortex-m4", "cortex-m4 --optimize ram", "cortex-m0plus", "cortex-m3", "cortex-m55")
MODELS = ("ad01", "kws", "resnet8", "vww", "streaming_wakeword", "person_detect", "micro_speech")
# The figures that are compared with the peer's, and the title of the column of each.
TITLES = {"cost": "Cost", "ram": "RAM", "flash": "Flash"}
ALLOWED_GROWTH = 1.02


@dataclass(frozen=True)
class Row:
    build: str
    model: str
    instructions: int
    figures: dict[str, int]
    ratios: dict[str, float]


def measure(build: str, model: str) -> Row:
    """The yardstick exits with an error if any output differs from its golden value."""
    core, _, options = build.partition(" ")
    command = [sys.executable, str(YARDSTICK), "--json", "--core", core]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    output = subprocess.check_output(
        [*command, f"--build-options={options}", str(SHARED / "cases/real" / model)],
        env=os.environ | {"PATH": path},
    )
    found = json.loads(output)
    figures = {name: found[name] for name in TITLES}
    return Row(build, model, found["instructions"], figures, found["ratios"])


def table(rows: list[Row]) -> str:
    heading = ["Build", "Model", "Instructions"]
    for title in TITLES.values():
        heading += [title, "Peer", "Ratio"]
    lines = [heading, ["---"] * 2 + ["--:"] * 10]
    for build in BUILDS:
        own = [row for row in rows if row.build == build]
        for row in own:
            lines.append([build, row.model, f"{row.instructions:,}"])
            for name in TITLES:
                ours, ratio = row.figures[name], row.ratios[name]
                lines[-1] += [f"{ours:,}", f"{round(ours / ratio):,}", f"{ratio:.2f}"]
        lines.append([f"**{build}**", "**geometric mean**", ""])
        for name in TITLES:
            lines[-1] += ["", "", f"**{geometric_mean(row.ratios[name] for row in own):.3f}**"]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def regressions(rows: list[Row], recorded: str) -> list[str]:
    """A line for each figure that has grown too far beyond the one in the `recorded` table."""
    heading, _, *lines = (line.strip("| ").split(" | ") for line in recorded.strip().splitlines())
    earlier = {(cells[0], cells[1]): cells for cells in lines}
    found = []
    for row in rows:
        where, cells = f"{row.model} on {row.build}", earlier.get((row.build, row.model))
        if cells is None:
            found.append(f"{where}: not in the table; run benchmarks/run.py to add it")
            continue
        figures = {TITLES[name]: figure for name, figure in row.figures.items()}
        for title, now in {"Instructions": row.instructions, **figures}.items():
            before = int(cells[heading.index(title)].replace(",", ""))
            if now > ALLOWED_GROWTH * before:
                found.append(f"{where}: {title} {now:,}, up from {before:,}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    if not YARDSTICK.is_file():
        parser.error(f"{YARDSTICK} is missing; docs/benchmarks.md says what the benchmarks need")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(measure, build, model) for build in BUILDS for model in MODELS]
    rows = [job.result() for job in jobs]
    print(table(rows))
    before, recorded, after = PAGE.read_text(encoding="utf-8").split(MARK)
    if not check:
        PAGE.write_text(MARK.join([before, f"\n{table(rows)}\n", after]), encoding="utf-8")
        return 0
    grown = regressions(rows, recorded)
    print("\n".join(grown) or "Instructions, cost, RAM and flash have grown by 2% at most.")
    return int(bool(grown))


if __name__ == "__main__":
    sys.exit(main())
