"""Operators that keep state from one run to the next."""
