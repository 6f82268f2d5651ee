"""Operators that treat the last axis as the next piece of an endless stream.

Some also output whether their frames are valid yet. A frame that is not valid holds zeros.
"""

from dataclasses import dataclass

import numpy as np

from utcodegen.ir import (
    BOOL,
    FLOAT32,
    INT16,
    Array,
    Op,
    Shape,
    Tensors,
    TensorType,
    Types,
    Work,
    require,
)
from utcodegen.ops.audio.constraints import last_length, vector_length
from utcodegen.ops.constraints import require_type


def _require_frames_and_flag(frames: TensorType, valid: TensorType) -> None:
    require_type(frames, "output", INT16)
    require_type(valid, "second output", BOOL)


@dataclass(frozen=True)
class Delay(Op):
    """Delays the samples. Its state is a ring buffer and the position of the oldest sample."""

    state_count = 2

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        x, ring, position = inputs
        last_length(x, "input", INT16)
        require_type(outputs[0], "output", INT16)
        return x.shape, ring.shape, position.shape

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, ring, position = (tensor.data for tensor in inputs)
        stream = np.concatenate([np.roll(ring, -position, axis=-1), x], axis=-1)
        out, waiting = np.split(stream, [x.shape[-1]], axis=-1)
        position = (position + x.shape[-1]) % ring.shape[-1]
        return out, np.roll(waiting, position, axis=-1), position


@dataclass(frozen=True)
class Framer(Op):
    """Cuts a frame every `step` samples.

    Its state is recent samples and the frames left to skip.
    """

    size: int
    step: int

    state_count = 2

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        x, history, wait = inputs
        count, rest = divmod(last_length(x, "input", INT16), self.step)
        require(not rest, f"{x.shape[-1]} samples are not whole steps of {self.step}")
        _require_frames_and_flag(*outputs[:2])
        return (*x.shape[:-1], count, self.size), (), history.shape, wait.shape

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, history, wait = (tensor.data for tensor in inputs)
        stream, length = np.concatenate([history, x], axis=-1), x.shape[-1]
        frames = stream[..., np.arange(0, length, self.step)[:, None] + np.arange(self.size)]
        frames[..., : wait.item(), :] = 0
        return frames, wait == 0, stream[..., length:], np.maximum(wait - length // self.step, 0)

    def describe(self) -> str:
        return f"of {self.size} every {self.step}"


@dataclass(frozen=True)
class Stacker(Op):
    """Joins every `step`th input to the inputs before it.

    Until there are enough, copies of the first input fill the history. The state is the latest
    inputs, the number of runs left to skip, and whether it has run yet.
    """

    step: int

    state_count = 3

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        x, history, wait, started = inputs
        vector_length(x, "input", INT16)
        _require_frames_and_flag(*outputs[:2])
        return (history.size + x.size,), (), history.shape, wait.shape, started.shape

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, history, wait, started = (tensor.data for tensor in inputs)
        stack = np.concatenate([history if started else np.resize(x, history.shape), x])
        valid = wait == 0
        return (
            stack * valid,
            valid,
            stack[x.size :],
            np.where(valid, self.step, wait) - 1,
            np.array(True),
        )


@dataclass(frozen=True)
class OverlapAdd(Op):
    """Adds frames that start `step` apart. Its state is the part that later frames overlap."""

    step: int

    state_count = 1

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        x, carry = inputs
        last_length(x, "input", INT16, FLOAT32)
        require_type(outputs[0], "output", x.dtype)
        return (*x.shape[:-2], x.shape[-2] * self.step), carry.shape

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, carry = (tensor.data for tensor in inputs)
        silence, finished = np.zeros((*x.shape[:-2], self.step), x.dtype), []
        for frame in np.moveaxis(x, -2, 0):
            total = np.concatenate([carry, silence], axis=-1)
            if x.dtype == INT16:
                total = np.clip(total.astype(np.int32) + frame, -32768, 32767)
            else:
                total += frame
            finished.append(total[..., : self.step])
            carry = total[..., self.step :]
        return np.concatenate(finished, axis=-1), carry

    def work(self, inputs: Types, outputs: Types) -> Work:
        return Work(inputs[0].shape[-2], 0)

    def describe(self) -> str:
        return f"every {self.step}"
