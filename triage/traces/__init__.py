"""From files to one integer-coded log."""
