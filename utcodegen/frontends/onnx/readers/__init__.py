"""Maps each ONNX operator to its reader. Non-standard ones are prefixed with their domain."""

from utcodegen.frontends.onnx.readers import (
    constants,
    dynamic,
    elementwise,
    linear,
    movement,
    normalization,
    pooling,
    qlinear,
    reductions,
    resize,
    weighted,
)
from utcodegen.frontends.onnx.reading import Reader

READERS: dict[str, Reader] = {
    **constants.READERS,
    **dynamic.READERS,
    **elementwise.READERS,
    **linear.READERS,
    **movement.READERS,
    **normalization.READERS,
    **pooling.READERS,
    **qlinear.READERS,
    **reductions.READERS,
    **resize.READERS,
    **weighted.READERS,
}
