"""What `verify --against` and `eval` report. Fields may be added, but not changed or removed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Difference:
    """How much the outputs of another runtime differ from those of the reference."""

    values: int
    differing: int
    largest: float  # in codes, or for a float output in real values
    first_sample: int | None


@dataclass(frozen=True)
class LayerDifference:
    """A layer that gives other results in another runtime, from the same inputs."""

    layer: str
    tensor: str
    largest: float
    explanation: str | None  # if the difference is a known one


@dataclass(frozen=True)
class CrossCheck:
    peer: str
    version: str
    outputs: Difference
    layers: tuple[LayerDifference, ...] = ()  # on the first sample that differs
    # LiteRT with its default kernels. The other fields are for its reference kernels.
    default_kernels: Difference | None = None
    note: str | None = None

    @property
    def passed(self) -> bool:
        """Whether every difference is a known one."""
        explained = bool(self.layers) and all(layer.explanation for layer in self.layers)
        return explained or not self.outputs.differing


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`: a classifier's accuracy on labelled samples, and its mistakes."""

    on: str
    samples: int
    correct: int
    accuracy: float
    interval: tuple[float, float]  # the 95% Wilson interval of the accuracy
    classes: tuple[int, ...]  # those that occur, which are the rows and columns of `confusion`
    names: tuple[str, ...]
    confusion: tuple[tuple[int, ...], ...]  # [true][predicted]
    labels: tuple[int, ...]  # for each sample
    predictions: tuple[int, ...]
    notes: tuple[str, ...]
