"""The limits of a loop of assembly, and how to unroll it within them."""

LOOP_BYTES = 1024  # the instruction cache in front of an STM32F4's or L4's flash
LARGEST_OFFSET = 4095  # of a load or a store


def split_loop(count: int, most: int, least_outside: int = 0) -> tuple[int, int, int]:
    """Splits `count` steps into (unroll, turns, outside the loop), with `most` steps of code.

    It takes the fewest turns, and then the least code.
    """
    if count <= most:
        return 0, 0, count
    splits = []
    for unroll in range(1, most + 1):
        turns = (count - least_outside) // unroll
        splits.append((turns, unroll + count - unroll * turns, unroll))
    turns, _, unroll = min(split for split in splits if split[1] <= most)
    return unroll, turns, count - unroll * turns
