"""Maps each Op to its writer, which takes the subgraph, the Op, its inputs and each output."""

from collections.abc import Callable

from utcodegen.export.tflite.writers import elementwise, movement, others, windows
from utcodegen.ir import Op

WRITERS: dict[type[Op], Callable[..., None]] = {
    **elementwise.WRITERS,
    **movement.WRITERS,
    **others.WRITERS,
    **windows.WRITERS,
}
