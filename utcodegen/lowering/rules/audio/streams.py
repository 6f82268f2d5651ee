"""Operators that remember earlier samples. Their attributes are their kernels' arguments."""

import math
from collections.abc import Iterator
from dataclasses import astuple

from utcodegen.cost import Work
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.rule import Rules
from utcodegen.lowering.rules.audio.whole import whole_call
from utcodegen.ops.audio.streams import Delay, Framer, OverlapAdd, Stacker
from utcodegen.program import Call, CppType


def _stream(op: Delay | Framer | OverlapAdd | Stacker, layer: Layer) -> Iterator[Call]:
    kernel = CppType(
        f"ut::{type(op).__name__}", "ut/kernels/audio/streams.hpp", astuple(op) or None
    )
    history = layer.node.input_types[1]
    yield whole_call(
        layer, kernel, Work(loads=1, alu=1, stores=2), streams=math.prod(history.shape[:-1])
    )


RULES: Rules = dict.fromkeys((Delay, Framer, OverlapAdd, Stacker), _stream)
