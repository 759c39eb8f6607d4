"""Estimates, stop rules and rechecks, on arrays."""
