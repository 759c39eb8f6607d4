"""A rule taken apart, to change any piece of it while the traces say how it would fare."""

from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple, TypeVar

from rich.text import Text
from textual.app import ComposeResult

from triage.errors import TriageError
from triage.mining.rule_list import described
from triage.review.loop import Candidate
from triage.rules import objects
from triage.rules.calls import RESULTS, Call, Scope
from triage.rules.durations import ROUND
from triage.rules.evaluator import evaluate
from triage.rules.keys import SCOPE
from triage.rules.kinds import KIND, KINDS, ORDER_KINDS
from triage.rules.lineage import calls_of
from triage.rules.matching import matching, tested
from triage.rules.rule import Rule
from triage.rules.scope import scope_of, unrecorded
from triage.traces.log import Log
from triage.tui import card
from triage.tui.dialogs import EventPicker
from triage.tui.examples import ExampleView
from triage.tui.layout import BLANK, Lines, line, tail, wrap
from triage.tui.page import Keys, ListPage, key, titled
from triage.tui.theme import MARKS, QUIET, WARN
from triage.tui.widgets import Drawing

Choice = TypeVar("Choice")
_MOST_TIMES = 12
_SIDES = ("first", "then", "until")


class _Part(NamedTuple):
    name: str
    call: Call | None = None


class ChangePage(ListPage):
    BINDINGS: ClassVar[Keys] = [
        key("y", "accept", "Accept the changed rule in place of the old one", "accept"),
        key(
            "enter", "change", "Choose another event, or step through the kinds, classes or scopes", "change"
        ),
        key("plus", "alternative", "Add an event to this side", "or"),
        key("minus,delete", "remove", "Remove this event", "remove"),
        key(
            "equals_sign",
            "result",
            "Step through what the call must have returned, or that it raised",
            "result",
        ),
        key("w", "argument", "Step through the values that were recorded of the call's arguments", "with"),
    ]

    def __init__(self, candidate: Candidate) -> None:
        super().__init__()
        assert candidate.rule and candidate.scope
        self._old, self._rule = candidate, candidate.rule
        self._scope: Scope = candidate.scope

    @property
    def _log(self) -> Log:
        assert self.review.log is not None
        return self.review.log

    def body(self) -> ComposeResult:
        yield self.rows
        yield Drawing(self._draw_outcome, id="body")

    def on_mount(self) -> None:
        self.resume()

    def resume(self) -> None:
        self.rows.styles.height = len(self._parts)
        self.rows.show(len(self._parts), min(self.rows.cursor, len(self._parts) - 1))
        self.redraw()

    @property
    def _parts(self) -> list[_Part]:
        kind = KIND[self._rule.kind]
        parts, sides = [_Part("kind")], _SIDES[: 1 + bool(kind.english) + bool(kind.english_until)]
        for name, calls in zip(sides, self._rule.sides, strict=False):
            parts += [_Part(name, call) for call in calls] or [_Part(name)]
        log = self.review.log
        parts += [_Part("times")] * kind.counts + [_Part("within")] * bool(
            kind.timed and log and log.time is not None
        )
        if log is None or kind.is_of_every_trace or len(self._fitting_scopes()) < 2:
            return parts
        return [*parts, *[_Part("class")] * (log.object is not None), _Part("scope")]

    @property
    def _part(self) -> _Part:
        return self._parts[self.rows.cursor]

    @property
    def _conditions(self) -> list[str]:
        """Those on an argument that the recording has tested for the chosen event."""
        call = self._part.call
        return tested(self._log, calls_of(self._log, call.name)) if call else []

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "alternative":
            return self._part.name in _SIDES
        if action == "argument":
            return bool(self._conditions)
        return action not in ("remove", "result") or self._part.call is not None

    def top(self, width: int) -> Lines:
        return titled(line(("Change the rule", "bold")), line(("nothing is saved until y", QUIET)), width)

    def row(self, index: int, width: int) -> Text:
        (name, call), rule = self._parts[index], self._rule
        label = "   or" if index and self._parts[index - 1].name == name else name
        value = {"kind": rule.kind, "class": rule.of_class or "any", "scope": self._scope}.get(name, "")
        value = {"times": str(rule.times), "within": rule.within}.get(name, value)
        shown = (
            (tail(str(call), width - 8), MARKS[name]) if call else (value, "") if value else ("none", QUIET)
        )
        return line((f"{label:<8}", QUIET), shown)

    def _draw_outcome(self, width: int, height: int) -> Lines:
        log, rule, scope = self._log, self._rule, self._scope
        now = replace(self._old, **described(rule, scope, evaluate(log, rule, scope).counts))
        lines = [BLANK, *wrap(card.sentence(now, width), width, 3), card.counts(now), BLANK]
        return lines + ExampleView(log, self.source, rule, scope).draw(width, height - len(lines))

    async def action_accept(self) -> None:
        self.review.edit(self._old, self._rule, self._scope)
        await self.action_back()

    async def action_change(self) -> None:
        rule, (name, call) = self._rule, self._part
        if name == "kind":
            self._rule = self._of_next_kind()
            if KIND[rule.kind].usual_scope or KIND[self._rule.kind].usual_scope:
                self._scope = scope_of(self._log, self._rule)
        elif name == "times":
            self._rule = rule.changed(times=rule.times % _MOST_TIMES + 1)
        elif name == "within":
            self._rule = rule.changed(within=_after([*dict.fromkeys(["", *ROUND, rule.within])], rule.within))
        elif name == "class":
            self._rule = rule.changed(of_class=_after(["", *self._fitting_classes()], rule.of_class))
        elif name == "scope":
            self._scope = _after(self._fitting_scopes(), self._scope)
        else:
            await self._pick(name, call)
        self.resume()

    def _of_next_kind(self) -> Rule:
        """Return the rule as the next kind that its events fit. With objects, only kinds of order do."""
        rule, log = self._rule, self.review.log
        kinds = KINDS if log and log.object is None else [*dict.fromkeys((*ORDER_KINDS, "inside", rule.kind))]
        fitting = [one for one in kinds if (KIND[one].english if rule.thens else KIND[one].english_alone)]
        kind = KIND[_after(fitting, rule.kind) if rule.firsts else rule.kind]
        is_own = rule.untils != KIND[rule.kind].usual_until(rule.firsts)
        until = rule.untils if kind.english_until and is_own else ()
        return rule.changed(kind=kind.name, until=until, times=(rule.times or 1) * kind.counts, within="")

    def _fitting_scopes(self) -> list[Scope]:
        log = self._log
        told = (name for name, one in SCOPE.items() if getattr(log, one.column or "event") is not None)
        return [scope for scope in told if scope == self._scope or not unrecorded(log, self._rule, scope)]

    def _fitting_classes(self) -> list[str]:
        """Those whose objects have the rule's first events."""
        log = self._log
        calls = matching(log, self._rule.firsts)
        fitting = (name for name in objects.classes(log) if objects.is_instance(log, calls, name).any())
        return sorted({name.rpartition(".")[2] for name in fitting})

    async def action_alternative(self) -> None:
        await self._pick(self._part.name, None)

    def action_remove(self) -> None:
        self._swap(*self._part, None)

    def action_result(self) -> None:
        if call := self._part.call:
            self._swap(*self._part, call._replace(result=_after(list(RESULTS), call.result)))

    def action_argument(self) -> None:
        if call := self._part.call:
            self._swap(*self._part, call._replace(given=_after(["", *self._conditions], call.given)))

    async def _pick(self, side: str, old: Call | None) -> None:
        owner = "".join(self._rule.events[:1]).rpartition(".")[0]
        kin = [name for name in self.review.events if name.rpartition(".")[0] == owner]
        await self.app.push_screen(
            EventPicker(f"Which event for “{side}”?", kin, partial(self._picked, side, old))
        )

    async def _picked(self, side: str, old: Call | None, name: str) -> None:
        self._swap(side, old, Call(name))

    def _swap(self, side: str, old: Call | None, new: Call | None) -> None:
        sides = [list(calls) for calls in self._rule.sides]
        at = _SIDES.index(side)
        sides[at] = [call for call in (*sides[at], new) if call and call != old]
        try:
            self._rule = self._rule.changed(first=sides[0], then=sides[1], until=sides[2])
        except TriageError as error:
            self.message = line((str(error).capitalize(), WARN))
        self.resume()
        if new and _Part(side, new) in self._parts:
            self.rows.select(self._parts.index(_Part(side, new)))


def _after(choices: list[Choice], now: Choice) -> Choice:
    return choices[(choices.index(now) + 1) % len(choices)] if now in choices else choices[0]
