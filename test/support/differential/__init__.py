"""Generates programs, runs them on every target beside an oracle, and shrinks those that fail."""
