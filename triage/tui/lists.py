"""Lists of candidates, any of which can be answered: a search of all, or a chosen few."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from rich.text import Text
from textual.app import ComposeResult

from triage.arrays import Ints
from triage.review.browse import FILTERS
from triage.review.loop import Candidate, Step
from triage.tui import card
from triage.tui.dialogs import EventPicker, field
from triage.tui.judging import ANSWER_KEYS, Judging
from triage.tui.layout import BLANK, Lines, line, spread, tail, wrap
from triage.tui.page import Keys, ListPage, key, titled
from triage.tui.subject import CandidatePage
from triage.tui.theme import QUIET, RULED, WARN
from triage.tui.widgets import Drawing

_FILTER_NAMES = {"none": "open", "accept": "accepted", "reject": "rejected", "skip": "skipped"}


class CandidateList(Judging, ListPage):
    """Rows keep their places when they are answered, so that the cursor never lands on a surprise."""

    _answered_at = 0

    def at(self, index: int) -> Candidate:
        raise NotImplementedError

    @property
    def shown(self) -> Candidate | None:
        return self.at(self.rows.cursor) if self.rows.count else None

    def body(self) -> ComposeResult:
        yield self.rows
        yield Drawing(self._detail, id="detail")

    def _detail(self, width: int, height: int) -> Lines:
        lines = [line(("─" * width, RULED))]
        if not (shown := self.shown):
            return [*lines, line(("Nothing here", QUIET))]
        lines += wrap(card.sentence(shown, width), width, 2)
        return [*lines, card.counts(shown), *card.said(shown, width)]

    async def answered(self) -> None:
        self._answered_at = self.rows.cursor
        self.rows.move(1)

    def undone(self, step: Step) -> None:
        """The cursor returns to the row, so that the next key can give the answer that was meant."""
        if self._answered_at < self.rows.count and self.at(self._answered_at) in step.candidates:
            self.rows.select(self._answered_at)

    async def action_open(self) -> None:
        if self.shown:
            await self.app.push_screen(CandidatePage(self.shown))


class ChosenList(CandidateList):
    """A few candidates, each with a word on why it is here."""

    BINDINGS: ClassVar[Keys] = [*ANSWER_KEYS, key("enter", "open", "Open it with its examples", "open")]

    def __init__(self, title: Text, chosen: Sequence[tuple[str, Candidate]]) -> None:
        super().__init__()
        self._heading, self._chosen = title, chosen

    def on_mount(self) -> None:
        self.rows.show(len(self._chosen))

    def top(self, width: int) -> Lines:
        return titled(self._heading, BLANK, width)

    def at(self, index: int) -> Candidate:
        return self.fresh(self._chosen[index][1])

    def row(self, index: int, width: int) -> Text:
        why = line((self._chosen[index][0], QUIET))
        return spread(card.row(self.at(index), width - why.cell_len - 2), why, width)


class SearchPage(CandidateList):
    BINDINGS: ClassVar[Keys] = [
        *ANSWER_KEYS,
        key("enter", "open", "Leave the search words; then, open a candidate with its examples", "open"),
        key("tab,f", "filter(1)", "Step through the filters by verdict", "verdict"),
        key("shift+tab", "filter(-1)", "Step through the filters by verdict"),
        key("e", "event", "Filter by an event, or stop doing so", "event"),
        key("slash", "search", "Change the search words"),
    ]

    def __init__(self, verdict: str | None = None) -> None:
        super().__init__()
        self._field = field(placeholder="words to search for")
        self._verdict = verdict
        self._event: str | None = None
        self._searched: object = None
        self._found: Ints = np.arange(0)

    def body(self) -> ComposeResult:
        yield self._field
        yield from super().body()

    def on_mount(self) -> None:
        self.set_focus(None if self._verdict else self._field)
        self.on_input_changed()

    def on_input_changed(self) -> None:
        """Keys can overtake this message, so each action that reads the rows calls it too."""
        wanted = self._field.value, self._event, self._verdict
        if wanted != self._searched:
            self._searched = wanted
            self._found = self.review.search(self._field.value, event=self._event, verdict=self._verdict)
            self.rows.show(len(self._found))
            self.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.review.events) if action == "event" else super().check_action(action, parameters)

    def top(self, width: int) -> Lines:
        verdict = _FILTER_NAMES.get(self._verdict or "", self._verdict)
        title = line(
            ("Search", "bold"),
            (f"  {verdict}" if verdict else "", WARN),
            (f"  on {tail(self._event, width // 2)}" if self._event else "", "cyan"),
        )
        return titled(title, line((f"{len(self._found):,} of {len(self.review):,}", QUIET)), width)

    def status(self, width: int) -> Text:
        typing = line(("Enter or ↓ moves to the list, where y and n answer", QUIET))
        return typing if self.focused else super().status(width)

    def at(self, index: int) -> Candidate:
        return self.review.candidate(int(self._found[index]), fresh=False)

    def row(self, index: int, width: int) -> Text:
        return card.row(self.at(index), width)

    def action_move(self, rows: int) -> None:
        self._stop_typing()
        super().action_move(rows)

    def action_pick(self, row: int) -> None:
        self._stop_typing()
        super().action_pick(row)

    async def action_open(self) -> None:
        if self.focused:
            self._stop_typing()
        else:
            await super().action_open()

    def action_search(self) -> None:
        self.set_focus(self._field)

    def action_filter(self, step: int) -> None:
        """Step to the next filter that has any candidate."""
        filters = [None, *FILTERS][::step]
        at = filters.index(self._verdict) + 1
        self._verdict = next(
            name
            for name in filters[at:] + filters[:at]
            if name is None or len(self.review.search(verdict=name))
        )
        self.on_input_changed()

    async def action_event(self) -> None:
        if self._event is None:
            await self.app.push_screen(
                EventPicker("Rules on which event?", self.shown_events(), self._filter_by)
            )
        else:
            await self._filter_by(None)

    async def _filter_by(self, event: str | None) -> None:
        self._event = event
        self.on_input_changed()

    def _stop_typing(self) -> None:
        self.set_focus(None)
        self.on_input_changed()
