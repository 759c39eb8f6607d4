"""The one file that holds a review."""
