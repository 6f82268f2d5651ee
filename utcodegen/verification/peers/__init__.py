"""Compares the reference with another runtime, and explains what differs."""

from utcodegen.verification.peers.outputs import cross_check, require_peer

__all__ = ["cross_check", "require_peer"]
