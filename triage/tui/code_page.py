"""The code behind a candidate, on a page of its own."""

from collections.abc import Sequence
from typing import ClassVar

from triage.review.loop import Candidate
from triage.source.tree import Place
from triage.tui import code
from triage.tui.layout import BLANK, Lines, paragraphs
from triage.tui.page import Keys, TextPage, key
from triage.tui.theme import MARKS

_AROUND_A_CALL = 12


class CodePage(TextPage):
    """The rule's methods with their documentation, then the call sites of the example."""

    SELECTABLE = True
    BINDINGS: ClassVar[Keys] = [
        key("tab", "section", "To the next method or call site", "next"),
        key("e,enter", "edit", "Open the selected method or call in $EDITOR", "edit"),
    ]

    def __init__(self, candidate: Candidate, sites: Sequence[str]) -> None:
        super().__init__("Code", self._code)
        self._candidate, self._sites = candidate, sites
        self._sections: dict[int, Place] = {}
        """By the row at which each starts."""

    def _code(self, width: int, height: int) -> Lines:
        rule, marks = self._candidate.rule, dict[str, str]()
        for mark, side in zip(("first", "then", "until"), rule.sides if rule else (), strict=False):
            marks |= {call.name: MARKS[mark] for call in side if call.name not in marks}
        methods = [code.method(self.source, event, style, width) for event, style in marks.items()]
        around = _AROUND_A_CALL if rule else height - 1
        places = filter(None, map(self.source.place, self._sites))
        calls = [(place, code.call_site(self.source, place, width, around)) for place in places]
        lines: Lines = []
        self._sections = {}
        for place, section in [*filter(None, methods), *calls]:
            self._sections[len(lines)] = place
            lines += [*section, BLANK]
        return lines or paragraphs(code.MISSING, width)

    def action_section(self) -> None:
        start = next((start for start in self._sections if start > self.rows.cursor), 0)
        self.rows.select(start)
        self.rows.scroll_to(y=start, animate=False)

    def action_edit(self) -> None:
        above = [place for start, place in self._sections.items() if start <= self.rows.cursor]
        self.host.edit(above[-1] if above else None)
