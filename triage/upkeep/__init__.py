"""Work on whole sessions: finding the one for an input, adding traces, and merging copies."""
