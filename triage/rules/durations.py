"""Lengths of time as a rule spells them, such as `90s` or `1h`."""

import re

from triage.errors import TriageError

UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
"""In milliseconds."""
ROUND: list[str] = re.findall(
    r"\w+", "100ms 200ms 500ms 1s 2s 5s 10s 30s 1m 2m 5m 10m 30m 1h 2h 6h 12h 1d 2d 7d 14d 30d"
)


def milliseconds(text: str) -> int:
    """Read a length of time. An empty text is 0."""
    found = re.fullmatch(r" *([0-9]{1,8}(?:\.[0-9]{1,8})?) *(ms|[dhms]) *", text)
    length = round(float(found[1]) * UNITS[found[2]]) if found else 0
    if text and not length:
        raise TriageError(f'`within` is {text!r}; give a time such as "500ms", "90s", "5m", "1h" or "2d"')
    return length


def spelled(length: int) -> str:
    """Write milliseconds in the largest unit that needs no fraction."""
    unit = next(unit for unit, size in UNITS.items() if length % size == 0)
    return f"{length // UNITS[unit]}{unit}" if length else ""
