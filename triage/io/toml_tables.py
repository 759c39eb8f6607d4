"""A TOML file as a list of its tables, so that one can be changed, added or removed and no other moves.

tomlkit edits a single table. Given a whole file, it would gather the `[[tables]]` of one name in one place.
"""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile, takewhile
from typing import Any

import tomlkit

from triage.io.spreadsheet import as_json

_HEADER = re.compile(r"""^[ \t]*\[\[?[ \t]*["']?(\w+)["']?[ \t]*]]?[ \t]*(?:#.*)?$""", re.MULTILINE)
_LONG_QUOTE = re.compile("\"{3}|'{3}")
_parsed = lru_cache(1 << 15)(tomllib.loads)
"""A review edits its file after each answer, and nearly all tables are then as they were."""


@dataclass(eq=False)
class Table:
    name: str
    """Empty for the keys at the top of the file."""
    text: str
    """Its header and keys, with the comments among them and those that touch them above and below."""
    after: str = ""
    """The blank lines and free-standing comments up to the next table."""

    @property
    def values(self) -> dict[str, Any]:
        document = _parsed(self.text)
        table = document[self.name] if self.name else document
        return dict(table[0] if isinstance(table, list) else table)

    def rename(self, name: str) -> None:
        self.text = _HEADER.sub(lambda header: header[0].replace(self.name, name, 1), self.text, count=1)
        self.name = name

    def set(self, key: str, value: Any) -> None:
        """Change, add or (with None) remove a key. A list keeps the comments of the items that stay."""
        if (before := self.values.get(key)) == value:
            return
        document = tomlkit.parse(self.text)
        table: Any = document[self.name] if self.name else document
        table = table[0] if isinstance(table, list) else table
        if value is None:
            del table[key]
        elif isinstance(before, list) and isinstance(value, list):
            for at in reversed([at for at, item in enumerate(before) if item not in value]):
                del table[key][at]
            table[key].extend(_as_item(item) for item in value if item not in before)
        else:
            table[key] = _as_item(value)
        self.text = document.as_string()


class Tables:
    def __init__(self, text: str) -> None:
        """`text` is valid TOML with Unix line ends."""
        self._ends_line = text.endswith("\n") or not text
        text = text if self._ends_line else f"{text}\n"
        self._tables: list[Table] = []
        name, start = "", 0
        for header in _HEADER.finditer(text):
            # What looks like a header within a long string or a list has no valid TOML before it.
            with suppress(tomllib.TOMLDecodeError):
                _parsed(before := text[start : header.start()])
                above = "".join(_last_lines(before, "#"))
                # The comments that open a file are about the file.
                above = "" if above == before and not name else above
                self._tables.append(_table(name, before.removesuffix(above)))
                name, start = header[1], header.start() - len(above)
        self._tables.append(_table(name, text[start:]))

    def __str__(self) -> str:
        text = "".join(table.text + table.after for table in self._tables)
        return text if self._ends_line else text.removesuffix("\n")

    @property
    def top(self) -> Table:
        return self._tables[0]

    def named(self, *names: str) -> list[Table]:
        return [table for table in self._tables if table.name in names]

    def add(self, name: str, texts: Iterable[str], behind: Table | None = None) -> None:
        """Put new tables behind this one, or else at the end of the file."""
        if not (tables := [Table(name, f"{text}\n", "\n") for text in texts]):
            return
        behind = behind or self._tables[-1]
        tables[-1].after, behind.after = behind.after, "\n" * bool(behind.text)
        at = self._tables.index(behind) + 1
        self._tables[at:at] = tables

    def remove(self, table: Table) -> None:
        """Take a table out, with its own comments. The free-standing ones around it stay."""
        at = self._tables.index(table)
        previous = self._tables[at - 1]
        if previous.after.strip():
            previous.after = previous.after.rstrip("\n") + "\n" + table.after
        else:
            previous.after = table.after
        del self._tables[at]


def _as_item(value: Any) -> Any:
    """Spell text, a number or a list of them as JSON does. tomlkit writes escapes that tomllib refuses."""
    return tomlkit.value(
        as_json(value.encode(errors="replace").decode() if isinstance(value, str) else value)
    )


def _table(name: str, text: str) -> Table:
    """Make a table, whose own text ends at the first blank line behind its last key."""
    after = "".join(dropwhile(str.strip, _last_lines(text, "#", "")))
    return Table(name, text.removesuffix(after), after)


def _last_lines(text: str, *starts: str) -> list[str]:
    """Return the lines at the end of the text that start with one of these, where "" means blank."""
    lines = [f"{line}\n" for line in text.split("\n")[:-1]]
    # A line with three quotes may close a long string, and be no comment.
    last = takewhile(lambda line: line.strip()[:1] in starts and not _LONG_QUOTE.search(line), lines[::-1])
    return [*last][::-1]
