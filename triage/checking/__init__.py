"""Accepted rules held against traces."""
