"""Reports as plain, aligned text."""

import math
from collections.abc import Iterable, Sequence

from utcodegen.report.data import (
    Inspection,
    LayerCost,
    LayerInfo,
    Profile,
    Report,
    TensorInfo,
    Verification,
)
from utcodegen.support.text import counted, printable, shape_text


def table(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Columns are aligned to the left, except those numbered in `right`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [">" if column in right else "<" for column in range(len(widths))]
    return [
        "  ".join(f"{cell:{s}{w}}" for cell, s, w in zip(row, sides, widths, strict=True)).rstrip()
        for row in rows
    ]


def _quantization(tensor: TensorInfo) -> list[str]:
    if tensor.real_range is None:
        return ["", "", ""]
    low, high = tensor.real_range
    return [f"{tensor.scale:.4g}", str(tensor.zero_point), f"{low:.3g} to {high:.3g}"]


def _multipliers(layer: LayerInfo) -> str:
    ratios = [math.ldexp(m, s - 31) for m, s in zip(layer.multipliers, layer.shifts, strict=True)]
    ends = sorted({min(ratios), max(ratios)}) if ratios else []
    return " to ".join(f"{ratio:.3g}" for ratio in ends)


def _accumulator_bits(layer: LayerInfo) -> str:
    if layer.accumulator_range is None:
        return ""
    low, high = layer.accumulator_range
    return str(max(~low, high).bit_length() + 1)


def edge_table(inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> list[str]:
    edges = [["", "type", "shape", "scale", "zero", "real range", "name"]]
    for kind, tensors in ("input", inputs), ("output", outputs):
        edges += (
            [f"{kind} {i}", t.dtype, shape_text(t.shape), *_quantization(t), printable(t.name)]
            for i, t in enumerate(tensors)
        )
    return table(edges, right=(4,))


def inspection_text(inspection: Inspection) -> str:
    edges = edge_table(inspection.inputs, inspection.outputs)
    layers = [
        ["#", "layer", "output", "scale", "zero", "real range", "multiplier", "sum bits", "MACs"]
    ]
    layers += (
        [
            str(layer.index),
            f"{layer.operator} {layer.attributes}",
            shape_text(layer.output.shape),
            *_quantization(layer.output),
            _multipliers(layer),
            _accumulator_bits(layer),
            f"{layer.macs:,}" if layer.macs else "",
        ]
        for layer in inspection.layers
    )
    lines = [*edges, "", *table(layers, right=(0, 4, 7, 8)), ""]
    lines.append(f"{inspection.macs:,} MACs, {inspection.constant_bytes:,} bytes of constants")
    if inspection.unsupported:
        lines += ["", "Unsupported, and left out above:"]
    lines += (
        f'  #{layer.index} {layer.operator} "{printable(layer.name)}": {layer.reason}'
        for layer in inspection.unsupported
    )
    return "\n".join([*lines, *(f"Note: {note}" for note in inspection.notes)])


def passed_text(check: Verification) -> str:
    compared = counted(check.layers, "layer") if check.layers else "The outputs"
    verb = "equals" if check.layers == 1 else "equal"
    return (
        f"{compared} {verb} the reference on {counted(check.samples, 'sample')}, "
        f"on the {check.on} ({check.tools})"
    )


def mismatch_text(check: Verification) -> str:
    found = check.mismatch
    assert found
    return (
        f'{found.layer} "{printable(found.tensor)}" is the first to differ from the reference, '
        f"on the {check.on} ({check.tools}).\n"
        f"In sample {found.sample}, {found.differing:,} of {found.size:,} values differ; "
        f"at {list(found.position)} it gave {found.got}, not {found.expected}.\n"
        "This is a fault in utcodegen or in the C++ compiler. "
        "Try `--kernels portable`, and report it with the model."
    )


def build_text(report: Report, folder: str) -> str:
    rows = [
        [
            "Model",
            f"{report.name} for {report.board}: "
            f"{counted(len(report.layers), 'layer')}, {report.macs:,} MACs",
        ]
    ]
    if memory := report.memory:
        ram = _share(memory.ram_bytes, memory.board_ram_bytes)
        rows.append(
            ["RAM", f"{ram}: {memory.static_ram_bytes:,} static + {memory.stack_bytes:,} stack"]
        )
        rows.append(["Flash", _share(memory.flash_bytes, memory.board_flash_bytes)])
    else:
        rows.append(["Arena", f"{report.arena_bytes:,} bytes; link to see the stack and flash"])
    if report.bank_bytes:
        rows.append(
            ["Banks", f"{' + '.join(f'{n:,}' for n in report.bank_bytes)} bytes of the RAM"]
        )
    if report.fused:
        runs = (f"#{max(run[0], 0)} to #{run[-1]}" for run in report.fused)
        rows.append(["Fused", ", ".join(runs)])
    if cost := report.cost:
        cycles = f", {cost.modelled_cycles:,} modelled cycles" if cost.modelled_cycles else ""
        rows.append(["Cost", f"{cost.instructions:,} instructions{cycles} (emulated)"])
    rows += [["Checked", passed_text(check)] for check in report.checks] or [["Checked", "no"]]
    rows += [["Note", note] for note in report.notes]
    return "\n".join(table([*rows, ["Output", f"{folder}, with the details in report.html"]]))


def profile_text(profile: Profile) -> str:
    def costs(of: LayerCost | Profile) -> dict[str, str]:
        figures = of.instructions, of.modelled_cycles, of.cycles
        named = zip(("instructions", "modelled cycles", "cycles"), figures, strict=True)
        return {unit: f"{figure:,}" for unit, figure in named if figure is not None}

    unit = list(costs(profile))
    rows = [["#", "layer", "kernel", *unit, "per MAC", "share", "output", "scratch", "constants"]]
    for cost in profile.layers:
        layer = cost.layer
        per_mac = "" if cost.cost_per_mac is None else f"{cost.cost_per_mac:.2f}"
        sizes = layer.output_bytes, layer.scratch_bytes, layer.constant_bytes
        row = [str(layer.index), layer.operator, layer.kernel]
        row += [*costs(cost).values(), per_mac, f"{cost.share:.1%}"]
        rows.append([*row, *(f"{size:,}" for size in sizes)])
    rows.append(["", "total", "", *costs(profile).values(), *[""] * 5])
    source = f"Emulated on {profile.board} ({profile.tools}), not measured on hardware."
    if profile.cycles is not None and profile.core_hertz:
        source = (
            f"{profile.cycles / profile.core_hertz * 1000:,.3f} ms at "
            f"{profile.core_hertz / 10**6:g} MHz, as {profile.board} reports ({profile.tools})."
        )
    legend = (
        f"Per MAC and share are in {unit[-1]}; sizes are bytes, of a {profile.arena_bytes:,}-byte "
        f"arena.\n{source}"
    )
    return "\n".join([*table(rows, right=(0, *range(3, len(rows[0])))), "", legend])


def _share(used: int, available: int) -> str:
    return f"{used:,} of {available:,} bytes ({used / available:.1%})"
