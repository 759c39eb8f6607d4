"""The few lines of a trace that show a rule holding or breaking.

Names and sites are as the log has them: pass them through `text.printable` before a terminal sees them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from triage.arrays import Bools, Ints
from triage.rules import durations, whole
from triage.rules.calls import Scope, spelled
from triage.rules.evaluator import Evaluation, evaluate, neighbour
from triage.rules.index import per_log, trace_of, units
from triage.rules.keys import SCOPE
from triage.rules.lives import lives_in
from triage.rules.matching import matching
from triage.rules.objects import is_on_class, owner_of
from triage.rules.rule import Role, Rule
from triage.source.site import Site
from triage.text import counted, printable, without_parameters
from triage.traces.log import NONE, Log, Result

_ROLES: tuple[Role, ...] = ("", "first", "then", "until")
_UNNAMED = "another event"
_RETURNED: dict[int, str] = {
    Result.TRUE: "true",
    Result.FALSE: "false",
    **dict.fromkeys((Result.NULL, Result.VOID), "nothing"),
    **dict.fromkeys((Result.VALUE, Result.OBJECT), "a value"),
}


@dataclass(frozen=True)
class Line:
    """One event."""

    position: int
    name: str
    mark: Role
    """Which side of the rule this call matches; empty outside the rule's scope."""
    focus: bool
    """The event that the example is about."""
    raised: bool
    result: str
    """What it returned, where the rule depends on that."""
    depth: int
    site: str
    object: int | None
    thread: int | None
    gap: int = 0
    """Events left out just before this one."""

    @property
    def outcome(self) -> str:
        return " (raised)" if self.raised else self.result and f" ({self.result})"


@dataclass(frozen=True)
class Excerpt:
    """Per object, it shows only that object's events."""

    trace: str
    site: str
    remark: str
    """What the lines show, such as "no release follows"."""
    lines: tuple[Line, ...]
    gap_after: int

    def without_others(self, hide_focus: bool) -> "Excerpt":
        """Return it without the events that the rule does not name, whose words may be private."""
        lines, gap, remark = [], 0, self.remark
        for line in self.lines:
            gap += line.gap
            if line.focus and not line.mark and hide_focus:
                line, remark = replace(line, name=_UNNAMED), remark.replace(line.name, _UNNAMED)
            if line.mark or line.focus:
                lines.append(replace(line, gap=gap))
            gap = 0 if line.mark or line.focus else gap + 1
        return replace(self, remark=remark, lines=tuple(lines), gap_after=gap + self.gap_after)

    def text(self) -> list[str]:
        """Plain, printable rows: `>` is the event in question, `*` any other of the rule's."""
        from rich.cells import cell_len

        shallowest = min(line.depth for line in self.lines)
        calls = [
            "  " * min(line.depth - shallowest, 6) + printable(line.name) + line.outcome
            for line in self.lines
        ]
        width = min(max(map(cell_len, calls)), 80)
        rows = []
        for line, call in zip(self.lines, calls, strict=True):
            rows += _elided(line.gap)
            sign = ">" if line.focus else "*" if line.mark else " "
            padding = " " * (width - cell_len(call))
            rows.append(f"{sign} {call}{padding}  {printable(Site.parse(line.site).place)}".rstrip())
        return rows + _elided(self.gap_after)


def _elided(gap: int) -> list[str]:
    return [f"  ... {counted(gap, 'event')}"] if gap else []


class Group(NamedTuple):
    """Examples at one call site; the site is empty where the log has none."""

    site: str
    positions: Ints


class Examples(NamedTuple):
    """The application's commonest call site comes first."""

    holding: list[Group]
    breaking: list[Group]


def examples(log: Log, rule: Rule, scope: Scope) -> Examples:
    found = evaluate(log, rule, scope)
    held = np.sort(found.triggers[found.satisfied])
    # The clearest examples go first: in a unit that never breaks the rule, and with both events in sight.
    unit = units(log, held, scope)
    unclear = np.isin(unit, units(log, found.blamed, scope))
    unclear |= ~np.isin(unit, units(log, matching(log, rule.thens or rule.firsts), scope))
    return Examples(by_site(log, held[np.argsort(unclear, kind="stable")]), by_site(log, found.blamed))


def by_site(log: Log, positions: Ints) -> list[Group]:
    """Group calls by site. The application's come before the tests', and then large groups before small."""
    if log.site is None or not len(positions):
        return [Group("", positions)] if len(positions) else []
    ordered = positions[np.lexsort((by_tests(log)[positions], log.site[positions]))]
    groups = np.split(ordered, np.flatnonzero(np.diff(log.site[ordered])) + 1)
    groups.sort(key=lambda group: (by_tests(log)[group[0]], -len(group)))
    return [Group(log.site_at(group[0]), group) for group in groups]


@per_log
def by_tests(log: Log) -> Bools:
    """For each call, whether a test made it, or was handed the object that it made."""

    def in_tests(codes: Ints | None, sites: Sequence[str]) -> Bools:
        flags = np.array([*(Site.parse(site).in_tests for site in sites), False])
        return np.zeros(len(log), bool) if codes is None else flags[codes]

    return in_tests(log.site, log.sites) | in_tests(log.holder, log.holders)


class TraceView:
    """The whole trace around one event. Lines are made on demand, so its length costs nothing."""

    def __init__(self, log: Log, rule: Rule, scope: Scope, position: int) -> None:
        self._log, self._rule, self._scope, self._position = log, rule, scope, int(position)
        trace = int(trace_of(log, np.array([position]))[0])
        self.trace = without_parameters(log.trace_names[trace])
        self.start, self.stop = int(log.starts[trace]), int(log.starts[trace + 1])
        self.focus = self._position - self.start
        """The row of the event."""

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, row: int) -> Line:
        log, position = self._log, range(self.start, self.stop)[row]
        name, result = log.names[log.event[position]], _code(log.result, position)
        matters = any(call.result and call.name == name for calls in self._rule.sides for call in calls)
        return Line(
            position=position,
            name=name,
            mark=_ROLES[self.marks[row]],
            focus=position == self._position,
            raised=result == Result.THROW,
            result=_RETURNED.get(result or 0, "") if matters else "",
            depth=_code(log.depth, position) or 0,
            site=log.site_at(position),
            object=_code(log.object, position),
            thread=_code(log.thread, position),
        )

    @cached_property
    def marks(self) -> Ints:
        """For each row, 0 or which side of the rule it matches."""
        marks = np.zeros(len(self), np.int8)
        tried = {clause.find: clause.accepted for clause in reversed(self._rule.clauses)}
        for number, calls in reversed(list(enumerate(self._rule.sides, 1))):
            found = matching(self._log, tried.get(calls, calls))
            marks[found[slice(*np.searchsorted(found, [self.start, self.stop]))] - self.start] = number
        in_scope = np.zeros(len(self), np.int8)
        in_scope[self.unit_rows] = 1
        return marks * in_scope

    @cached_property
    def unit_rows(self) -> Ints:
        """The rows that have the event's key, or that its scope reaches beyond that."""
        log, scope, calls = self._log, SCOPE[self._scope], np.arange(self.start, self.stop)
        keys, objects = scope.keys(log, calls), SCOPE["object"].keys(log, calls)
        if (own := keys[self.focus]) == NONE:
            return np.arange(len(self))
        inside = keys == own
        if scope.reaches_owner:
            owners = owner_of(log, calls)
            inside |= (owners == own) | ((objects == owners[self.focus]) & (objects != NONE))
        if scope.by_object:
            inside |= is_on_class(log, calls)
        if scope.by_argument:
            inside |= (keys == NONE) & (objects == objects[self.focus])
        return np.flatnonzero(inside)


def _code(column: Ints | None, position: int) -> int | None:
    return None if column is None or column[position] == NONE else int(column[position])


def excerpt(log: Log, rule: Rule, scope: Scope, position: int, height: int = 7) -> Excerpt:
    """The lines around a position from `examples`: at most `height` rows (5 or more), a gap being a row."""
    view, found = TraceView(log, rule, scope, position), evaluate(log, rule, scope)
    if (lives := lives_in(log, scope)) and position in lives.rows and found.about(position)[0].want:
        whole = excerpt(lives.log, rule, scope, int((lives.rows == position).argmax()), height)
        moved = tuple(replace(line, position=int(lives.rows[line.position])) for line in whole.lines)
        return replace(whole, trace=view.trace, lines=moved)
    rows = view.unit_rows
    partner, remark = _explained(found, position)
    wanted = [position] if partner == NONE else [position, partner]
    shown = _widen(np.searchsorted(rows, np.array(wanted) - view.start).tolist(), len(rows), height)
    gaps = np.diff([-1, *shown, len(rows)]) - 1
    lines = tuple(replace(view[int(rows[at])], gap=int(gap)) for at, gap in zip(shown, gaps, strict=False))
    return Excerpt(view.trace, log.site_at(position), remark, lines, int(gaps[-1]))


def _widen(anchors: list[int], length: int, height: int) -> list[int]:
    """The anchors, and as many of their neighbours as fit."""
    shown = set(anchors)
    nearby = (anchor + side * step for step in range(1, height) for side in (1, -1) for anchor in anchors)
    for at in nearby:
        wider = shown | {at}
        gaps = sum(row - 1 not in wider for row in [*wider, length] if row)
        if 0 <= at < length and {at - 1, at + 1} & shown and len(wider) + gaps <= height:
            shown = wider
    return sorted(shown)


def _explained(found: Evaluation, position: int) -> tuple[int, str]:
    """The other event that explains this one, or NONE, and a remark on the two."""
    log = found.log
    clause, partner, blamed = found.about(position)
    if clause.reach != "onward":
        return partner, whole.remark(log, clause, found.scope, position, blamed)
    own, other = log.names[log.event[position]], log.names[log.event[partner]]
    wanted, relation = spelled(clause.find), "follows" if clause.later else "comes before"
    if not clause.want and blamed:
        return partner, f"{own} comes {'a second time' if own == other else f'after {other}'}"
    if not clause.want:
        ending = f" before {spelled(clause.stop)}" if clause.stop else ""
        partner = NONE if clause.others else neighbour(log, found.scope, position, clause.find, later=False)
        return partner, f"no {'other call' if clause.others else wanted} follows{ending}"
    if clause.held and blamed:
        ended = neighbour(log, found.scope, position, clause.closings, later=False)
        return ended, f"no {wanted} is held"
    if not blamed:
        return partner, f"{other} {'is held' if clause.held else relation}"
    if clause.within and partner != NONE and partner in matching(log, clause.accepted):
        return partner, f"{other} comes later than {durations.spelled(clause.within)}"
    if partner == NONE:
        partner = neighbour(log, found.scope, position, clause.find, later=not clause.later)
        return partner, f"no {wanted}{' of its own' if clause.paired else ''} {relation}"
    if own == other:
        return partner, f"{own} twice, with no {wanted} between"
    return partner, f"no {wanted} {'before' if clause.later else 'since'} {other}"
