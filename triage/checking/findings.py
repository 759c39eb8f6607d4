"""Violations, gathered so that one bug is one entry."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from triage.arrays import Ints
from triage.checking.blame import Blamed
from triage.rules.calls import Clause, Scope, Side
from triage.rules.excerpts import Excerpt, excerpt
from triage.rules.index import occurrences, trace_of, units
from triage.rules.lineage import last
from triage.rules.matching import matching
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.text import counted, printable, without_parameters
from triage.traces.log import Log

_NOTE_WIDTH = 96
_NAMED = 3
"""How many further rules and traces an entry names."""


@dataclass(frozen=True)
class Breach:
    """One rule's violations by one event at one call site."""

    rule: Rule
    scope: Scope
    clause: Clause
    site: Site
    event: str
    positions: Ints
    origins: Sequence[Site]
    """Where the calls were made, if that is not the place to blame."""
    meant: Rule
    """The rule in the names that the log has."""
    note: str = ""
    pack: str = ""

    @property
    def english(self) -> str:
        return self.rule.english(self.scope)

    @property
    def is_told_by_note(self) -> bool:
        """Whoever meets a pack's rule has never seen it, and is better served by its note."""
        return bool(self.pack and self.note)

    @property
    def headline(self) -> str:
        """What is wrong, in one sentence."""
        return re.split(r"(?<=\.)\s", self.note)[0] if self.is_told_by_note else self.english

    def through(self, origin: Site) -> str:
        return f"{self.event} was called at {origin.place}{origin.function and f' (in {origin.function})'}"

    @property
    def cause(self) -> tuple[str, Side, Scope]:
        """The call that is missing, and on which side; or the one that forbids this call."""
        if not self.clause.want:
            return "early", self.clause.at, self.scope
        return "after" if self.clause.later else "before", self.clause.find, self.scope


@dataclass(frozen=True)
class Finding:
    """One bug: its main breach first, then those that the same mistake explains."""

    log: Log
    breaches: Sequence[Breach]

    @property
    def main(self) -> Breach:
        return self.breaches[0]

    @property
    def site(self) -> Site:
        return self.main.site

    @cached_property
    def calls(self) -> Ints:
        return np.unique(np.concatenate([breach.positions for breach in self.breaches]))

    @cached_property
    def tests(self) -> list[str]:
        """The names of the traces that have it."""
        traces = np.unique(trace_of(self.log, self.calls)).tolist()
        return [without_parameters(self.log.trace_names[trace]) for trace in traces]

    @cached_property
    def excerpt(self) -> Excerpt:
        return excerpt(self.log, self.main.meant, self.main.scope, int(self.main.positions[0]))

    def text(self, source: str = "", trace: str = "") -> str:
        """The place, its line of source, the rule, the trace and the excerpt, safe to print.

        Under a `trace` other than the excerpt's, there is no excerpt.
        """
        main, site, trace = self.main, self.site, trace or self.excerpt.trace
        others = [test for test in self.tests if test != trace]
        told = main.is_told_by_note and site.function
        heading = f"in {site.function}" if told else main.english
        remark = f"{self.excerpt.remark}{f' (in {site.function})' if site.function else ''}"
        lines = [
            f"{site.place}: {heading}" if site.path else heading,
            *[f">   {source.strip()}"] * bool(source),
            *(f"E   {line}" for line in textwrap.wrap(main.note, _NOTE_WIDTH)),
            *[f"  {remark}"] * (not told),
            f"  trace {trace}",
            *(f"    {row}" for row in self.excerpt.text() if trace == self.excerpt.trace),
        ]
        lines += [f"  {self.main.through(origin)}" for origin in self.main.origins[:_NAMED]]
        if len(self.calls) > 1:
            also = f"; also {some(others, _NAMED)}" if others else ""
            lines.append(f"  {counted(len(self.calls), 'call')} in {counted(len(self.tests), 'trace')}{also}")
        for breach in self.breaches[1 : 1 + _NAMED]:
            where = "" if breach.site == site else f" at {breach.site.place}"
            lines.append(f"  also{where}: {breach.english}")
        if len(self.breaches) > 1 + _NAMED:
            lines.append(f"  and {len(self.breaches) - 1 - _NAMED:,} more of the same cause")
        return "\n".join(map(printable, lines))


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def breaches_of(
    log: Log, rule: Rule, meant: Rule, scope: Scope, violations: Iterable[Blamed]
) -> list[Breach]:
    groups: dict[tuple[Clause, Site, str], list[Blamed]] = defaultdict(list)
    for one in sorted(violations, key=lambda one: one.positions[0]):
        event = log.names[log.event[one.positions[0]]]
        # One line may call the same method on objects of several classes.
        groups[one.clause, one.site, event if log.lineage is None else last(event)].append(one)
    breaches = []
    for (clause, site, _), group in groups.items():
        event = log.names[log.event[group[0].positions[0]]]
        positions = np.sort(np.concatenate([one.positions for one in group]))
        origins = [*dict.fromkeys(one.origin for one in group if one.origin != site)]
        breaches.append(Breach(rule, scope, clause, site, event, positions, origins, meant))
    return breaches


def gather(log: Log, breaches: Iterable[Breach]) -> list[Finding]:
    """A breach joins an earlier finding that blames the same calls, or that the same repair would mend."""
    findings: list[list[Breach]] = []
    by_call = np.full(len(log), -1, np.int32)
    by_cause: dict[tuple[str, Side, Scope], dict[int, int]] = defaultdict(dict)
    spread = [(breach, np.unique(units(log, breach.positions, breach.scope))) for breach in breaches]
    for breach, broken in sorted(spread, key=lambda pair: _rank(*pair)):
        blamed, caused = by_call[breach.positions], by_cause[breach.cause]
        number = int(blamed[0]) if (blamed == blamed[0]).all() else -1
        if number < 0:
            number = caused.get(int(broken[0]), -1)
            mended = number >= 0 and all(caused.get(unit) == number for unit in broken.tolist())
            if not mended or _owes_again(log, breach, findings[number][0]):
                number = len(findings)
                findings.append([])
            by_call[breach.positions] = number
        findings[number].append(breach)
        caused.update(dict.fromkeys(broken.tolist(), number))
    ordered = sorted(findings, key=lambda one: (one[0].site.path, one[0].site.line or 0, one[0].rule))
    return [Finding(log, one) for one in ordered]


def _rank(breach: Breach, broken: Ints) -> tuple[int, int, int, bool, Rule]:
    """The widest breach leads, and then the earliest. A rule of two clauses says least."""
    turns = len(breach.rule.clauses) > 1
    return -len(broken), int(breach.positions[0]), -len(breach.positions), turns, breach.rule


def _owes_again(log: Log, breach: Breach, main: Breach) -> bool:
    """Two places that each acquire a lock and keep it are two bugs; many writes and no close are one."""
    side, missing, _ = breach.cause
    if breach.event != main.event or breach.site == main.site or side != "after":
        return False
    return len(occurrences(log, breach.event)) <= 2 * max(len(matching(log, missing)), 1)
