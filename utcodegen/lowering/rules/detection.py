"""SSD post-processing."""

from collections.abc import Iterator

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.rule import Rules
from utcodegen.ops.detection import DetectionPostProcess
from utcodegen.program import Call, CppType, Fields, Read, Spec

_CANDIDATE_BYTES, _BOX_BYTES = 8, 16
_SCORE = Work(loads=1, floats=1, alu=1) + LOOP_TURN
_ANCHOR = Work(loads=6, floats=10, alu=16, branches=4)  # an average, since few become boxes


def detection(op: DetectionPostProcess, layer: Layer) -> Iterator[Call]:
    inputs = offsets, scores, anchors = layer.node.input_types
    boxes, *others = layer.node.output_types
    spec = Spec.of(
        "Detection",
        anchors=anchors.shape[0],
        code_size=offsets.shape[2],
        classes=op.classes,
        background=scores.shape[2] - op.classes,
        regular=op.per_class is not None,
        most_kept=op.most_kept,
        labels_per_box=op.labels_per_box,
    )
    codings = (Fields(scale=float(x.scale), zero_point=x.zero_point) for x in inputs)
    yield layer.call(
        "detection",
        CppType("ut::Detection", "ut/kernels/detection.hpp", (spec,)),
        Fields(
            **dict(zip(("offsets", "scores", "anchors"), codings, strict=True)),
            **{
                f"{part}_scale": scale for part, scale in zip("yxhw", op.offset_scales, strict=True)
            },
            least_score=op.least_score,
            most_overlap=op.most_overlap,
        ),
        tuple(Read(layer.input(index, (1, x.size))) for index, x in enumerate(inputs)),
        (1, boxes.size),
        others=tuple(layer.output(index, (1, out.size)) for index, out in enumerate(others, 1)),
        scratch_bytes=_CANDIDATE_BYTES * anchors.shape[0] + _BOX_BYTES * op.most_kept,
        work=scores.size * _SCORE + anchors.shape[0] * _ANCHOR,
        code_bytes=1500,
    )


RULES: Rules = {DetectionPostProcess: detection}
