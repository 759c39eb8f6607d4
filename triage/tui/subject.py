"""A page that shows one question with its evidence, and the keys that look into that."""

import re
from typing import ClassVar

from textual.app import ComposeResult

from triage.review.loop import Candidate, Question
from triage.source.site import Site
from triage.tui import card, code
from triage.tui.code_page import CodePage
from triage.tui.examples import ExampleView
from triage.tui.judging import ANSWER_KEYS, Judging
from triage.tui.layout import BLANK, Lines, hint, line, paragraphs
from triage.tui.origins import origins
from triage.tui.page import BACK, Keys, TextPage, key, titled
from triage.tui.theme import QUIET
from triage.tui.trace import TracePage
from triage.tui.widgets import Drawing

_LONGEST_TEXT = 20_000
_LEAST_CODE = 8
"""A problem's trace is shown below its code if that leaves so many lines of code."""

EVIDENCE_KEYS: Keys = [
    key("enter", "trace", "Open the whole trace around the example", "trace"),
    key("c", "code", "Show the code: both methods, and the call sites", "code"),
    key("down,j", "step(1)", "Step through the call sites, or scroll a text"),
    key("up,k", "step(-1)", "Step through the call sites, or scroll a text"),
    key("full_stop", "example(1)", "Step through the examples at this call site"),
    key("comma", "example(-1)", "Step through the examples at this call site"),
    key("tab,left,right", "switch", "Switch between where it holds and where it breaks"),
    key("e", "edit", "Open the call site in $EDITOR"),
]


class SubjectPage(Judging):
    question: Question | None = None
    member = 0
    """The member of a fact whose evidence is shown."""
    _evidence: ExampleView | None = None
    _scrolled = 0

    @property
    def shown(self) -> Candidate | None:
        return self.question.members[self.member] if self.question else None

    def members(self) -> tuple[Candidate, ...]:
        return self.question.members if self.question else ()

    def ask(self, question: Question | None) -> None:
        """Show a question. If it is the same one, the reviewer's place in it is kept."""
        if not (question and self.question and question.members == self.question.members):
            self.member = self._scrolled = 0
            self.unticked = question.doubtful if question else frozenset()
        self.question = question
        self.redraw()

    @property
    def evidence(self) -> ExampleView | None:
        shown, log, known = self.shown, self.review.log, self._evidence
        if not (shown and shown.rule and shown.scope) or log is None:
            return None
        if known is None or (known.rule, known.scope) != (shown.rule, shown.scope) or known.log is not log:
            self._evidence = ExampleView(log, self.source, shown.rule, shown.scope)
        return self._evidence

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "trace" and self.shown and self.review.is_of_problems:
            return "\n\n" in self.shown.text
        if action in ("trace", "example", "switch"):
            return bool(self.evidence and self.evidence.sides)
        if action in ("code", "edit"):
            return bool(self.shown and (self.shown.rule or self.shown.place))
        return super().check_action(action, parameters)

    def body(self) -> ComposeResult:
        yield Drawing(self.draw, id="body")

    def draw(self, width: int, height: int) -> Lines:
        if not (self.question and self.shown):
            return []
        lines = card.card(self.review, self.question, self.shown, self.unticked, width, roomy=height >= 30)
        lines += origins(self.evidence, width) if self.evidence and height >= 19 else []
        lines = [BLANK, *lines, BLANK] if height >= 19 else [*lines, BLANK]
        room = height - len(lines) - (height >= 22)
        return lines + (
            self.evidence.draw(width, room) if self.evidence else self._row(self.shown, width, room - 1)
        )

    def _row(self, row: Candidate, width: int, height: int) -> Lines:
        """A table row's text. Its code, where that is at hand, replaces all but the first paragraph."""
        place = self.source.place(row.place) if row.place else None
        if place is None:
            text = paragraphs(row.text[:_LONGEST_TEXT], min(width, 110)) or [line(("It has no text.", QUIET))]
            self._scrolled = max(min(self._scrolled, len(text) - height), 0)
            lines = text[self._scrolled : self._scrolled + height]
            more = self._scrolled + height < len(text)
            return [*lines[:-1], hint("down", "more", "↓")] if more else lines
        about, _, rest = row.text.partition("\n\n") if Site.parse(row.place).line else ("", "", "")
        above = [*paragraphs(about, width)[: height // 3], BLANK] if about else []
        trace = [BLANK, *paragraphs(rest, width, QUIET)] if rest and self.review.is_of_problems else []
        trace = trace if len(above) + len(trace) + _LEAST_CODE <= height else []
        room = height - len(above) - len(trace)
        # Its words may name the way out, as in "if `parse()` on line 42 raises".
        named = [int(number) for number in re.findall(r"\bon line (\d{1,9})\b", about.partition("\n")[0])]
        usual, last = code.first_line(self.source, place, room), len(self.source.lines(place.path))
        usual = max(usual, min(max(named, default=0) - room + 3, place.line))
        self._scrolled = max(min(self._scrolled, last - room + 2 - usual), 1 - usual)
        return above + code.call_site(self.source, place, width, room, usual + self._scrolled, named) + trace

    def _sites(self) -> list[str]:
        return self.evidence.sites() if self.evidence else [self.shown.place] if self.shown else []

    def action_step(self, step: int) -> None:
        if self.evidence and self.evidence.sides:
            self.evidence.side.next_site(step)
        else:
            self._scrolled += 3 * step

    def action_example(self, step: int) -> None:
        if self.evidence:
            self.evidence.side.next_example(step)

    def action_switch(self) -> None:
        if self.evidence:
            self.evidence.active = (self.evidence.active + 1) % len(self.evidence.sides)

    def action_look(self, side: int) -> None:
        """A click moves to an excerpt, and another opens its trace."""
        if self.evidence and side < len(self.evidence.sides):
            self.app.simulate_key("enter" if side == self.evidence.active else "tab")

    def on_mouse_scroll_down(self) -> None:
        self.app.simulate_key("down")

    def on_mouse_scroll_up(self) -> None:
        self.app.simulate_key("up")

    async def action_trace(self) -> None:
        if self.evidence:
            await self.app.push_screen(TracePage(self.evidence))
        elif shown := self.shown:
            await self.app.push_screen(TextPage(shown.place, lambda width, _: paragraphs(shown.text, width)))

    async def action_code(self) -> None:
        if self.shown:
            await self.app.push_screen(CodePage(self.shown, self._sites()))

    def action_edit(self) -> None:
        self.host.edit(next(filter(None, map(self.source.place, self._sites())), None))


class CandidatePage(SubjectPage):
    """One candidate, opened from a list. An answer returns there."""

    BINDINGS: ClassVar[Keys] = [*ANSWER_KEYS, BACK, *EVIDENCE_KEYS]

    def __init__(self, candidate: Candidate) -> None:
        super().__init__()
        self.question = alone(candidate)

    def top(self, width: int) -> Lines:
        return titled(line(("Candidate", "bold")), line(("opened from a list", QUIET)), width)

    def resume(self) -> None:
        if self.shown:
            self.ask(alone(self.fresh(self.shown)))

    async def answered(self) -> None:
        await self.action_back()


def alone(candidate: Candidate) -> Question:
    return Question(candidate, (candidate,), [(candidate.title, "")])
