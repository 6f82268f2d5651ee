"""Turns generated sources into a project folder, with linked firmware and a report."""
