"""The parts of a review: what is asked next, and what the reviewer is shown."""
