"""Layers on which TFLite is wrong, each with its true result."""
