"""Priors, learners and query strategies, on arrays."""
