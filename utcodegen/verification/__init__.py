"""Runs compiled code, to compare it with the reference and with other runtimes, and to time it."""
