"""The two files through which every runner takes samples and gives results."""

from collections.abc import Callable

INPUTS, RESULTS = "inputs.bin", "results.bin"  # `templates/harness.cpp.j2` defines their contents

Written = Callable[[int], None]  # is told from time to time how many bytes of results there are
