"""The errors that a user can cause and mend."""


class TriageError(Exception):
    """Bad input or usage. The message is one line: the file, the place, the cause, and what to do."""
