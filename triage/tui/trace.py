"""The whole trace around an example, and the code behind it."""

from typing import ClassVar

import numpy as np
from rich.text import Text
from textual.app import ComposeResult

from triage.arrays import Ints
from triage.rules.excerpts import Line, TraceView
from triage.rules.keys import SCOPE
from triage.source.site import Site
from triage.source.tree import Place
from triage.tui import card, code
from triage.tui.examples import ExampleView, event_row
from triage.tui.layout import BLANK, Lines, line, spread, tail
from triage.tui.page import Keys, ListPage, key, titled
from triage.tui.theme import QUIET
from triage.tui.widgets import Drawing


class TracePage(ListPage):
    BINDINGS: ClassVar[Keys] = [
        key("right_square_bracket,right", "jump(1)", "Jump between the rule's events", "next"),
        key("left_square_bracket,left", "jump(-1)", "Jump between the rule's events", "previous"),
        key("o", "narrow", "Show only this example's object, or every event", "one object"),
        key("e", "edit", "Open the selected call in $EDITOR", "edit"),
    ]

    def __init__(self, evidence: ExampleView) -> None:
        super().__init__()
        self._evidence = evidence
        log, rule = evidence.log, evidence.rule
        self._view = view = TraceView(log, rule, evidence.scope, evidence.side.position)
        self._shown: Ints = np.arange(len(view))
        self._marked = np.flatnonzero(view.marks)
        self._threaded = log.thread is not None and bool(np.ptp(log.thread[view.start : view.stop]))

    def body(self) -> ComposeResult:
        yield self.rows
        if any(map(self.source.place, self._evidence.sites())):
            yield Drawing(self._code, id="code")

    def on_mount(self) -> None:
        self.rows.show(len(self._shown), self._view.focus)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "narrow" or SCOPE[self._evidence.scope].by_object

    def top(self, width: int) -> Lines:
        at = line((f"event {self._at + 1:,} of {len(self._view):,}", QUIET))
        return titled(line((tail(self._view.trace, width - at.cell_len - 2), "bold")), at, width)

    def status(self, width: int) -> Text:
        caller = Site.parse(self._selected.site).function
        right = line((f"called in {tail(caller, width // 3)}" if caller else "", QUIET))
        return spread(card.brief(self._evidence.rule, width - right.cell_len - 2), right, width)

    def row(self, index: int, width: int) -> Text:
        event = self._view[int(self._shown[index])]
        columns = [] if self._evidence.log.object is None else [("#", event.object)]
        columns += [("thread ", event.thread)] if self._threaded else []
        detail = "".join(
            ("" if number is None else f"{name}{number}").rjust(len(name) + 6) for name, number in columns
        )
        return line(event_row(event, event.depth, width - len(detail)), (detail, QUIET))

    @property
    def _at(self) -> int:
        return int(self._shown[self.rows.cursor])

    @property
    def _selected(self) -> Line:
        return self._view[self._at]

    def _place(self) -> Place | None:
        return self.source.place(self._selected.site)

    def _code(self, width: int, height: int) -> Lines:
        place = self._place()
        return code.call_site(self.source, place, width, height) if place else [BLANK]

    def action_jump(self, direction: int) -> None:
        ahead = self._marked[(self._marked - self._at) * direction > 0][::direction]
        if len(ahead):
            self.rows.select(int(np.searchsorted(self._shown, ahead[0])), centre=True)

    def action_narrow(self) -> None:
        at, whole = self._at, len(self._shown) == len(self._view)
        self._shown = self._view.unit_rows if whole else np.arange(len(self._view))
        self.rows.show(len(self._shown), int(np.searchsorted(self._shown, at)))

    def action_edit(self) -> None:
        self.host.edit(self._place())
