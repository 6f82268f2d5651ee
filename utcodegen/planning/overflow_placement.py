"""Places the smallest tensors in a simple way where very many are needed at once.

First fit compares every pair of buffers that are live together, which would be quadratic there.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence

from utcodegen.program import Buffer

_MOST_AT_ONCE = 64

Spans = Mapping[Buffer, tuple[int, int]]  # as `lifetimes` gives them


def crowd_of(spans: Spans, sizes: Mapping[Buffer, int]) -> Spans:
    """Returns the crowd: the small buffers without which few enough are ever live at once."""
    crowd: set[Buffer] = set()
    live: list[Buffer] = []
    for buffer, (start, _) in spans.items():
        live = [*(older for older in live if spans[older][1] >= start), buffer]
        if len(live) > _MOST_AT_ONCE:
            least = min(live, key=lambda each: (sizes[each], -spans[each][1]))
            live.remove(least)
            crowd.add(least)
    return {buffer: span for buffer, span in spans.items() if buffer in crowd}


def stacked(
    crowd: Spans, sizes: Mapping[Buffer, int], top: int, seams: Sequence[int]
) -> dict[Buffer, int]:
    """Places the crowd from `top` upwards.

    A buffer reuses the place of one of the same size whose lifetime has ended.
    """
    offsets = {}
    places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # heaps of end and offset
    for buffer, (start, end) in crowd.items():
        size = sizes[buffer]
        if places[size] and places[size][0][0] < start:
            _, offsets[buffer] = heapq.heappop(places[size])
        else:
            for seam in seams:
                top = seam if top < seam < top + size else top
            offsets[buffer], top = top, top + size
        heapq.heappush(places[size], (end, offsets[buffer]))
    return offsets
