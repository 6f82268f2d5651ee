"""Orders the branches of a network so that fewer tensors wait at once."""

from dataclasses import replace

from utcodegen.program import Call, Program


def reordered(program: Program) -> Program:
    """Finishes one branch before the next, and starts with the one that needs most to run.

    That is optimal for a tree. Elsewhere it is a guess, so it is kept only if it helps.
    """
    if not all(call.is_pure for call in program.calls):
        return program
    makers = {call.output.buffer: call for call in program.calls}
    # A call's surplus is the peak of memory while its branch is computed, less its own output.
    surplus: dict[Call, int] = {}
    sources: dict[Call, list[Call]] = {}
    for call in program.calls:
        made = {makers[read.view.buffer]: None for read in call.reads if read.view.buffer in makers}
        sources[call] = sorted(made, key=lambda source: -surplus[source])
        waiting = peak = 0
        for source in sources[call]:
            waiting += source.output.buffer.size
            peak = max(peak, waiting + surplus[source])
        surplus[call] = max(peak, waiting, call.output.buffer.size) - call.output.buffer.size

    read = {source for own in sources.values() for source in own}
    pending = sorted((call for call in program.calls if call not in read), key=surplus.__getitem__)
    order: dict[Call, None] = {}
    while pending:
        if missing := [source for source in sources[pending[-1]] if source not in order]:
            pending.append(missing[0])
        else:
            order[pending.pop()] = None
    candidate = replace(program, calls=tuple(order))
    return min(program, candidate, key=lambda option: max(option.held_bytes()))
