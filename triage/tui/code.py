"""Source code as lines: a call site in its surroundings, and a method with its documentation."""

import re
from collections.abc import Container
from functools import lru_cache
from pathlib import Path
from textwrap import dedent

from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.text import Text

from triage.source.tree import Place, SourceTree
from triage.text import printable
from triage.tui.layout import Lines, clip, heading, line, paragraphs, tail, wrap
from triage.tui.theme import KEY, QUIET, SELECTED, WARN

_THEME = ANSISyntaxTheme(
    {
        ("Comment",): Style(dim=True),
        ("Keyword",): Style(color="blue"),
        ("Operator", "Word"): Style(color="blue"),
        ("Literal",): Style(color="yellow"),
        ("Literal", "String"): Style(color="green"),
        ("Name", "Function"): Style(bold=True),
        ("Name", "Class"): Style(bold=True),
    }
)
_LONGEST_LINE = 400
MISSING = "This code was not found. Name its folder with --source."


def where(source: SourceTree, place: Place) -> str:
    return f"{place.path.relative_to(source.root).as_posix()}:{place.line}"


def first_line(source: SourceTree, place: Place, height: int) -> int:
    """Where a snippet of this height starts, to have the place in its middle."""
    return max(min(place.line - (height - 1) // 2, len(source.lines(place.path)) - height + 2), 1)


def call_site(
    source: SourceTree,
    place: Place,
    width: int,
    height: int,
    start: int | None = None,
    also: Container[int] = (),
) -> Lines:
    """A heading, and the numbered lines around a place or from `start` on. It marks that line, and `also`."""
    start, whole = start or first_line(source, place, height), source.lines(place.path)
    raw = whole[start - 1 : start + height - 2]
    code = dedent("\n".join(printable(text[:_LONGEST_LINE].expandtabs(4)) for text in raw))
    coloured = _coloured(f"{_left_open(whole[: start - 1], place.path)}\n{code}", place.path.suffix)[1:]
    lines = [heading(line((tail(where(source, place), width - 4), QUIET)), width)]
    for number, text in zip(range(start, start + len(raw)), coloured, strict=False):
        sign = ("▶ ", KEY) if number == place.line else ("↳ ", WARN) if number in also else "  "
        margin = line(sign, (f"{number:>{len(str(len(whole)))}}  ", QUIET))
        if number != place.line:
            lines.append(clip(margin + text, width))
            continue
        for at, part in enumerate(wrap(text, width - len(margin), 3)):
            lines.append(clip(line(" " * len(margin) if at else margin, part), width, pad=True))
            lines[-1].stylize_before(SELECTED)
    return lines[:height]


def _left_open(before: list[str], path: Path) -> str:
    """The docstring or comment that a snippet starts in. Lexing all that precedes it would be slow."""
    text = "\n".join(before)
    if path.suffix == ".py":
        return '"""' * (text.count('"""') % 2)
    return "/*" if text.rfind("/**") > text.rfind("*/") else ""


def method(source: SourceTree, event: str, style: str, width: int) -> tuple[Place, Lines] | None:
    """An event's signature and documentation, if its method is in the source."""
    if not (found := source.definition(event)):
        return None
    path, definition = found
    place = Place(path, definition.line)
    signature = _coloured(printable(definition.signature), path.suffix)[0]
    title = heading(line((tail(event, width - 4), style)), width, line((where(source, place), QUIET)))
    # Prose is wrapped anew, but not lists or indented text.
    doc = re.sub(r"(?<=[^\s:=-])\n(?=[A-Za-z(`]|:\w+:`)", " ", definition.doc)
    return place, [title, *wrap(signature, width), *paragraphs(doc, width, QUIET)]


@lru_cache(256)
def _coloured(code: str, suffix: str) -> list[Text]:
    # Pygments knows most languages by their suffix; a search by file name would import every plugin.
    language = {".kt": "kotlin", ".h": "c"}.get(suffix, suffix[1:])
    return list(Syntax(code, language, theme=_THEME).highlight(code).split(allow_blank=True))
