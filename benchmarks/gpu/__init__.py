"""Checks and times Ingot on a GPU machine that has neither its sources nor its compiler."""
