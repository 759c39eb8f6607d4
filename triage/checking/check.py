"""Holding a log against rules."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from triage import progress
from triage.checking import shares
from triage.checking.blame import Blamed, blame
from triage.checking.checkout import Checkout
from triage.checking.edits import at_todays_lines
from triage.checking.findings import Breach, breaches_of, gather
from triage.checking.injections import with_faults
from triage.checking.known import Locator
from triage.checking.names import Names
from triage.checking.owing import owed_by_caller
from triage.checking.packs import is_of_library
from triage.checking.result import Result, RuleResult, absence
from triage.checking.rulebook import Rules, as_rulebook
from triage.checking.unrun import Unrun, of_runs
from triage.rules.evaluator import evaluate
from triage.rules.index import trace_of
from triage.rules.keys import SCOPE, Scope
from triage.rules.kinds import KIND
from triage.rules.listed import Listed, RuleFile, paths_from
from triage.rules.matching import is_known, matching
from triage.rules.rule import Rule
from triage.rules.scope import one_owns_the_other, scope_of, share_an_object, unrecorded
from triage.traces.log import Flag, Log


def check(
    rules: Rules,
    log: Log,
    *,
    strict: bool = False,
    origin: str = "",
    exempt_tests: bool = False,
    paths: str = "",
) -> Result:
    """Check a log against a file of rules, its path, or a list of candidates.

    With `strict`, no violation is known. With `exempt_tests`, those in the tests' own code are waived.
    A file's rules are also held against the project's source. `paths` overrides which of those reports fail:
    "all", "sure" or "none".
    """
    path = Path(rules) if isinstance(rules, str | os.PathLike) else Path(origin) if origin else None
    # Candidates have no known violations, and their names come from traces.
    checkout = Checkout.find(log, path) if path or isinstance(rules, RuleFile) else None
    book = as_rulebook(rules)
    checker = Checker(book.spelled(log), checkout, book.listed, exempt_tests)
    log, merged = checker.log, dict[tuple[object, ...], Listed]()
    paths = paths_from(paths)
    unrun = Unrun(checker.locator, book.listed, paths or book.paths)
    for one in book.listed:
        one = replace(one, scope=one.scope or scope_of(log, one.rule))
        earlier = merged.get(key := (one.rule, one.scope, one.conditional), one)
        merged[key] = replace(one, known=frozenset() if strict else earlier.known | one.known)
    verdicts, breaches, gone = [], [], set()
    for number, (_, one) in enumerate(sorted(merged.items())):
        progress.report("Checking rules", number / len(merged))
        verdict, broken = checker.verdict(replace(one, known=of_runs(one.known)))
        # A pack that the file does not name has had no baseline.
        own = book.paths if not one.pack or one.pack in book.packs else ""
        verdict, read = unrun.added_to(verdict, one, paths or own)
        verdicts.append(verdict)
        breaches += broken + read
        gone |= checker.names.gone(one, checker.narrowed(one)) if path or book is rules else set()
    about = log.traces, len(log), book.left_out, origin
    return Result(verdicts, gather(log, breaches), *about, sorted(gone), log.recording, checkout, log)


class Violations(NamedTuple):
    triggers: int
    blamed: list[Blamed]
    waived: int
    """How many more there are."""
    triggered: int
    """The traces or objects that have a trigger."""


class Checker:
    """Holds one log against one rule after another."""

    def __init__(
        self, log: Log, checkout: Checkout | None, rules: Sequence[Listed], exempt_tests: bool
    ) -> None:
        self.log = at_todays_lines(log, checkout) if checkout else log
        self.checkout, self.exempt_tests = checkout, exempt_tests
        self.names, self.locator = Names(self.log, checkout, rules), Locator(self.log, checkout)
        self.narrowed = cache(self.names.narrowed)
        self._waived_traces = trace_of(self.log, np.flatnonzero(self.log.flagged(Flag.WAIVED)))

    def violations(self, listed: Listed) -> Violations:
        """Return all that breaks the rule and is not waived, whether it is known or new."""
        judged = evaluate(self.log, self.narrowed(listed), listed.scope or scope_of(self.log, listed.rule))
        found = [
            owed_by_caller(one, self.checkout) if self.checkout else one
            for one in with_faults(self.log, blame(judged))
        ]
        found = [one for one in found if not self._is_foreign(one.site.path, listed.pack)]
        kept = list(self._unwaived(found))
        return Violations(len(judged.triggers), kept, _calls(found) - _calls(kept), judged.counts.triggered)

    def verdict(self, listed: Listed) -> tuple[RuleResult, list[Breach]]:
        log, scope, meant = self.log, listed.scope or "trace", self.narrowed(listed)
        expected = () if KIND[meant.kind].is_of_every_trace else meant.events
        absent = tuple(name for name in expected if not is_known(log, name))
        result = RuleResult(
            listed.rule, scope, absent=absent, pack=listed.pack, note=listed.note, name=listed.name
        )
        if listed.conditional:
            return replace(result, unchecked="it has conditions on data", is_skipped=True), []
        if meant.within and log.time is None:
            return replace(result, unchecked="the traces have no times", is_skipped=True), []
        triggers, found, waived, triggered = self.violations(listed)
        if not triggers and not found:
            cause = absence(absent) or unrecorded(log, meant, scope)
            return replace(result, unchecked="never triggered" + (cause and f": {cause}")), []
        if not found and not waived and _are_strangers(log, meant, scope):
            return replace(result, unchecked="its events are never on the same object"), []
        new = self.locator.sort(found, listed.known).new
        counts, share = shares.Counts.of(log, new, scope, triggered, triggers), shares.entry_of(listed.known)
        (broken, whole), tolerated = counts.measured(share.per_trigger), counts.tolerated(share)
        new = [] if 0 < broken <= tolerated else new
        traces = sorted({trace for one in found for trace in trace_of(log, one.positions).tolist()})
        unit = "trigger" if share.per_trigger else SCOPE[scope].unit
        result = replace(
            result, traces=traces, triggered=whole, broken=broken, tolerated=tolerated, unit=unit
        )
        result = replace(
            result, triggers=triggers, new=_calls(new), known=_calls(found) - _calls(new), waived=waived
        )
        return result, breaches_of(log, listed, meant, new)

    def _is_test(self, path: str) -> bool:
        return bool(path) and (self.checkout or Checkout(Path())).is_test(path)

    def _is_foreign(self, path: str, pack: str) -> bool:
        """A pack blames the project's code alone: neither the tests nor the library that it is about."""
        return bool(pack) and (is_of_library(path, pack) or self._is_test(path))

    def _unwaived(self, found: Iterable[Blamed]) -> Iterator[Blamed]:
        for one in found:
            if self.checkout and any(map(self.checkout.waives, (one.site, *one.way, one.origin))):
                continue
            if self.exempt_tests and self._is_test(one.site.path):
                continue
            positions = one.positions[~np.isin(trace_of(self.log, one.positions), self._waived_traces)]
            if len(positions) or not len(one.positions):
                yield one._replace(positions=positions)


def _calls(found: Iterable[Blamed]) -> int:
    return sum(max(len(one.positions), 1) for one in found)


def _are_strangers(log: Log, rule: Rule, scope: Scope) -> bool:
    """Whether both sides occur, but nowhere so that this scope could bring them together."""
    clause = rule.clauses[0]
    if not SCOPE[scope].by_object or clause.want or clause.others or not len(matching(log, clause.find)):
        return False
    sides = clause.at, clause.find
    return not (
        share_an_object(log, *sides) or (SCOPE[scope].reaches_owner and one_owns_the_other(log, *sides))
    )
