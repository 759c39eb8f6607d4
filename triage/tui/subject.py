"""A page that shows one question with its evidence, and the keys that look into that."""

from typing import ClassVar

from textual.app import ComposeResult

from triage.review.loop import Candidate, Question
from triage.tui import card
from triage.tui.code_page import CodePage
from triage.tui.examples import ExampleView
from triage.tui.judging import ANSWER_KEYS, Judging
from triage.tui.layout import BLANK, Lines, line, paragraphs
from triage.tui.origins import origins
from triage.tui.page import BACK, Keys, TextPage, key, titled
from triage.tui.row import RowView
from triage.tui.theme import QUIET
from triage.tui.trace import TracePage
from triage.tui.widgets import Drawing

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
    _view: ExampleView | RowView | None = None
    _viewed: object = None

    @property
    def shown(self) -> Candidate | None:
        return self.question.members[self.member] if self.question else None

    def members(self) -> tuple[Candidate, ...]:
        return self.question.members if self.question else ()

    def ask(self, question: Question | None) -> None:
        """Show a question. If it is the same one, the reviewer's place in it is kept."""
        if not (question and self.question and question.members == self.question.members):
            self.member = 0
            self.unticked = question.doubtful if question else frozenset()
        self.question = question
        self.redraw()

    @property
    def view(self) -> ExampleView | RowView | None:
        """What is drawn under the card. It keeps the reviewer's place while it shows the same thing."""
        if (shown := self.shown) is None:
            return None
        contents = self.review.contents
        if self._viewed != (viewed := (shown.id, shown.scope, contents)):
            self._viewed = viewed
            if contents.log is not None and shown.rule and shown.scope:
                self._view = ExampleView(contents.log, self.source, shown.rule, shown.scope)
            elif contents.table:
                self._view = RowView(contents.table, shown.row, self.source)
        return self._view

    @property
    def evidence(self) -> ExampleView | None:
        return view if isinstance(view := self.view, ExampleView) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "trace" and isinstance(view := self.view, RowView):
            return bool(view.trace)
        if action in ("trace", "example", "switch"):
            return bool(self.evidence and self.evidence.sides)
        if action in ("code", "edit"):
            return bool(self.shown and (self.shown.rule or self.shown.place))
        return super().check_action(action, parameters)

    def body(self) -> ComposeResult:
        yield Drawing(self.draw, id="body")

    def draw(self, width: int, height: int) -> Lines:
        if not (self.question and self.shown and self.view):
            return []
        lines = card.card(self.review, self.question, self.shown, self.unticked, width, roomy=height >= 30)
        lines += origins(self.evidence, width) if self.evidence and height >= 19 else []
        lines = [BLANK, *lines, BLANK] if height >= 19 else [*lines, BLANK]
        room = height - len(lines) - (height >= 22)
        return lines + self.view.draw(width, room)

    def action_step(self, step: int) -> None:
        if self.view:
            self.view.step(step)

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
        if self.shown and self.view:
            await self.app.push_screen(CodePage(self.shown, self.view.sites()))

    def action_edit(self) -> None:
        if self.view:
            self.host.edit(next(filter(None, map(self.source.place, self.view.sites())), None))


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
