"""Help, written from a page's live keys, so that it cannot drift."""

from collections.abc import Callable

from textual.binding import Binding

from triage.tui.layout import GUTTER, Lines, beside, line, wrap
from triage.tui.theme import KEY, QUIET

_KEYS = 9


def key_list(actions: list[list[Binding]], name: Callable[[Binding], str], width: int, height: int) -> Lines:
    lines = []
    for first, *aliases in actions:
        if first.tooltip:
            keys = line((name(first), KEY), ("".join(f" {name(alias)}" for alias in aliases), QUIET))
            lines += beside([keys], wrap(line(first.tooltip), width - _KEYS - GUTTER), _KEYS)
    return lines
