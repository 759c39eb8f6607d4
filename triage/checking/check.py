"""Holding a log against rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from triage import progress
from triage.checking.findings import Breach, Finding, gather, some
from triage.checking.known import keys
from triage.checking.rulebook import Rules, as_rulebook
from triage.rules.calls import Scope
from triage.rules.evaluator import Judged, evaluate
from triage.rules.excerpts import by_site
from triage.rules.index import trace_of
from triage.rules.listed import Known, Listed
from triage.rules.matching import is_known, matching
from triage.rules.rule import Rule
from triage.rules.scope import one_owns_the_other, scope_of, share_an_object
from triage.source.site import Site
from triage.text import counted
from triage.traces.log import Log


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

    @property
    def violations(self) -> int:
        """The calls to blame for new violations, each once for every rule that it breaks."""
        return sum(verdict.new for verdict in self.verdicts)

    def summary(self) -> str:
        new = self.violations
        found = "no new violations" if self.known else "no violations"
        if new:
            found = f"{counted(len(self.findings), 'problem')}, with {counted(new, 'violation')}"
        parts = [f"Checked {self.checked:,} of {counted(len(self.verdicts), 'rule')}: {found}."]
        if self.known:
            parts.append(f"Passed {counted(self.known, 'known violation')}.")
        if self.left_out:
            parts.append(f"Left out, as no kind of rule here: {some(self.left_out, 5)}.")
        return " ".join(parts)


def check(rules: Rules, log: Log, *, strict: bool = False, origin: str = "") -> Result:
    """`rules` is a file of rules, its path, or a list of candidates. With `strict`, no violation is known."""
    rules = as_rulebook(rules)
    known: dict[tuple[Rule, Scope, bool], frozenset[Known]] = {}
    for listed in rules.listed:
        key = (listed.rule, listed.scope or scope_of(log, listed.rule), listed.conditional)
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
    absent = tuple(name for name in rule.events if not is_known(log, name))
    if listed.conditional:
        return RuleResult(rule, scope, 0, 0, 0, absent, "it has conditions on data"), []
    found = evaluate(log, rule, scope)
    if not len(found.triggers):
        no_objects = "the traces name no objects" if scope != "trace" and log.object is None else ""
        cause = _absence(absent) or no_objects
        return RuleResult(rule, scope, 0, 0, 0, absent, "never triggered" + (cause and f": {cause}")), []
    if not len(found.blamed) and _are_strangers(log, rule, scope):
        return RuleResult(rule, scope, 0, 0, 0, absent, "its events are never on the same object"), []
    breaches = [breach for one in found.clauses for breach in _new_breaches(log, listed, scope, one)]
    new, broken = (
        sum(len(breach.positions) for breach in breaches),
        sum(len(one.blamed) for one in found.clauses),
    )
    return RuleResult(rule, scope, len(found.triggers), new, broken - new, absent, ""), breaches


def _are_strangers(log: Log, rule: Rule, scope: Scope) -> bool:
    """Whether both sides occur, but nowhere so that this scope could bring them together."""
    clause = rule.clauses[0]
    if scope == "trace" or clause.others or not len(matching(log, clause.find)):
        return False
    sides = clause.at, clause.find
    return not (share_an_object(log, *sides) or (scope == "owner" and one_owns_the_other(log, *sides)))


def _absence(names: Sequence[str]) -> str:
    return f"the traces have no {' and no '.join(names)}" if names else ""


def _new_breaches(log: Log, listed: Listed, scope: Scope, judged: Judged) -> Iterator[Breach]:
    for text, positions in by_site(log, np.sort(judged.blamed)):
        site = Site.parse(text)
        if listed.known:
            traces, trace = np.unique(trace_of(log, positions), return_inverse=True)
            is_new = np.array([key not in listed.known for key in keys(log, site, traces)])
            positions = positions[is_new[trace]]
        events = log.event[positions]
        for code in np.unique(events).tolist():
            yield Breach(listed.rule, scope, judged.clause, site, log.names[code], positions[events == code])
