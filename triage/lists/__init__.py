"""Candidates that are no rules: warnings, papers, files and tests."""
