"""Writes a graph as a model file."""
