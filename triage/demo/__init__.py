"""What `triage demo` reviews: a small program, and a recording of its tests in tests/demo."""
