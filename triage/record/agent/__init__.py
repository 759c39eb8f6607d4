"""The part that runs inside the recorded program: the standard library only, and nothing else of triage."""
