"""Candidates that are not rules: warnings, papers, files, tests."""
