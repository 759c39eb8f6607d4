"""Lines of styled text, fitted to a width. No string here is ever read as markup."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import zip_longest
from typing import TypeAlias

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.style import Style
from rich.text import Text

from triage.rules.messages import without_logger
from triage.text import printable
from triage.traces.templates import WILD
from triage.tui.theme import KEY, QUIET, RULED

Lines: TypeAlias = list[Text]
Part: TypeAlias = str | tuple[str, str] | Text

BLANK = Text()
GUTTER = 4
CONSOLE = Console()
_WORD_START = re.compile(r"(?<=[./#:$_ ])[^./#:$_ ]|(?<=[a-z])[A-Z]")


def line(*parts: Part) -> Text:
    """One line from strings, (string, style) pairs and lines. This is where text is made printable."""
    return Text.assemble(*map(_printable, parts))


def _printable(part: Part) -> Part:
    if isinstance(part, Text):
        return part
    return printable(part) if isinstance(part, str) else (printable(part[0]), part[1])


def wrap(text: Text, width: int, most: int | None = None) -> Lines:
    """At most `most` lines; an ellipsis shows a cut."""
    if text.cell_len <= width:
        return [text]
    width = max(width, 2)
    lines = list((text[: (most + 1) * width] if most else text).wrap(CONSOLE, width, overflow="fold"))
    if most and len(lines) > most:
        lines[most - 1 :] = [clip(lines[most - 1] + lines[most] + "…", width)]
    return lines


def paragraphs(text: str, width: int, style: str = "") -> Lines:
    return [row for part in text.expandtabs(4).splitlines() for row in wrap(line((part, style)), width)]


def clip(text: Text, width: int, *, pad: bool = False) -> Text:
    clipped = text.copy()
    clipped.truncate(max(width, 1), overflow="ellipsis", pad=pad)
    return clipped


ROOM_FOR_LOGGERS = 120


def tail(name: str, width: int) -> str:
    """A name or path shortened to its last words, which say the most. Parameters go first."""
    name = printable(name)
    if width < ROOM_FOR_LOGGERS or cell_len(name) > width:
        name = without_logger(name)
    if cell_len(name) > width:
        name = re.sub(r"\([^()]+\)$", "(…)", name)
    if cell_len(name) <= width:
        return name
    if WILD in name:  # A log's message starts with what happened.
        return set_cell_size(name, max(width - 1, 1)).rstrip() + "…"
    end = set_cell_size(name[: -width - 1 : -1], max(width - 1, 1))[::-1].lstrip()
    word = _WORD_START.search(name, len(name) - len(end), len(name) - len(end) // 2)
    return "…" + (name[word.start() :] if word else end)


def spread(left: Text, right: Text, width: int) -> Text:
    """`right` at the right edge; `left` gives way."""
    return clip(left, width - right.cell_len - 2, pad=True) + "  " + right if right else clip(left, width)


def heading(title: Text, width: int, note: Text = BLANK) -> Text:
    title, note = clip(title, width - 1), (line(" ", note) if note else note)
    if title.cell_len + note.cell_len + 3 > width:
        note = BLANK
    return line(title, " ", ("─" * (width - title.cell_len - note.cell_len - 1), RULED), note)


def beside(left: Lines, right: Lines, width: int) -> Lines:
    """Two columns, the left one `width` wide."""
    return [
        clip(first, width, pad=True) + " " * GUTTER + second
        for first, second in zip_longest(left, right, fillvalue=BLANK)
    ]


def clickable(text: Text, action: str) -> Text:
    """The text, running a Textual action when clicked. An action never holds users' text."""
    linked = text.copy()
    linked.stylize(_link(action))
    return linked


@lru_cache(1024)
def _link(action: str) -> Style:
    return Style.from_meta({"@click": action})


def hint(key: str, label: str, shown: str = "") -> Text:
    """A key and what it does; a click presses it."""
    return clickable(line((shown or key, KEY), (f" {label}", QUIET)), f"app.simulate_key({key!r})")


def hints(parts: Iterable[Text]) -> Text:
    return Text("  ").join(parts)
