"""Violations, gathered so that one bug is one entry."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from triage.arrays import Ints
from triage.checking.blame import Blamed
from triage.paths.report import Report
from triage.rules.calls import Clause, Scope, Side
from triage.rules.excerpts import Excerpt, excerpt
from triage.rules.index import occurrences, trace_of, units
from triage.rules.lineage import last
from triage.rules.listed import Known, Listed
from triage.rules.matching import matching
from triage.rules.rule import Rule
from triage.source.site import Site
from triage.text import counted, printable, without_parameters
from triage.traces.log import NONE, Log

_NOTE_WIDTH = 96
_NAMED = 3
"""How many further rules and traces an entry names."""


@dataclass(frozen=True)
class Breach:
    """One rule's violations by one event at one call site."""

    listed: Listed
    blamed: Sequence[Blamed]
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
    name: str = ""
    """What files call the rule."""
    way: Sequence[Site] = ()
    """The helpers through which the site reaches the call, outermost first."""
    remark: str = ""
    """What goes wrong, where no excerpt of a trace can show it."""
    report: Report | None = None
    """Set if it was read from the source."""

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

    @property
    def steps(self) -> list[tuple[Site, str]]:
        """The way from the site to the calls, each place with what is said of it."""

        def place(site: Site) -> str:
            return f"{site.place}{site.function and f' (in {site.function})'}"

        helpers = [(site, f"through {place(site)}") for site in self.way if site not in self.origins]
        return helpers + [(site, f"{self.event} was called at {place(site)}") for site in self.origins]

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
    echoes: Sequence[Breach] = ()
    """What the source says of the rules that those break already. It is not shown."""
    is_anonymous: bool = False
    """Whether a system's traces go by their numbers, since their ids may be tokens or addresses."""
    chance: float = 0
    """A rough guess at how likely it is a real bug, which orders the findings."""
    why: Sequence[str] = ()
    """What that guess rests on, in a few phrases."""
    judged: Known | None = None
    """The entry in the file of rules that has a person's verdict on it."""

    @property
    def main(self) -> Breach:
        return self.breaches[0]

    @property
    def site(self) -> Site:
        return self.main.site

    @property
    def all_breaches(self) -> list[Breach]:
        return [*self.breaches, *self.echoes]

    @cached_property
    def calls(self) -> Ints:
        return np.unique(np.concatenate([breach.positions for breach in self.breaches]))

    @cached_property
    def tests(self) -> list[str]:
        """The names of the traces that have it."""
        return [*map(self._trace_name, np.unique(trace_of(self.log, self.calls)).tolist())]

    @cached_property
    def excerpt(self) -> Excerpt | None:
        """That of its first call, if it has any. Of a system's log, it has only what the rule names."""
        main = self.main
        if not len(main.positions):
            return None
        found = excerpt(self.log, main.meant, main.scope, int(main.positions[0]))
        found = replace(found, trace=self._trace_name(int(trace_of(self.log, main.positions[:1])[0])))
        return found if self._is_of_code else found.without_others(hide_focus=self.is_anonymous)

    @property
    def remark(self) -> str:
        return ", ".join(filter(None, [self.excerpt.remark if self.excerpt else "", self.main.remark]))

    @property
    def _is_of_code(self) -> bool:
        return self.log.site is not None

    def _trace_name(self, trace: int) -> str:
        if self.is_anonymous and not self._is_of_code:
            return f"#{trace + 1}"
        return without_parameters(self.log.trace_names[trace])

    def text(self, source: str = "", trace: str = "") -> str:
        """Return the place, its line of source, the rule, the trace and the excerpt, safe to print."""
        main, site = self.main, self.site
        told = main.is_told_by_note and site.function
        heading = f"in {site.function}" if told else main.english
        remark = main.remark if told else f"{self.remark}{site.function and f' (in {site.function})'}"
        lines = [
            f"{site.place}: {heading}" if site.path else heading,
            *[f">   {source.strip()}"] * bool(source),
            *(f"E   {line}" for line in textwrap.wrap(main.note, _NOTE_WIDTH)),
            *[f"  {remark}"] * bool(remark),
            *(f"  {line}" for line in self.details(trace)),
            *([f"  {self.judged.verdict}"] if self.judged else []),
        ]
        return "\n".join(map(printable, lines))

    def details(self, trace: str = "") -> list[str]:
        """Return lines on where it was seen and what else it breaks. Only its own trace has an excerpt."""
        shown = self.excerpt
        trace = trace or (shown.trace if shown else "")
        lines = [
            *[f"trace {trace}"] * bool(trace),
            *(f"  {row}" for row in (shown.text() if shown and trace == shown.trace else ())),
            *(said for _, said in self.main.steps[: 2 * _NAMED]),
        ]
        if len(self.calls) > 1:
            others = [test for test in self.tests if test != trace]
            also = f"; also {some(others, _NAMED)}" if others else ""
            lines.append(f"{counted(len(self.calls), 'call')} in {counted(len(self.tests), 'trace')}{also}")
        for breach in self.breaches[1 : 1 + _NAMED]:
            where = "" if breach.site == self.site else f" at {breach.site.place}"
            lines.append(f"also{where}: {breach.english}")
        if len(self.breaches) > 1 + _NAMED:
            lines.append(f"and {len(self.breaches) - 1 - _NAMED:,} more of the same cause")
        return lines


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def breaches_of(log: Log, listed: Listed, meant: Rule, violations: Iterable[Blamed]) -> list[Breach]:
    """Group one rule's violations. `meant` is the rule in the names that the log has."""
    groups: dict[tuple[Clause, Site, str], list[Blamed]] = defaultdict(list)
    for one in sorted(violations, key=lambda one: one.positions.min(initial=len(log))):
        # One line may call the same method on objects of several classes.
        groups[one.clause, one.site, one.event if log.lineage is None else last(one.event)].append(one)
    breaches = []
    for (clause, site, _), blamed in groups.items():
        first, positions = blamed[0], np.sort(np.concatenate([one.positions for one in blamed]))
        origins = [*dict.fromkeys(one.origin for one in blamed if one.origin != site)]
        what = listed.rule, listed.scope or "trace", clause, site, first.event, positions, origins
        about = meant, listed.note, listed.pack, listed.name, first.way, first.remark, first.report
        breaches.append(Breach(listed, blamed, *what, *about))
    return breaches


def gather(log: Log, breaches: Sequence[Breach]) -> list[Finding]:
    """A breach joins an earlier finding that blames the same calls, or that the same repair would mend."""
    findings: list[list[Breach]] = []
    by_call = np.full(len(log), -1, np.int32)
    by_cause: dict[tuple[str, Side, Scope], dict[int, int]] = defaultdict(dict)
    spread = [(breach, np.unique(units(log, breach.positions, breach.scope))) for breach in breaches]
    for breach, broken in sorted((pair for pair in spread if len(pair[1])), key=lambda pair: _rank(*pair)):
        blamed, caused = by_call[breach.positions], by_cause[breach.cause]
        number = int(blamed[0]) if (blamed == blamed[0]).all() else -1
        if log.fault is not None and log.fault[breach.positions[0]] != NONE and number < 0:
            # All that one error leaves open at a line is one bug.
            number = next((at for at, found in enumerate(findings) if found[0].site == breach.site), -1)
        if number < 0:
            number = caused.get(int(broken[0]), -1)
            mended = number >= 0 and all(caused.get(unit) == number for unit in broken.tolist())
            if not mended or _owes_again(log, breach, findings[number][0]):
                number = len(findings)
                findings.append([])
            by_call[breach.positions] = number
        findings[number].append(breach)
        caused.update(dict.fromkeys(broken.tolist(), number))
    # What was found without a run joins what a test shows at one of its places.
    by_place = {site: found for found in findings for one in found for site in (*one.way, one.site)}
    echoes = defaultdict[int, list[Breach]](list)
    for breach in (breach for breach in breaches if not len(breach.positions)):
        if not (found := by_place.setdefault(breach.site, [])):
            findings.append(found)
        (echoes[id(found)] if any(one.rule == breach.rule for one in found) else found).append(breach)
    return [Finding(log, found, echoes[id(found)]) for found in findings]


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
