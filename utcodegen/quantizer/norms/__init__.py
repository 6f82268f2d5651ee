"""Layers that divide each row of a tensor by its own level: LayerNorm and its kin.

Such a layer makes a quiet row as loud as any other. Its squares therefore span twice as many bits
as its input, and cannot be quantized one operator at a time like the rest of a model.
"""
