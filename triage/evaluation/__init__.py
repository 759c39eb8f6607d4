"""Simulated reviews, metrics and cross-validation."""
