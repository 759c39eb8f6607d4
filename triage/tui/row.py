"""What a list's row shows under its title: its text, and its code where that is at hand."""

import re

from triage.lists.table import Table, digest_around
from triage.source.site import Site
from triage.source.tree import Place, SourceTree
from triage.tui import code
from triage.tui.layout import BLANK, Lines, hint, line, paragraphs
from triage.tui.theme import QUIET, WARN

_LONGEST_TEXT = 20_000
_LEAST_CODE = 8
"""A problem's trace is shown below its code if that leaves so many lines of code."""


class RowView:
    def __init__(self, table: Table, row: int, source: SourceTree) -> None:
        self.row, self.source, self.text = row, source, table.texts[row][:_LONGEST_TEXT]
        self._site, self._digest = Site.parse(table.places[row]), table.digests[row] if table.digests else ""
        self._about, _, rest = self.text.partition("\n\n") if self._site.line else ("", "", "")
        self.trace = rest if table.is_of_problems else ""
        self._scrolled = 0

    def sites(self) -> list[str]:
        """Its place as it is now, since one may mend a problem while others in its file are still to come."""
        return [self._site._replace(line=self._line_now() or self._site.line).place]

    def step(self, step: int) -> None:
        self._scrolled += 3 * step

    def draw(self, width: int, height: int) -> Lines:
        place = self.source.place(self.sites()[0]) if self._site.path else None
        return self._code(place, width, height - 1) if place else self._text(width, height - 1)

    def _line_now(self) -> int | None:
        """Return the nearest line that reads as the row's did, or None if there is none."""
        was = self._site.line
        if not (was and self._digest and (place := self.source.place(self._site.path))):
            return was
        lines = self.source.lines(place.path)
        nearest = sorted(range(1, len(lines) + 1), key=lambda number: abs(number - was))
        return next((number for number in nearest if digest_around(lines, number) == self._digest), None)

    def _text(self, width: int, height: int) -> Lines:
        text = paragraphs(self.text, min(width, 110)) or [line(("It has no text.", QUIET))]
        self._scrolled = max(min(self._scrolled, len(text) - height), 0)
        lines = text[self._scrolled : self._scrolled + height]
        more = self._scrolled + height < len(text)
        return [*lines[:-1], hint("down", "more", "↓")] if more else lines

    def _code(self, place: Place, width: int, height: int) -> Lines:
        """The text's first paragraph, the code, and a problem's trace if there is room for it."""
        above = [*paragraphs(self._about, width)[: height // 3], BLANK] if self._about else []
        if self._digest and not self._line_now():
            above[-1:] = [line(("This code has been edited since the list was made.", WARN))]
        below = [BLANK, *paragraphs(self.trace, width, QUIET)] if self.trace else []
        below = below if len(above) + len(below) + _LEAST_CODE <= height else []
        room, moved = height - len(above) - len(below), place.line - (self._site.line or 0)
        # Its words may name the way out, as in "if `parse()` on line 42 raises".
        ways = [
            int(at) + moved for at in re.findall(r"\bon line (\d{1,9})\b", self._about.partition("\n")[0])
        ]
        usual, last = code.first_line(self.source, place, room), len(self.source.lines(place.path))
        usual = max(usual, min(max(ways, default=0) - room + 3, place.line))
        self._scrolled = max(min(self._scrolled, last - room + 2 - usual), 1 - usual)
        return above + code.call_site(self.source, place, width, room, usual + self._scrolled, ways) + below
