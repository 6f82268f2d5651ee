"""Post-training quantization, from a float Graph to an integer one."""

from utcodegen.quantizer.balancing import balance_channels
from utcodegen.quantizer.calibration import calibrate
from utcodegen.quantizer.conversion import Conversion, convert, writable
from utcodegen.quantizer.fidelity import Fidelity, measure
from utcodegen.quantizer.integers import require_int32_results, retype_integers
from utcodegen.quantizer.preparation import prepare
from utcodegen.quantizer.recipe import Recipe

__all__ = [
    "Conversion",
    "Fidelity",
    "Recipe",
    "balance_channels",
    "calibrate",
    "convert",
    "measure",
    "prepare",
    "require_int32_results",
    "retype_integers",
    "writable",
]
