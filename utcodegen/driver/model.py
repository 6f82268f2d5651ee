"""A model that has been read and found compilable."""

from pathlib import Path

from utcodegen.ir import Graph
from utcodegen.report.data import TensorInfo
from utcodegen.report.describe import tensor_info


class Model:
    """Made by `load`. Every function that takes a Model also takes the path of one."""

    def __init__(self, path: Path, graph: Graph, subgraph: int = 0) -> None:
        self._path, self._graph = path, graph
        self._subgraph = subgraph  # of a TFLite file, which its signature chose

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(tensor_info, self._graph.inputs))

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(tensor_info, self._graph.outputs))
