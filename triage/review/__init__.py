"""The review loop and its parts."""
