"""Rules for the layers that multiply by weights, and for products of two tensors."""
