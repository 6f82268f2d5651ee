"""Compiles quantized neural networks to bit-exact C++ for Cortex-M microcontrollers.

The names in `__all__` are the public interface. Every submodule but `quant` is private.
"""

import importlib
from typing import TYPE_CHECKING

from utcodegen.errors import (
    DeviceError,
    DoesNotFitError,
    Error,
    InputError,
    MismatchError,
    ModelError,
    ToolError,
)
from utcodegen.options import Connection, Reading
from utcodegen.version import VERSION

if TYPE_CHECKING:
    from utcodegen import quant
    from utcodegen.api.custom import CustomLayer, CustomOperator
    from utcodegen.api.functions import compile, evaluate, profile, read_samples, run, verify
    from utcodegen.api.loading import inspect, load
    from utcodegen.api.quantizing import quantize
    from utcodegen.api.simulation import Simulation, simulate
    from utcodegen.driver.model import Model
    from utcodegen.report.data import Inspection, Profile, Quantized, Report, Verification
    from utcodegen.report.findings import Evaluation
    from utcodegen.samples import Dataset
else:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that the command line starts quickly."""
        if name == "quant":
            return importlib.import_module("utcodegen.quant")
        # The lightest modules come first, so that a name loads no more than it needs.
        modules = "report.data api.custom api.loading api.simulation api.functions api.quantizing"
        for module in modules.split() if name in __all__ else ():
            if found := getattr(importlib.import_module(f"utcodegen.{module}"), name, None):
                return found
        raise AttributeError(f"module 'utcodegen' has no attribute {name!r}")


__version__ = VERSION

__all__ = [
    "Connection",
    "CustomLayer",
    "CustomOperator",
    "Dataset",
    "DeviceError",
    "DoesNotFitError",
    "Error",
    "Evaluation",
    "InputError",
    "Inspection",
    "MismatchError",
    "Model",
    "ModelError",
    "Profile",
    "Quantized",
    "Reading",
    "Report",
    "Simulation",
    "ToolError",
    "Verification",
    "compile",
    "evaluate",
    "inspect",
    "load",
    "profile",
    "quant",
    "quantize",
    "read_samples",
    "run",
    "simulate",
    "verify",
]
