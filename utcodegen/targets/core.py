"""What is known of a core."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Counter:
    """A free-running timer of the QEMU machine."""

    address: int = 0x4002_8018
    hertz: int = 25_000_000


@dataclass(frozen=True)
class Core:
    name: str
    features: frozenset[str]
    timing: str | None
    gcc_flags: tuple[str, ...]
    zig_flags: tuple[str, ...]
    unicorn_model: str | None
    qemu_machine: str
    boot_address: int  # where that machine looks for its first vector table
    counter: Counter

    def without_fpu(self) -> "Core":
        *_, target, cpu = self.zig_flags
        gcc = (self.gcc_flags[0], "-mfloat-abi=soft")
        zig = ("-target", target.removesuffix("hf"), cpu.partition("+")[0] + "+soft_float")
        return replace(self, gcc_flags=gcc, zig_flags=zig)


def core_from(name: str, facts: dict[str, Any]) -> Core:
    """Reads one table of `boards/cores.toml`."""
    return Core(
        name,
        frozenset(facts["features"]),
        facts.get("timing"),
        tuple(facts["gcc"].split()),
        tuple(facts["zig"].split()),
        facts.get("unicorn"),
        facts["qemu"],
        facts.get("boot", facts.get("flash", 0)),
        Counter(**facts.get("counter", {})),
    )
