"""The two files through which every runner takes samples and gives results."""

from collections.abc import Callable

INPUTS, RESULTS = "inputs.bin", "results.bin"  # `templates/harness.cpp.j2` defines their contents

# A progress callback, which is given the number of bytes of results so far.
Written = Callable[[int], None]
