"""The code behind a candidate, on a page of its own."""

from collections.abc import Sequence
from typing import ClassVar

from triage.review import Candidate
from triage.tui import code
from triage.tui.layout import BLANK, Lines, paragraphs
from triage.tui.page import Keys, TextPage, key
from triage.tui.source import Place
from triage.tui.theme import MARKS

_AROUND_A_CALL = 12


class CodePage(TextPage):
    """The two methods with their documentation, then the call sites of the example."""

    SELECTABLE = True
    BINDINGS: ClassVar[Keys] = [key("e,enter", "edit", "Open the selected line in $EDITOR", "edit")]

    def __init__(self, candidate: Candidate, sites: Sequence[str]) -> None:
        super().__init__("Code", self._code)
        self._candidate, self._sites = candidate, sites
        self._places: list[Place] = []

    def _code(self, width: int, height: int) -> Lines:
        lines: Lines = []
        self._places = []
        around = _AROUND_A_CALL if self._candidate.rule else height - 1
        for mark, event in (("first", self._candidate.first), ("then", self._candidate.then)):
            if found := code.method(self.source, event or "", MARKS[mark], width):
                lines += [*found[1], BLANK]
                self._places += [found[0]] * (len(found[1]) + 1)
        for place in filter(None, map(self.source.place, self._sites)):
            if place in self._places:
                continue
            shown = code.call_site(self.source, place, width, around)
            start = code.first_line(self.source, place, around)
            lines += [*shown, BLANK]
            self._places += [place, *(Place(place.path, start + at) for at in range(len(shown) - 1)), place]
        return lines or paragraphs(code.MISSING, width)

    def action_edit(self) -> None:
        self.host.edit(self._places[self.rows.cursor] if self._places else None)
