"""Operators that multiply by weights, and products of two tensors."""
