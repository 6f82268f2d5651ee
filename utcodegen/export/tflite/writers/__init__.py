"""For each Op, a function of the subgraph, the Op, its inputs and then each output."""

from collections.abc import Callable

from utcodegen.export.tflite.writers import elementwise, movement, others, windows
from utcodegen.ir import Op

WRITERS: dict[type[Op], Callable[..., None]] = {
    **elementwise.WRITERS,
    **movement.WRITERS,
    **others.WRITERS,
    **windows.WRITERS,
}
