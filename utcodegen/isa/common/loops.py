"""The limits of a loop of assembly, and how to unroll it within them."""

from utcodegen.targets import Target

LARGEST_OFFSET = 4095  # the most that a load or a store can add to its base register
_LEAST_STEPS = 3  # one in the loop, and the two that some routines keep outside it


def steps_in_loop(target: Target, step_bytes: int, other_bytes: int = 0) -> int:
    """Returns how many steps may be unrolled in a loop that also holds `other_bytes` of code."""
    return max((target.loop_bytes - other_bytes) // step_bytes, _LEAST_STEPS)


def split_loop(count: int, most: int, least_outside: int = 0) -> tuple[int, int, int]:
    """Splits `count` steps into a loop and straight code, with at most `most` steps of code.

    Returns the steps in one turn, the number of turns, and the steps outside the loop. It prefers
    the fewest turns, and then the least code.
    """
    if count <= most:
        return 0, 0, count
    splits = []
    for unroll in range(1, most + 1):
        turns = (count - least_outside) // unroll
        splits.append((turns, unroll + count - unroll * turns, unroll))
    turns, _, unroll = min(split for split in splits if split[1] <= most)
    return unroll, turns, count - unroll * turns
