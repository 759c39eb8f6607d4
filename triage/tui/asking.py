"""The main page: the review's next question, or that of a recheck or an audit."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from triage.io.files import RULES_FILE
from triage.review.counting import ProblemCount
from triage.review.loop import Candidate, Review, Step
from triage.review.views import Mode
from triage.rules.kinds import KIND, ORDER_KINDS
from triage.rules.rule import Rule
from triage.text import counted
from triage.tui import card, overview
from triage.tui.dialogs import Confirm, Dialog, EventPicker
from triage.tui.judging import ANSWER_KEYS
from triage.tui.layout import BLANK, Lines, hint, hints, line, paragraphs, spread, wrap
from triage.tui.lists import ChosenList, SearchPage
from triage.tui.page import Keys, TextPage, key
from triage.tui.subject import EVIDENCE_KEYS, SubjectPage, alone
from triage.tui.theme import GOOD, QUIET, WARN
from triage.tui.widgets import Drawing

_MOST_RELATED = 200
# These would show an earlier verdict or a probability, or change what a second look is about.
_NOT_WHEN_BLIND = {
    "search",
    "related",
    "progress",
    "add",
    "note",
    "scope",
    "change",
    "dismiss_event",
    "recheck",
    "audit",
    "alerts",
    "problems",
}


class AskingPage(SubjectPage):
    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "narrow"), (170, "wide")]  # type: ignore[misc]
    BINDINGS: ClassVar[Keys] = [
        *ANSWER_KEYS,
        key("escape", "leave", "Return to the review; a recheck or an audit keeps its place", "review"),
        *EVIDENCE_KEYS,
        key("right_square_bracket", "member(1)", "Step through the fact's rules"),
        key("left_square_bracket", "member(-1)", "Step through the fact's rules"),
        key("minus", "untick", "Untick this rule, so that accepting the fact rejects it; or tick it again"),
        key("g", "split", "Take the fact's rules one by one"),
        key("slash", "search", "Search all candidates, and answer or change any", "search"),
        key("l", "related", "List related rules, such as the reverse", "related"),
        key("p", "progress", "Progress: the recall curve, and what is accepted", "progress"),
        key("plus", "add", "Add a rule that was not mined"),
        key("exclamation_mark", "alerts", "List the answers that contradict each other"),
        key("f", "problems", f"Export to {RULES_FILE}, and go through the problems that the rules find"),
        key("v", "recheck", "Recheck the answers that the model doubts most"),
        key("A", "audit", "Audit a random sample of the rest, for a bound on recall"),
    ]

    def __init__(self, review: Review, mode: Mode, problems: ProblemCount | None) -> None:
        super().__init__()
        self.mode, self.problems = mode, problems if problems and problems.is_possible else None
        self.set_class(mode != "review", "blind")
        self.question = review.question(mode)
        self.unticked = self.question.doubtful if self.question else frozenset()
        self._split: tuple[Candidate, ...] = ()
        self._sidebar = Drawing(self._draw_sidebar, id="sidebar")

    def resume(self) -> None:
        # Were the next step to fail, no key could reach a question that is already answered.
        before, self.question = self.question, None
        waiting = (member for member in map(self.fresh, self._split) if self._wants_my_vote(member))
        member = next(waiting, None)
        question = alone(member) if member else self.review.question(self.mode)
        self.question = before
        self.ask(question)

    def undone(self, step: Step) -> None:
        if not set(step.candidates) & set(self._split):
            self._split = ()
        self.resume()

    def _wants_my_vote(self, member: Candidate) -> bool:
        return member.verdict in ("none", "waiting", "conflict") and self.review.reviewer not in member.votes

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.mode != "review" and action in _NOT_WHEN_BLIND:
            return False
        match action:
            case "leave":
                return self.mode != "review"
            case "undo":
                return self.mode == "review" or self._last_in_this_round()
            case "member" | "untick" | "split":
                return len(self.members()) > 1
            case "related":
                return bool(self.shown and self.shown.rule)
            case "problems":
                return self.problems is not None and self.review.progress().accepted > 0
            case "add":
                return bool(self.review.events)
        return super().check_action(action, parameters)

    def _last_in_this_round(self) -> bool:
        """Any older step could show an earlier verdict."""
        step, state = self.review.last(), self.review.round(self.mode)
        if not (step and step.candidates and state):
            return False
        return step.candidates[0].mode == self.mode and (state.done > 0 or step.action == "skip")

    # Drawing

    def body(self) -> ComposeResult:
        yield Horizontal(Drawing(self.draw, id="body"), self._sidebar)

    def top(self, width: int) -> Lines:
        name = self.review.path.stem if self.review.path else ""
        if state := self.review.round(self.mode):
            title = line((self.mode.capitalize(), f"bold {WARN}"), (f"  {name}", QUIET))
            done = line(f"{state.done:,} of {state.size:,} answered")
            return [spread(title, done, width), overview.gauge(state.done / max(state.size, 1), width)]
        now = self.review.progress()
        name = counted(now.candidates, "problem") if self.review.is_of_problems else name
        recall = now.facts / max(now.facts + now.facts_remaining, 1e-9)
        title = line(("triage", "bold"), (f"  {name}", QUIET))
        return [spread(title, overview.tally(now), width), overview.gauge(recall, width, now.target)]

    def status(self, width: int) -> Text:
        return super().status(width) if self.check_action("undo", ()) else BLANK

    def draw(self, width: int, height: int) -> Lines:
        if self.question is None:
            return self._ending(width, height)
        notices = self._notices(width) if self.mode == "review" else []
        return notices + super().draw(width, height - len(notices))

    def _notices(self, width: int) -> Lines:
        now, lines = self.review.progress(), []
        if now.enough:
            advice = line(self.review.recommendation())
            advice.highlight_regex("^[^:]*:", f"bold {GOOD}")
            offer = hints(
                [hint("v", "recheck doubtful answers"), hint("q", "quit"), line(("or go on", QUIET))]
            )
            lines += [line(("▌ ", GOOD), text) for text in [*wrap(advice, width - 2), *self._offer(), offer]]
        if self.shown in self._split:
            lines.append(
                line((f"▌ One by one: {self._split.index(self.shown) + 1} of {len(self._split)}", QUIET))
            )
        if now.contradictions:
            rejected = counted(now.contradictions, "rejected rule")
            warning = f"▌ Contradiction: accepted rules imply {rejected}  "
            lines.append(line((warning, WARN), hint("exclamation_mark", "see", "!")))
        # A tall page starts with an empty line of its own.
        return [*lines, BLANK] if now.enough and self.size.height < 28 else lines

    def _offer(self) -> Lines:
        """What the accepted rules find, and the key that leads there."""
        if self.problems is None or not self.check_action("problems", ()):
            return []
        if (count := self.problems.count) is None:
            return [hint("f", f"export to {RULES_FILE}, and see what the rules find")]
        found = line("The rules find ", (counted(count, "problem"), f"bold {WARN if count else GOOD}"))
        return [
            line(found, ":  ", hint("f", f"export to {RULES_FILE}, and see the list")) if count else found
        ]

    def _ending(self, width: int, height: int) -> Lines:
        if state := self.review.round(self.mode):
            title, text = f"The {self.mode} is finished", state.text
            offer = [hint("escape", "go on with the review", "esc")]
        else:
            title, text = "Nothing is left to ask", self.review.recommendation()
            offer = [hint("v", "recheck doubtful answers"), hint("p", "see what was accepted")]
        lines = [BLANK, line((title, f"bold {GOOD}")), BLANK, *paragraphs(text, min(width, 100)), BLANK]
        return [*lines, *self._offer(), hints([*offer, hint("q", "quit")])]

    def _draw_sidebar(self, width: int, height: int) -> Lines:
        return overview.sidebar(self.review, self.shown, width, height)

    # Actions

    def action_member(self, step: int) -> None:
        self.member = (self.member + step) % len(self.members())

    def action_untick(self) -> None:
        self.unticked ^= {self.members()[self.member]}

    def action_choose(self, member: int) -> None:
        """A click moves to a member, and another unticks it."""
        if member == self.member:
            self.app.simulate_key("minus")
        self.member = member
        self.redraw()

    def action_split(self) -> None:
        self._split = self.members()
        self.resume()

    async def action_search(self) -> None:
        await self.app.push_screen(SearchPage())

    async def action_alerts(self) -> None:
        now = self.review.progress()
        if now.contradictions or now.conflicts:
            await self.app.push_screen(SearchPage("contradicted" if now.contradictions else "disputed"))
        else:
            self.message = line("No answers contradict each other")

    async def action_related(self) -> None:
        if shown := self.shown:
            group = [("this fact", member) for member in self.members()] if self.members()[1:] else []
            others = [
                pair for pair in self.review.related(shown, _MOST_RELATED) if pair[1] not in self.members()
            ]
            about = card.brief(shown.rule, self.size.width - 16) if shown.rule else line(shown.title)
            await self.app.push_screen(ChosenList(line(("Related to  ", "bold"), about), group + others))

    async def action_progress(self) -> None:
        await self.app.push_screen(TextPage("Progress", partial(overview.overview, self.review)))

    async def action_add(self) -> None:
        await self.app.push_screen(EventPicker("Add a rule: which event comes first?", (), self._add_after))

    async def _add_after(self, first: str) -> None:
        title = f"Add a rule: which event comes after {first}?"
        await self.app.push_screen(EventPicker(title, (), partial(self._add_between, first)))

    async def _add_between(self, first: str, then: str) -> None:
        kinds = [name for name in ORDER_KINDS if first != then or KIND[name].forbids]
        rules = [self.review.preview(Rule(kind, first, then)) for kind in kinds]
        chosen = [(f"held in {rule.held:,} of {rule.triggered:,}", rule) for rule in rules]
        title = line(("Add a rule: accept the kind that you mean, or change it with E", "bold"))
        await self.app.push_screen(ChosenList(title, chosen))

    async def action_problems(self) -> None:
        leave = partial(self.host.leave, for_problems=True)
        if RULES_FILE.exists():
            text = "The accepted rules are added to it. Your own rules, comments and verdicts stay."
            await self.app.push_screen(Confirm(f"Export to {RULES_FILE}, which exists?", text, leave))
        else:
            leave()

    def action_recheck(self) -> None:
        self.review.start_recheck()
        self._switch("recheck")

    async def action_audit(self) -> None:
        state = self.review.round("audit")
        if state and state.done < state.size:
            self._switch("audit")
        elif (plan := self.review.plan_audit()).size:
            earlier = f"\n\nThe last one: {state.text}" if state else ""
            title = f"Start an audit of {counted(plan.size, 'question')}?"
            await self.app.push_screen(Confirm(title, plan.text + earlier, self._start_audit))
        else:
            await self.app.push_screen(Dialog(line(("Audit", "bold")), plan.text))

    def _start_audit(self) -> None:
        self.review.start_audit()
        self._switch("audit")

    def action_leave(self) -> None:
        self._switch("review")

    def _switch(self, mode: Mode) -> None:
        self.mode, self._split = mode, ()
        self.set_class(mode != "review", "blind")
        self.resume()
