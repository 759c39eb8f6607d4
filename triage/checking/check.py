"""Holding a log against rules."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from triage import progress
from triage.checking.blame import Blamed, blame
from triage.checking.checkout import Checkout
from triage.checking.findings import Breach, Finding, breaches_of, gather, some
from triage.checking.known import Locator
from triage.checking.names import Gone, Names
from triage.checking.rulebook import Rules, as_rulebook
from triage.rules.calls import Scope
from triage.rules.evaluator import evaluate
from triage.rules.index import trace_of
from triage.rules.keys import SCOPE
from triage.rules.listed import Listed, RuleFile
from triage.rules.matching import is_known, matching
from triage.rules.rule import Rule
from triage.rules.scope import one_owns_the_other, scope_of, share_an_object
from triage.text import counted
from triage.traces.log import Flag, Log

ADVICE = "Mend the code, waive the line with `# triage: ignore`, or make it known with `triage baseline`."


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
    waived: int = 0
    pack: str = ""
    note: str = ""

    @property
    def status(self) -> str:
        return "unchecked" if self.unchecked else "broken" if self.new else "known" if self.known else "held"

    @property
    def caveat(self) -> str:
        """What a reader should know even if nothing broke. No project uses all that a pack is about."""
        return "" if self.pack else self.unchecked or _absence(self.absent)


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
    gone: Sequence[Gone] = ()
    lost: Sequence[str] = ()
    """The first few traces in which the recorder missed calls."""
    checkout: Checkout | None = None
    """The project's source, if it was at hand."""

    def entry(self, finding: Finding, trace: str = "") -> str:
        """With its line of source, which may be secret, and so goes into no file for CI."""
        site, checkout = finding.site, self.checkout
        if checkout and site.line and checkout.at(site):
            return finding.text(checkout.lines(checkout.root / site.path)[site.line - 1], trace)
        return finding.text(trace=trace)

    @property
    def faults(self) -> list[str]:
        """What fails the check, though it is no violation."""
        mend = "mark a test that hinders the recorder with @pytest.mark.triage_ignore"
        lost = [f"The recording lacks calls, in {', '.join(self.lost)}; {mend}"] if self.lost else []
        return [*(one.text() for one in self.gone), *lost]

    @property
    def advice(self) -> list[str]:
        return [ADVICE] if any(finding.site.path.endswith(".py") for finding in self.findings) else []

    @property
    def passed(self) -> bool:
        return bool(self.checked) and not self.findings and not self.faults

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
        if waived := sum(verdict.waived for verdict in self.verdicts):
            parts.append(f"Waived {counted(waived, 'violation')}.")
        if self.gone:
            parts.append(f"Failed on {counted(len(self.gone), 'name')} that the source no longer has.")
        if self.lost:
            parts.append("Failed, as the recording lacks calls.")
        if self.left_out:
            parts.append(f"Left out, as no kind of rule here: {some(self.left_out, 5)}.")
        return " ".join(parts)


def check(
    rules: Rules, log: Log, *, strict: bool = False, origin: str = "", exempt_tests: bool = False
) -> Result:
    """`rules` is a file of rules, its path, or a list of candidates.

    With `strict`, no violation is known. With `exempt_tests`, those in the tests' own code are waived.
    """
    path = Path(rules) if isinstance(rules, str | os.PathLike) else Path(origin) if origin else None
    # Candidates have no known violations, and their names come from traces.
    checkout = Checkout.find(log, path) if path or isinstance(rules, RuleFile) else None
    book = as_rulebook(rules)
    log = book.spelled(log)
    judge, merged = Judge(log, checkout, book.listed, exempt_tests), dict[tuple[object, ...], Listed]()
    for one in book.listed:
        one = replace(one, scope=one.scope or scope_of(log, one.rule))
        earlier = merged.get(key := (one.rule, one.scope, one.conditional), one)
        merged[key] = replace(one, known=frozenset() if strict else earlier.known | one.known)
    verdicts, breaches, gone = [], [], set()
    for number, (_, one) in enumerate(sorted(merged.items())):
        progress.report("Checking rules", number / len(merged))
        verdict, broken = judge.verdict(one)
        verdicts.append(replace(verdict, pack=one.pack, note=one.note))
        breaches += [replace(breach, note=one.note, pack=one.pack) for breach in broken]
        gone |= judge.names.gone(one, judge.names.narrowed(one))
    findings, lost = gather(judge.log, breaches), log.recording.lost
    return Result(
        verdicts, findings, log.traces, len(log), book.left_out, origin, sorted(gone), lost, checkout
    )


class Judge:
    """Holds one log against one rule after another."""

    def __init__(
        self, log: Log, checkout: Checkout | None, rules: Sequence[Listed], exempt_tests: bool
    ) -> None:
        self.log, self.checkout, self.exempt_tests = log, checkout, exempt_tests
        self.names, self.locator = Names(self.log, checkout, rules), Locator(self.log, checkout)

    def violations(self, listed: Listed) -> tuple[int, list[Blamed], int]:
        """The triggers, the violations, and how many more were waived."""
        scope = listed.scope or scope_of(self.log, listed.rule)
        judged = evaluate(self.log, self.names.narrowed(listed), scope)
        found = [one for one in blame(judged) if not self._is_foreign(one.site.path, listed.pack)]
        kept = list(self._unwaived(found))
        return len(judged.triggers), kept, _calls(found) - _calls(kept)

    def _is_test(self, path: str) -> bool:
        return bool(path) and (self.checkout or Checkout(Path())).is_test(path)

    def _is_foreign(self, path: str, pack: str) -> bool:
        """A pack blames the project's code alone: neither the tests nor the library that it is about."""
        return bool(pack) and (path.removesuffix(".py").partition("/")[0] == pack or self._is_test(path))

    def _unwaived(self, found: Iterable[Blamed]) -> Iterator[Blamed]:
        log, checkout = self.log, self.checkout
        waived = trace_of(log, np.flatnonzero(log.flagged(Flag.WAIVED)))
        for one in found:
            if checkout and (checkout.waives(one.site) or checkout.waives(one.origin)):
                continue
            if self.exempt_tests and self._is_test(one.site.path):
                continue
            positions = one.positions[~np.isin(trace_of(log, one.positions), waived)]
            if len(positions):
                yield one._replace(positions=positions)

    def verdict(self, listed: Listed) -> tuple[RuleResult, list[Breach]]:
        log, rule, scope = self.log, listed.rule, listed.scope or "trace"
        meant = self.names.narrowed(listed)
        absent = tuple(name for name in meant.events if not is_known(log, name))
        if listed.conditional:
            return RuleResult(rule, scope, 0, 0, 0, absent, "it has conditions on data"), []
        triggers, found, waived = self.violations(listed)
        if not triggers:
            no_objects = "the traces name no objects" if SCOPE[scope].by_object and log.object is None else ""
            cause = _absence(absent) or no_objects
            return RuleResult(rule, scope, 0, 0, 0, absent, "never triggered" + (cause and f": {cause}")), []
        if not found and not waived and _are_strangers(log, meant, scope):
            return RuleResult(rule, scope, 0, 0, 0, absent, "its events are never on the same object"), []
        new = self._new(found, listed) if listed.known else found
        result = RuleResult(
            rule, scope, triggers, _calls(new), _calls(found) - _calls(new), absent, "", waived
        )
        return result, breaches_of(log, rule, meant, scope, new)

    def _new(self, found: Iterable[Blamed], listed: Listed) -> list[Blamed]:
        unknown = (self.locator.by_test(one, listed.known) for one in found)
        spots = self.locator.spots(one for one in unknown if len(one.positions))
        excused = self.locator.excuse(spots, listed.known)
        return [one for at, spot in enumerate(spots) if at not in excused for one in spot.blamed]


def _calls(found: Iterable[Blamed]) -> int:
    return sum(len(one.positions) for one in found)


def _are_strangers(log: Log, rule: Rule, scope: Scope) -> bool:
    """Whether both sides occur, but nowhere so that this scope could bring them together."""
    clause = rule.clauses[0]
    if not SCOPE[scope].by_object or clause.want or clause.others or not len(matching(log, clause.find)):
        return False
    sides = clause.at, clause.find
    return not (
        share_an_object(log, *sides) or (SCOPE[scope].reaches_owner and one_owns_the_other(log, *sides))
    )


def _absence(names: Sequence[str]) -> str:
    return f"the traces have no {' and no '.join(names)}" if names else ""
