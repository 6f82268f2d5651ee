"""Quantizes LayerNorm and similar layers, which divide each row of a tensor by its own magnitude.

Such a layer scales a row of tiny values up to the same size as any other. Its squares span twice as
many bits as its input, so it cannot be quantized one operator at a time like the rest of a model.

In this package, the length of a row is its Euclidean norm. The guard is the epsilon that keeps the
divisor from being 0.
"""
