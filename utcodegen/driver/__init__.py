"""Runs the compiler's stages in order, from a graph to source files that fit a board."""
