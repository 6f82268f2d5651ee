"""How the routines of the DSP extension are named."""

from utcodegen.program import Isa

DSP = Isa("dsp", "DSP")
