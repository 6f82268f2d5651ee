"""SSD post-processing: boxes from their anchors, then non-maximum suppression."""

from dataclasses import dataclass

import numpy as np

from utcodegen.ir import FLOAT32, Array, Op, Shape, Tensor, Tensors, Types, Work, require
from utcodegen.ops.constraints import CODES, float_slack, limits, require_scaled, require_type

_MOST_RESULTS = 2**16


@dataclass(frozen=True)
class DetectionPostProcess(Op):
    """Turns box offsets, class scores and anchors into boxes, labels, scores and their count.

    The slots past the count hold zeros. Equal scores rank by class, and then by anchor.
    """

    classes: int
    max_detections: int
    per_class: int | None  # the regular method's limit, or None for the fast method
    labels_per_box: int
    least_score: float
    most_overlap: float
    offset_scales: tuple[float, ...]  # of y, x, height and width

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        for tensor, role in zip(inputs, ("box input", "score input", "anchor input"), strict=True):
            require_type(tensor, role, *CODES, FLOAT32)
            if tensor.dtype != FLOAT32:
                require_scaled(tensor, role)
        for out in outputs:
            require_type(out, "output", FLOAT32)
        offsets, scores, anchors = (tensor.shape for tensor in inputs)
        count = anchors[0] if anchors else 0
        require(count and anchors == (count, 4), "the anchors must have shape [anchors, 4]")
        require(
            offsets[:-1] == (1, count) and offsets[-1] >= 4,
            f"the boxes must have shape [1, {count}, 4 or more]",
        )
        require(
            self.classes > 0 and scores[:-1] == (1, count) and scores[-1] - self.classes in (0, 1),
            f"the scores must have shape [1, {count}, num_classes], or one more for the background",
        )
        slots = self.max_detections * self.labels_per_box
        require(
            min(self.most_kept, self.labels_per_box) > 0 and slots <= _MOST_RESULTS,
            f"the limits on detections must be positive, and give at most {_MOST_RESULTS} results",
        )
        require(0 < self.most_overlap <= 1, "nms_iou_threshold must be above 0 and at most 1")
        require(
            np.isfinite([self.least_score, *self.offset_scales]).all() and all(self.offset_scales),
            "the score threshold must be finite, and the scales of the boxes finite and not 0",
        )
        return (1, slots, 4), (1, slots), (1, slots), (1,)

    @property
    def most_kept(self) -> int:
        """The most boxes that one round of suppression keeps."""
        return (
            self.max_detections
            if self.per_class is None
            else min(self.per_class, self.max_detections)
        )

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (offsets,), (scores,), anchors = map(_reals, inputs)
        boxes, scores = self._decode(offsets, anchors), scores[:, -self.classes :]
        slots: dict[int, tuple[int, int]] = {}  # the anchor and the label in each output slot
        if self.per_class is None:
            kept = self._suppress(boxes, np.fmax.reduce(scores, 1, initial=limits(FLOAT32)[0]))
            for rank, anchor in enumerate(kept):
                labels = np.argsort(-scores[anchor], stable=True)[: self.labels_per_box]
                slots |= enumerate(
                    ((anchor, label) for label in labels), rank * self.labels_per_box
                )
            count = len(kept)
        else:
            found = [
                (a, c) for c in range(self.classes) for a in self._suppress(boxes, scores[:, c])
            ]
            slots |= enumerate(sorted(found, key=lambda at: -scores[at])[: self.max_detections])
            count = len(slots)
        table = np.zeros((*outputs[1].shape, 6), FLOAT32)
        for slot, (anchor, label) in slots.items():
            table[0, slot] = *boxes[anchor], label, scores[anchor, label]
        return table[..., :4], table[..., 4], table[..., 5], np.array([count])

    def slack(self, inputs: Tensors, result: Array) -> float:
        return float_slack(result)

    def work(self, inputs: Types, outputs: Types) -> Work:
        anchors = inputs[2].shape[0]
        rounds = min(self.most_kept, anchors) * (1 if self.per_class is None else self.classes)
        return Work(2 * rounds, 16 * rounds * anchors)

    def describe(self) -> str:
        return "fast" if self.per_class is None else "regular"

    def _decode(self, offsets: Array, anchors: Array) -> Array:
        """Returns the boxes as rows of top, left, bottom and right."""
        moves, growth = np.hsplit(offsets[:, :4] / np.array(self.offset_scales, FLOAT32), 2)
        centres, sizes = np.hsplit(anchors, 2)
        centres, halves = moves * sizes + centres, 0.5 * np.exp(growth) * sizes
        return np.hstack([centres - halves, centres + halves])

    def _suppress(self, boxes: Array, scores: Array) -> list[int]:
        """Returns the best anchors, leaving out each whose box overlaps a better one too much."""
        begins, ends = np.hsplit(boxes, 2)
        areas = (ends - begins).prod(axis=1)
        waiting = np.argsort(-scores, stable=True)[: np.count_nonzero(scores >= self.least_score)]
        kept: list[int] = []
        while waiting.size and len(kept) < self.most_kept:
            best, waiting = waiting[0], waiting[1:]
            kept.append(best)
            sides = np.minimum(ends, ends[best]) - np.maximum(begins, begins[best])
            shared = np.fmax(sides, 0).prod(axis=1)
            covered = shared / (areas + areas[best] - shared) > self.most_overlap
            waiting = waiting[~(covered & (areas > 0) & (areas[best] > 0))[waiting]]
        return kept


def _reals(tensor: Tensor) -> Array:
    if tensor.type.dtype == FLOAT32:
        return tensor.data
    return tensor.centred().astype(FLOAT32) * tensor.type.scale
