"""The few lines of a trace that show a rule holding or breaking.

Names and sites are as the log has them: pass them through `text.printable` before a terminal sees them.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from triage.arrays import Ints
from triage.rules.rule import Rule, Scope
from triage.rules.violations import neighbour, trace_of, triggers, units, violations
from triage.source.site import Site
from triage.text import counted, printable
from triage.traces.log import NONE, Log, Result


@dataclass(frozen=True)
class Line:
    """One event."""

    position: int
    name: str
    mark: Literal["first", "then", ""]
    """Which of the rule's events this is; empty on another object, and if the call raised."""
    focus: bool
    """The event that the example is about."""
    raised: bool
    depth: int
    site: str
    object: int | None
    thread: int | None
    gap: int = 0
    """Events left out just before this one."""


@dataclass(frozen=True)
class Excerpt:
    """Per object, it shows only that object's events."""

    trace: str
    site: str
    remark: str
    """What the lines show, such as "no release follows"."""
    lines: tuple[Line, ...]
    gap_after: int

    def text(self) -> list[str]:
        """Plain, printable rows: `>` is the event in question, `*` any other of the rule's two."""
        from rich.cells import cell_len

        shallowest = min(line.depth for line in self.lines)
        calls = [
            "  " * min(line.depth - shallowest, 6) + printable(line.name) + " (raised)" * line.raised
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
    """The commonest call site comes first."""

    holding: list[Group]
    breaking: list[Group]


def examples(log: Log, rule: Rule, scope: Scope) -> Examples:
    found = triggers(log, rule, scope)
    broken, held = violations(log, rule, scope, found), found.positions[found.satisfied]
    # The clearest examples go first: in a unit that never breaks the rule, and with both events in sight.
    unclear = np.isin(units(log, held, scope), units(log, broken, scope))
    if rule.kind == "never":
        unclear |= neighbour(log, scope, held, rule.then, later=False) == NONE
    return Examples(by_site(log, held[np.argsort(unclear, kind="stable")]), by_site(log, broken))


def by_site(log: Log, positions: Ints) -> list[Group]:
    """The largest group first, each in the order given."""
    if log.site is None or not len(positions):
        return [Group("", positions)] if len(positions) else []
    ordered = positions[np.argsort(log.site[positions], kind="stable")]
    groups = np.split(ordered, np.flatnonzero(np.diff(log.site[ordered])) + 1)
    return [Group(_site(log, group[0]), group) for group in sorted(groups, key=len, reverse=True)]


def _site(log: Log, position: int) -> str:
    return "" if log.site is None or log.site[position] == NONE else log.sites[log.site[position]]


class TraceView:
    """The whole trace around one event. Lines are made on demand, so its length costs nothing."""

    def __init__(self, log: Log, rule: Rule, scope: Scope, position: int) -> None:
        self._log, self._marks = log, {rule.then: "then", rule.first: "first"}
        trace = int(trace_of(log, np.array([position]))[0])
        self.trace = log.trace_names[trace]
        self.start, self.stop = int(log.starts[trace]), int(log.starts[trace + 1])
        self.focus = int(position) - self.start
        """The row of the event."""
        self._object = _code(log.object, position) if scope == "object" else None

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, row: int) -> Line:
        log, position = self._log, range(self.start, self.stop)[row]
        name, receiver = log.names[log.event[position]], _code(log.object, position)
        raised = _code(log.result, position) == Result.THROW
        mark = "" if raised or self._object not in (None, receiver) else self._marks.get(name, "")
        return Line(
            position=position,
            name=name,
            mark="first" if mark == "first" else "then" if mark else "",
            focus=position == self.start + self.focus,
            raised=raised,
            depth=_code(log.depth, position) or 0,
            site=_site(log, position),
            object=receiver,
            thread=_code(log.thread, position),
        )

    def unit_rows(self) -> Ints:
        """The rows in the rule's scope: all, or those of the event's object."""
        if self._object is None or self._log.object is None:
            return np.arange(len(self))
        return np.flatnonzero(self._log.object[self.start : self.stop] == self._object)


def _code(column: Ints | None, position: int) -> int | None:
    return None if column is None or column[position] == NONE else int(column[position])


def excerpt(log: Log, rule: Rule, scope: Scope, position: int, height: int = 7) -> Excerpt:
    """The lines around a position from `examples`: at most `height` rows (5 or more), a gap being a row."""
    view = TraceView(log, rule, scope, position)
    rows = view.unit_rows()
    partner, remark = _story(log, rule, scope, position)
    wanted = [position] if partner == NONE else [position, partner]
    shown = _widen(np.searchsorted(rows, np.array(wanted) - view.start).tolist(), len(rows), height)
    gaps = np.diff([-1, *shown, len(rows)]) - 1
    lines = tuple(replace(view[int(rows[at])], gap=int(gap)) for at, gap in zip(shown, gaps, strict=False))
    return Excerpt(view.trace, _site(log, position), remark, lines, int(gaps[-1]))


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


def _story(log: Log, rule: Rule, scope: Scope, position: int) -> tuple[int, str]:
    """The other event that explains this one, or NONE, and a remark on the two."""

    def nearest(name: str, *, later: bool) -> int:
        return int(neighbour(log, scope, np.array([position]), name, later=later)[0])

    is_first = log.names[log.event[position]] == rule.first
    if rule.kind == "never":
        earlier = nearest(rule.first, later=False)
        if log.names[log.event[position]] == rule.then and earlier != NONE:
            return earlier, f"{rule.then} comes after {rule.first}"
        return nearest(rule.then, later=False), f"no {rule.then} follows"
    own, other = (rule.first, rule.then) if is_first else (rule.then, rule.first)
    partner, relation = nearest(other, later=is_first), "follows" if is_first else "comes before"
    again = nearest(own, later=is_first) if rule.kind == "alternation" else NONE
    if again != NONE and (partner == NONE or abs(again - position) < abs(partner - position)):
        return again, f"{own} twice, with no {other} between"
    if partner == NONE:
        return nearest(other, later=not is_first), f"no {other} {relation}"
    return partner, f"{other} {relation}"
