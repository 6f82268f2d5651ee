"""The kernels of each instruction set. Each folder offers one `Backend`.

The assembly that goes with a folder has the same name under `runtime/ut/micro/`.
"""

from utcodegen.isa.armv6m import Armv6m
from utcodegen.isa.armv7m import Armv7m
from utcodegen.isa.dsp import Dsp
from utcodegen.isa.mve import Helium
from utcodegen.isa.portable import Portable
from utcodegen.lowering.backend import Backend
from utcodegen.targets import Target

# A core that has one of these also has those after it, whose kernels would be slower.
_SCALAR: dict[str, type[Backend]] = {"dsp": Dsp, "armv7m": Armv7m, "armv6m": Armv6m}
_VECTOR: dict[str, type[Backend]] = {"mve": Helium}


def backends_for(target: Target) -> tuple[Backend, ...]:
    """Returns the backends that offer kernels for each layer. The lowering takes the best."""
    scalar, vector = (
        [backend for name, backend in group.items() if name in target.instruction_sets]
        for group in (_SCALAR, _VECTOR)
    )
    return tuple(backend(target) for backend in (*scalar[:1], *vector, Portable))
