"""Source code as lines: a call site in its surroundings, and a method with its documentation."""

from functools import lru_cache
from textwrap import dedent

from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.text import Text

from triage.text import printable
from triage.tui.layout import Lines, heading, line, paragraphs, tail, wrap
from triage.tui.source import Place, Source
from triage.tui.theme import KEY, QUIET, SELECTED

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


def where(source: Source, place: Place) -> str:
    return f"{place.path.relative_to(source.root).as_posix()}:{place.line}"


def first_line(source: Source, place: Place, height: int) -> int:
    """Where a snippet of this height starts."""
    return max(min(place.line - height // 2, len(source.lines(place.path)) - height + 1), 1)


def call_site(source: Source, place: Place, width: int, height: int, scrolled: int = 0) -> Lines:
    """A heading, and the numbered lines around a place, with its own marked."""
    height -= 1
    centre = place.line + scrolled + (height // 2 if scrolled and place.line == 1 else 0)
    start = first_line(source, Place(place.path, centre), height)
    raw = source.lines(place.path)[start - 1 : start - 1 + height]
    code = dedent("\n".join(printable(text[:_LONGEST_LINE].expandtabs(4)) for text in raw))
    digits = len(str(start + height))
    lines = [heading(line((tail(where(source, place), width - 4), QUIET)), width)]
    for number, text in zip(range(start, start + len(raw)), _coloured(code, place.path.name), strict=False):
        here = number == place.line
        lines.append(line(("▶ " if here else "  ", KEY), (f"{number:>{digits}}  ", QUIET), text))
        if here:
            lines[-1].truncate(width, pad=True)
            lines[-1].stylize_before(SELECTED)
    return lines


def method(source: Source, event: str, style: str, width: int) -> tuple[Place, Lines] | None:
    """An event's signature and documentation, if its method is in the source."""
    if not (found := source.definition(event)):
        return None
    path, definition = found
    place = Place(path, definition.line)
    signature = _coloured(printable(definition.signature), path.name)[0]
    title = heading(line((tail(event, width - 4), style)), width, line((where(source, place), QUIET)))
    return place, [title, *wrap(signature, width), *paragraphs(definition.doc, width, QUIET)]


@lru_cache(256)
def _coloured(code: str, file_name: str) -> list[Text]:
    text = Syntax(code, _lexer(file_name.rpartition(".")[2]), theme=_THEME).highlight(code)
    return list(text.split(allow_blank=True))


def _lexer(suffix: str) -> str:
    """Pygments knows most languages by their suffix; a search by file name would import every plugin."""
    return {"py": "python", "pyi": "python", "kt": "kotlin", "h": "c"}.get(suffix, suffix)
