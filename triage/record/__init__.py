"""The recorder of Python calls."""
