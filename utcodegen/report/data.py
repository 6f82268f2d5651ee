"""What the commands report. The JSON documents have the same fields, which may only be added to."""

import json
from dataclasses import asdict, dataclass, is_dataclass

from utcodegen.report.findings import CrossCheck

REPORT_FORMAT = 1


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: str
    shape: tuple[int, ...]
    scale: float | None  # these three are None unless the tensor is quantized
    zero_point: int | None
    real_range: tuple[float, float] | None


@dataclass(frozen=True)
class LayerInfo:
    index: int
    operator: str
    attributes: str
    inputs: tuple[TensorInfo, ...]  # without the weights and the bias
    output: TensorInfo
    macs: int
    multipliers: tuple[int, ...]  # a sum is scaled by multiplier * 2**(shift - 31)
    shifts: tuple[int, ...]
    clamp: tuple[int, int] | None
    accumulator_range: tuple[int, int] | None


@dataclass(frozen=True)
class UnsupportedLayer:
    index: int
    operator: str
    name: str
    reason: str


@dataclass(frozen=True)
class Inspection:
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    layers: tuple[LayerInfo, ...]
    unsupported: tuple[UnsupportedLayer, ...]
    macs: int
    constant_bytes: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Mismatch:
    layer: str  # such as "#3 CONV_2D", or "output 0"
    index: int | None  # of the operator in the file
    tensor: str
    sample: int
    differing: int
    size: int
    position: tuple[int, ...]  # of the first difference
    got: float
    expected: float


@dataclass(frozen=True)
class Verification:
    on: str
    tools: str
    samples: int
    layers: int
    mismatch: Mismatch | None
    against: CrossCheck | None = None

    @property
    def passed(self) -> bool:
        return self.mismatch is None and (self.against is None or self.against.passed)


@dataclass(frozen=True)
class Memory:
    """Of the linked firmware."""

    ram_bytes: int
    static_ram_bytes: int
    stack_bytes: int
    flash_bytes: int
    board_ram_bytes: int
    board_flash_bytes: int


@dataclass(frozen=True)
class Cost:
    """One inference in an emulator. Neither figure is a measurement on hardware."""

    instructions: int
    modelled_cycles: int | None
    layer_instructions: tuple[int, ...] = ()
    layer_cycles: tuple[int, ...] = ()  # modelled


@dataclass(frozen=True)
class CompiledLayer:
    index: int
    operator: str
    name: str
    kernel: str  # in plain words, such as "matrix multiply (DSP)"
    variant: str  # which form of that kernel, such as "paired fitted"
    macs: int  # as in the file, before any dead channels were removed
    constant_bytes: int
    output_bytes: int
    scratch_bytes: int


@dataclass(frozen=True)
class ArenaBuffer:
    name: str
    role: str  # input, output, tensor, ring or scratch
    bank: int  # 0 is the arena
    offset: int
    size: int
    first: int  # places in `Report.layers`; -1 is before an inference, and their count after it
    last: int


@dataclass(frozen=True)
class LayerNumbers:
    """How an operator of the file uses its integers."""

    index: int
    operator: str
    attributes: str
    output: TensorInfo
    multiplier_range: tuple[float, float] | None
    accumulator_bits: int | None  # for any input
    headroom_bits: int | None  # below 0, the layer needs slower 64-bit sums
    seen_range: tuple[float, float] | None = None  # real values, on `Report.seen_on`
    saturation: float | None = None  # the share of them that is at an end of the range


@dataclass(frozen=True)
class SampleSource:
    name: str | None  # None for seeded noise
    used: int
    available: int


@dataclass(frozen=True)
class Report:
    format: int
    version: str
    name: str
    board: str
    optimize: str
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    layers: tuple[CompiledLayer, ...]
    macs: int
    arena_bytes: int
    notes: tuple[str, ...]
    memory: Memory | None = None
    cost: Cost | None = None
    checks: tuple[Verification, ...] = ()
    bank_bytes: tuple[int, ...] = ()  # used of each further RAM bank
    fused: tuple[tuple[int, ...], ...] = ()  # the operators of each run that goes row by row
    state_bytes: int = 0
    core: str = ""
    core_hertz: int | None = None
    ram_budget: int | None = None
    buffers: tuple[ArenaBuffer, ...] = ()
    live_bytes: tuple[int, ...] = ()  # what the buffers cover during each layer
    numbers: tuple[LayerNumbers, ...] = ()
    seen_on: SampleSource | None = None


@dataclass(frozen=True)
class LayerCost:
    layer: CompiledLayer
    instructions: int | None
    modelled_cycles: int | None
    cost_per_mac: float | None  # in cycles, modelled or not, if there are any; else in instructions
    share: float  # of the total, likewise
    cycles: int | None = None


@dataclass(frozen=True)
class Profile:
    """One inference. An emulator gives instructions and modelled cycles; a device gives cycles."""

    board: str
    tools: str
    layers: tuple[LayerCost, ...]
    instructions: int | None
    modelled_cycles: int | None
    arena_bytes: int
    cycles: int | None = None
    core_hertz: int | None = None


@dataclass(frozen=True)
class BoardInfo:
    id: str
    name: str
    core: str
    hertz: int
    flash_bytes: int
    ram_bytes: int  # with its banks
    framework: str | None
    ways_to_flash: tuple[str, ...]
    tested: str  # in the emulator named, or "linked" or "compiled"; never on hardware
    optimize: str | None = None  # with which the model fits, if one was given


@dataclass(frozen=True)
class Flashed:
    board: str
    via: str
    action: str
    written: bool
    notes: tuple[str, ...]
    port: str | None = None  # on which the self-test passed, if that was checked
    core_hertz: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class QuantizedLayer:
    index: int
    operator: str
    name: str
    output: TensorInfo
    snr_db: float | None  # against the float model; None for an output that was never float
    own_snr_db: float | None  # without the earlier layers' errors; None if it only moves codes
    float_reason: str | None  # why it still computes in float, if it does


@dataclass(frozen=True)
class Quantized:
    file_bytes: int
    activations: str
    weights: str
    method: str
    samples: int
    measured_samples: int  # those of them that the SNR figures come from
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    output_snr_db: tuple[float, ...]
    layers: tuple[QuantizedLayer, ...]
    worst: tuple[QuantizedLayer, ...]  # by `own_snr_db`
    warnings: tuple[str, ...]


def to_json(document: object) -> str:
    """Strict JSON: a number that is not finite becomes null."""
    if is_dataclass(document) and not isinstance(document, type):
        document = asdict(document)
    plain = json.loads(json.dumps(document), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2) + "\n"
