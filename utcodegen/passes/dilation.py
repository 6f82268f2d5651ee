"""Restores dilated convolutions, which TensorFlow writes as undilated ones on shuffled pixels."""

from dataclasses import replace

import numpy as np

from utcodegen.ir import Array, Graph, Node, Slide, Window
from utcodegen.ops.layout import Reshape
from utcodegen.ops.strided import Strided, batch_to_space, positions, space_to_batch
from utcodegen.ops.weighted.conv import Conv2D, DepthwiseConv2D
from utcodegen.passes.rewriting import Replacement, Upstream, in_place_of, resized, rewrite


def restore_dilation(graph: Graph) -> Graph:
    """Replaces SPACE_TO_BATCH, a convolution and BATCH_TO_SPACE by one dilated convolution.

    Later passes fold in their padding and cropping.
    """
    return rewrite(graph, _rule)


def _rule(back: Node, upstream: Upstream) -> Replacement:
    conv = upstream.private_writer(back.inputs[0]) if isinstance(back.op, Strided) else None
    if not (conv and isinstance(conv.op, Conv2D | DepthwiseConv2D)):
        return None
    (x, *others), (out,) = conv.inputs, conv.outputs
    there = upstream.writer(x)
    if not (there and isinstance(there.op, Strided)):
        return None
    shuffle = there.op.picked().reshape(x.type.shape)
    block = _block_of(shuffle) if there.inputs[0].type.size == x.type.size else None
    old = conv.op.window
    if block is None or (old.vertical.stride, old.horizontal.stride) != (1, 1):
        return None
    unshuffle = batch_to_space(positions(out.type.shape), block)
    assert isinstance(back.op, Strided)
    if not np.array_equal(back.op.walk.numbers(), unshuffle.ravel()):
        return None
    image = resized(x, batch_to_space(shuffle, block).shape)
    result = resized(out, unshuffle.shape)
    window = Window(_dilated(old.vertical, block[0]), _dilated(old.horizontal, block[1]))
    dilated = Node(replace(conv.op, window=window), (image, *others), (result,), conv.origin)
    reshape = Node(Reshape(image.type.shape), there.inputs, (image,), there.origin)
    return reshape, *in_place_of(back, dilated)


def _block_of(shuffle: Array) -> tuple[int, int] | None:
    """Returns the block size of the SPACE_TO_BATCH that does this shuffle, or None if none does."""
    batch, height, width, depth = shuffle.shape
    across = int(shuffle[0, 0, 1, 0]) // depth if width > 1 else 1
    down = int(shuffle[0, 1, 0, 0]) // max(across * width * depth, 1) if height > 1 else 1
    if min(down, across) < 1 or batch % (down * across):
        return None
    images = positions((batch // (down * across), height * down, width * across, depth))
    return (down, across) if (space_to_batch(images, (down, across)) == shuffle).all() else None


def _dilated(slide: Slide, factor: int) -> Slide:
    dilation, before, after = (n * factor for n in (slide.dilation, slide.before, slide.after))
    return replace(slide, dilation=dilation, before=before, after=after)
