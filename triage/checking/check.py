"""Holding a log against rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from triage import progress
from triage.arrays import Ints
from triage.checking.findings import Breach, Finding, gather, some
from triage.checking.known import blamed, keys
from triage.rules.excerpts import by_site
from triage.rules.listed import Known, Listed, RuleFile
from triage.rules.rule import Rule, Scope
from triage.rules.violations import occurrences, trace_of, triggers, units
from triage.rules.words import parse
from triage.source.site import Site
from triage.text import counted
from triage.traces.log import NONE, Log


@dataclass(frozen=True)
class RuleResult:
    """How one rule fared."""

    rule: Rule
    scope: Scope
    triggers: int
    new: int
    known: int
    """Violations that were passed."""
    absent: tuple[str, ...]
    """Its events that the log does not have."""
    unchecked: str
    """Why it was not checked, or empty."""

    @property
    def status(self) -> str:
        return "unchecked" if self.unchecked else "broken" if self.new else "known" if self.known else "held"

    @property
    def caveat(self) -> str:
        """What a reader should know even if nothing broke."""
        return self.unchecked or _absence(self.absent)


@dataclass(frozen=True)
class Result:
    verdicts: Sequence[RuleResult]
    findings: Sequence[Finding]
    """The new violations."""
    traces: int
    events: int
    left_out: Sequence[str]
    origin: str
    """The file of rules, where a violation is shown if its log has no call sites."""

    @property
    def checked(self) -> int:
        return sum(not verdict.unchecked for verdict in self.verdicts)

    @property
    def known(self) -> int:
        return sum(verdict.known for verdict in self.verdicts)

    def summary(self) -> str:
        new = sum(verdict.new for verdict in self.verdicts)
        found = "no new violations" if self.known else "no violations"
        if new:
            found = f"{counted(len(self.findings), 'problem')}, with {counted(new, 'violation')}"
        parts = [f"Checked {self.checked:,} of {counted(len(self.verdicts), 'rule')}: {found}."]
        if self.known:
            parts.append(f"Passed {counted(self.known, 'known violation')}.")
        if self.left_out:
            parts.append(f"Left out, as none of the four kinds: {some(self.left_out, 5)}.")
        return " ".join(parts)


def check(rules: RuleFile, log: Log, *, strict: bool = False, origin: str = "") -> Result:
    """With `strict`, a known violation counts as new."""
    known: dict[tuple[Rule, Scope, bool], frozenset[Known]] = {}
    for listed in rules.listed:
        key = (listed.rule, listed.scope or _scope(log, listed.rule), listed.conditional)
        known[key] = frozenset() if strict else known.get(key, frozenset()) | listed.known
    verdicts, breaches = [], []
    for number, ((rule, scope, conditional), passed) in enumerate(sorted(known.items())):
        progress.report("Checking rules", number / len(known))
        verdict, broken = _judge(log, Listed(rule, scope, passed, conditional), scope)
        verdicts.append(verdict)
        breaches += broken
    return Result(verdicts, gather(log, breaches), log.traces, len(log), rules.left_out, origin)


def _judge(log: Log, listed: Listed, scope: Scope) -> tuple[RuleResult, list[Breach]]:
    rule = listed.rule
    absent = tuple(name for name in dict.fromkeys(rule[1:]) if not len(occurrences(log, name)))
    if listed.conditional:
        return RuleResult(rule, scope, 0, 0, 0, absent, "it has conditions on data"), []
    found = triggers(log, rule, scope)
    if not len(found.positions):
        no_objects = "the traces name no objects" if scope == "object" and log.object is None else ""
        cause = _absence(absent) or no_objects
        return RuleResult(rule, scope, 0, 0, 0, absent, "never triggered" + (cause and f": {cause}")), []
    broken = blamed(log, rule, scope, found)
    breaches = list(_new_breaches(log, listed, scope, broken))
    new = sum(len(breach.positions) for breach in breaches)
    return RuleResult(rule, scope, len(found.positions), new, len(broken) - new, absent, ""), breaches


def _absence(names: Sequence[str]) -> str:
    return f"the traces have no {' and no '.join(names)}" if names else ""


def _new_breaches(log: Log, listed: Listed, scope: Scope, broken: Ints) -> Iterator[Breach]:
    for text, positions in by_site(log, broken):
        site = Site.parse(text)
        if listed.known:
            traces, trace = np.unique(trace_of(log, positions), return_inverse=True)
            is_new = np.array([key not in listed.known for key in keys(log, site, traces)])
            positions = positions[is_new[trace]]
        events = log.event[positions]
        for code in np.unique(events).tolist():
            yield Breach(listed.rule, scope, site, log.names[code], positions[events == code])


def _scope(log: Log, rule: Rule) -> Scope:
    """For a rule that names none: per object, if its two events are calls on the same kind of object."""
    first, then = (units(log, occurrences(log, name), "object") for name in rule[1:])
    first, then = first[first != NONE], then[then != NONE]
    if not len(first) or not len(then):
        return "trace"
    owner = parse(rule.first).owner
    same_class = bool(owner) and owner == parse(rule.then).owner
    return "object" if rule.kind == "never" or same_class or np.isin(first, then).any() else "trace"
