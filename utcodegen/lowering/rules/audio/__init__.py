"""The Signal operators."""

from utcodegen.lowering.rules.audio import features, fft, streams

RULES = features.RULES | fft.RULES | streams.RULES
