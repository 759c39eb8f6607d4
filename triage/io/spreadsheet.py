"""CSV cells that a spreadsheet and a terminal take as text, and that read back as they were."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from triage.text import printable

_FORMULA = ("=", "+", "-", "@")
_NOT_PLAIN_ASCII = re.compile(r"[^\n -~]")


def as_json(value: object, indent: int | None = None) -> str:
    """JSON that keeps every alphabet readable, and escapes what a terminal would obey."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _NOT_PLAIN_ASCII.sub(lambda c: c[0] if printable(c[0]) == c[0] else f"\\u{ord(c[0]):04x}", text)


def guard(text: str) -> str:
    """Return text as a safe cell: an apostrophe before a formula, and JSON for what it could not keep."""
    if text != printable(text).strip() or text.startswith("'"):
        return f"'{as_json(text)}"
    return f"'{text}" if text.startswith(_FORMULA) else text


def unguard(cell: str) -> str:
    if cell.startswith("'\""):
        with suppress(ValueError):
            return str(json.loads(cell[1:]))
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """Return the rows as CSV, with every string guarded. Numbers stay numbers."""
    out = io.StringIO()
    guarded = ([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(out, lineterminator="\n").writerows(guarded)
    return out.getvalue()
