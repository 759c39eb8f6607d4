"""The keys that judge a candidate. They mean the same on every page that shows one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding

from triage.errors import TriageError
from triage.review.loop import Candidate, Step
from triage.review.views import Answer
from triage.rules.calls import Scope
from triage.rules.scope import scope_of
from triage.text import counted
from triage.tui import card
from triage.tui.changing import ChangePage
from triage.tui.dialogs import Confirm, EventPicker, Failure, Prompt
from triage.tui.layout import BLANK, hint, line, spread, tail
from triage.tui.page import Keys, Page, key
from triage.tui.theme import BAD, GOOD, QUIET, WARN

_STEPS = {"accept": ("✓", GOOD), "reject": ("✗", BAD), "skip": ("»", WARN)}

ANSWER_KEYS: Keys = [
    key("y,a", "answer('accept')", "Accept: CI should enforce it", "accept"),
    key("n,x", "answer('reject')", "Reject: it is not", "reject"),
    key("s,space", "answer('skip')", "Skip: it teaches nothing, and comes back later", "skip"),
    key("u,backspace", "undo", "Undo your last step"),
    key("r", "no_verdict", ""),
    key("m", "note", "Write a note on it"),
    key("o", "scope", "Change its scope: per object, owner or trace"),
    key("E", "change", "Change the rule: its kind, alternatives, results, until, class or scope"),
    key("d", "dismiss_event", "Dismiss an event, such as logging, with all its rules"),
]
_ON_PROBLEMS = {
    "answer('accept')": ("to fix", "A bug: keep it on the list to fix, so that a check fails on it"),
    "answer('reject')": ("known", "No bug: make it known, with your note as the reason"),
    "note": ("reason", "Write down why; the file of rules keeps that with the verdict"),
}
"""By action, what the footer and the help say instead in a review of problems."""


class Judging(Page):
    NEEDS_CANDIDATE: ClassVar[set[str]] = {"answer", "no_verdict", "note", "scope", "change"}
    unticked: frozenset[Candidate] = frozenset()
    """The members that accepting would reject."""
    _implied: tuple[Step | None, int] = None, 0
    """The last answer given here, and how many rules it implied."""

    @property
    def shown(self) -> Candidate | None:
        raise NotImplementedError

    def members(self) -> Sequence[Candidate]:
        """All that an answer would cover."""
        return [self.shown] if self.shown else []

    @property
    def subject(self) -> object:
        return self.members()

    async def answered(self) -> None:
        self.resume()

    def undone(self, step: Step) -> None:
        self.resume()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("scope", "change", "dismiss_event") and not self.review.events:
            return False
        return action not in self.NEEDS_CANDIDATE or self.shown is not None

    def live_keys(self) -> list[list[Binding]]:
        keys = super().live_keys()
        for own in keys if self.review.is_of_problems else ():
            if words := _ON_PROBLEMS.get(own[0].action):
                own[0] = replace(own[0], description=words[0], tooltip=words[1], show=True)
        return keys

    def status(self, width: int) -> Text:
        step = self.review.last()
        if step is None:
            return BLANK
        cause, implied = self._implied
        right = line(
            (f"+{implied:,} implied  " if cause == step and implied > 0 else "", GOOD), hint("u", "undo")
        )
        return spread(_told(step, width - right.cell_len - 2), right, width)

    def shown_events(self) -> Sequence[str]:
        return self.shown.rule.events if self.shown and self.shown.rule else ()

    async def action_answer(self, answer: Answer) -> None:
        before = self.review.progress().implied
        spared = [member for member in self.members() if answer == "accept" and member in self.unticked]
        if len(spared) == len(self.members()):
            self.message = line(
                "Nothing is ticked:  ", hint("minus", "ticks this rule", "-"), "  ", hint("n", "rejects")
            )
            return
        try:
            members = [self._listed(member) for member in self.members() if member not in spared]
            self.review.answer(members, answer, rejecting=spared)
        except TriageError as error:
            await self.app.push_screen(Failure("Your answer was not saved", str(error)))
            return
        self._implied = self.review.last(), self.review.progress().implied - before
        await self.answered()

    def action_undo(self) -> None:
        if step := self.review.undo():
            self.undone(step)
        told = _told(step, self.size.width - 10).plain[2:] if step else ""
        self.message = line(("↶ Undone. ", WARN), (told, QUIET)) if step else line("Nothing to undo")

    def action_no_verdict(self) -> None:
        self.message = line("r gives no verdict here:  ", hint("y", "accepts"), "  ", hint("n", "rejects"))

    async def action_note(self) -> None:
        if shown := self.shown:
            await self.app.push_screen(Prompt("Note", shown.title, shown.note, partial(self._note, shown)))

    def _note(self, candidate: Candidate, text: str) -> None:
        self.review.note(self._listed(candidate), text)

    def action_scope(self) -> None:
        """Step from trace to object, by way of owner if one event's object owns the other's."""
        shown, log = self.shown, self.review.log
        if shown and shown.rule and log is not None:
            scope: Scope = "trace" if shown.scope == "object" else "object"
            if shown.scope == "trace" and scope_of(log, shown.rule) == "owner":
                scope = "owner"
            self.review.set_scope(self._listed(shown), scope)
            self.resume()

    async def action_change(self) -> None:
        if shown := self.shown:
            await self.app.push_screen(ChangePage(shown))

    async def action_dismiss_event(self) -> None:
        await self.app.push_screen(EventPicker("Dismiss which event?", self.shown_events(), self._confirm))

    async def _confirm(self, event: str) -> None:
        if not (count := self.review.dismissible(event)):
            self.message = line(f"No open rule is about {event}")
            return
        text = "They will not be asked, and teach nothing. Your answers stay, and one undo brings all back."
        title = f"Dismiss {counted(count, 'open rule')} on {tail(event, self.size.width - 36)}?"
        await self.app.push_screen(Confirm(title, text, lambda: self.review.dismiss(event)))

    def fresh(self, candidate: Candidate) -> Candidate:
        """The candidate as it stands now, whether it is listed or only previewed."""
        if candidate.rule and candidate.row < 0:
            return self.review.preview(candidate.rule)
        return self.review.candidate(candidate.id, candidate.mode)

    def _listed(self, candidate: Candidate) -> Candidate:
        """A rule that was only previewed joins the candidates once something is said of it."""
        if candidate.rule and candidate.row < 0:
            return self.review.add_rule(candidate.rule, candidate.scope)
        return candidate


def _told(step: Step, width: int) -> Text:
    """The last step, in one line."""
    sign, style = _STEPS.get(step.action, ("•", WARN))
    done, colon, what = step.text.partition(": ")
    told = line((f"{sign} {done}{colon}", style))
    if step.candidates and (rule := step.candidates[0].rule):
        others = ", …" if len(step.candidates) > 1 else ""
        return told + line((card.brief(rule, width - told.cell_len - len(others)).plain + others, QUIET))
    return told + line((what, QUIET))
