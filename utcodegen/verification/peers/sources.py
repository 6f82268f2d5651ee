"""Finds the layers at which a difference from a peer arises."""

from collections.abc import Sequence

import numpy as np

from utcodegen.frontends.tflite.decode import decode
from utcodegen.frontends.tflite.records import ModelRecord, OperatorRecord
from utcodegen.ir import Array, Graph, Node, Origin, Value
from utcodegen.reference import run_graph
from utcodegen.report.findings import LayerDifference
from utcodegen.samples import Samples
from utcodegen.verification.peers.departures import ZEROS_LIKE, departure, wrong_zeros
from utcodegen.verification.peers.known import FLOAT_ROUNDING, explain
from utcodegen.verification.peers.running import Peer

_FLOAT_TOLERANCE = 1e-4  # of the largest value, which is 80 dB


def distances(ours: Array, theirs: Array, tolerance: float = _FLOAT_TOLERANCE) -> Array:
    """Returns each element's difference, in codes or real values. Float rounding counts as 0."""
    if ours.size != theirs.size:
        return np.full(ours.size, np.inf)
    ours, theirs = ours.ravel(), theirs.ravel()
    with np.errstate(invalid="ignore"):
        same = (ours == theirs) | ((ours != ours) & (theirs != theirs))
        gaps = np.nan_to_num(np.abs(ours.astype(np.float64) - theirs), nan=np.inf, posinf=np.inf)
    if ours.dtype.kind != "f":
        return np.where(same, 0, gaps.clip(min=1))
    peak = np.max(np.abs(ours), where=np.isfinite(ours), initial=0)
    return np.where(same | (gaps <= tolerance * peak), 0, gaps)


def find_sources(peer: Peer, graph: Graph, samples: Samples) -> tuple[LayerDifference, ...]:
    follower = _Follower(peer, graph, samples)
    for _ in run_graph(graph, samples, follower.observe):
        follower.sample += 1
    return (*follower.constants, *follower.found.values()) or tuple(follower.rounded[:1])


class _Follower:
    """Runs each reference layer on the peer's own tensors, so that none inherits a difference."""

    def __init__(self, peer: Peer, graph: Graph, samples: Samples) -> None:
        self._peer, self._record = peer, decode(peer.model)
        self._indices = _tensor_indices(graph, self._record)
        self._theirs = peer.run(samples, list(self._indices.values()))
        # The nodes since the last one whose output the peer shows, with their inputs.
        self._unseen: dict[Node, Sequence[Array]] = {}
        self.constants = [
            _zeros_difference(self._record, *found) for found in wrong_zeros(self._record)
        ]
        self.found: dict[Node, LayerDifference] = {}
        self.rounded: list[LayerDifference] = []  # floats that agree, but not in every bit
        self.sample = 0

    def observe(self, node: Node, inputs: Sequence[Array], results: Sequence[Array]) -> list[Array]:
        followed, is_shown = list(results), False
        for place, (value, ours) in enumerate(zip(node.outputs, results, strict=True)):
            theirs = self._theirs.get(f"{self.sample}/{self._indices.get(value)}")
            if theirs is None:
                continue
            is_shown = True
            if largest := float(distances(ours, theirs).max(initial=0)):
                self._blame(node, inputs, value, largest)
            elif gap := float(distances(ours, theirs, tolerance=0).max(initial=0)):
                self.rounded.append(
                    LayerDifference(str(node.origin), value.name, gap, FLOAT_ROUNDING)
                )
            if (theirs.size, theirs.dtype) == (ours.size, ours.dtype):
                followed[place] = theirs.reshape(ours.shape)
        if is_shown:
            self._unseen.clear()
        else:
            self._unseen[node] = inputs
        return followed

    def _blame(self, node: Node, inputs: Sequence[Array], value: Value, largest: float) -> None:
        """Records a difference. Its cause may be an earlier layer that the peer hides."""
        stored = [(self._indices.get(v), v.type.shape) for v in (*node.inputs, value)]
        is_stale = any(i is not None and self._record.tensors[i].shape != s for i, s in stored)
        reasons = (
            explain(self._peer, suspect, largest, is_stale)
            or departure(self._record, suspect, given)
            for suspect, given in ({node: inputs} | self._unseen).items()
        )
        if node not in self.found or largest > self.found[node].largest:
            reason = next(filter(None, reasons), None)
            self.found[node] = LayerDifference(str(node.origin), value.name, largest, reason)


def _zeros_difference(record: ModelRecord, index: int, operator: OperatorRecord) -> LayerDifference:
    out = record.tensors[operator.outputs[0]]
    origin = Origin(index, operator.kind, out.name)
    return LayerDifference(str(origin), out.name, abs(out.zero_points[0]), ZEROS_LIKE)


def _tensor_indices(graph: Graph, record: ModelRecord) -> dict[Value, int]:
    """Maps values to the file's tensors. Of an operator's several nodes, the last one counts."""
    values = {}
    for node in graph.nodes:
        for operator in record.operators[node.origin.index : node.origin.index + 1]:
            names = [record.tensors[index].name for index in operator.outputs]
            for value in node.outputs:
                if names.count(value.name) == 1 and value.type.size:
                    values[operator.outputs[names.index(value.name)]] = value
    return {value: index for index, value in values.items()}
