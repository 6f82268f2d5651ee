"""Compares the reference with a peer (TFLite Micro or LiteRT), and explains what differs."""

from utcodegen.verification.peers.outputs import cross_check, require_peer

__all__ = ["cross_check", "require_peer"]
