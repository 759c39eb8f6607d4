"""Accepted rules in other tools' formats."""
