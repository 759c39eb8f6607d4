"""The order of findings: the likeliest bug first. docs/checking.md says what counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from triage.checking.checkout import Checkout
from triage.checking.entries import lines_of, verdict
from triage.checking.findings import Breach, Finding
from triage.checking.known import Locator
from triage.paths.report import WAYS
from triage.rules.matching import matching
from triage.rules.rule import Rule
from triage.text import counted
from triage.traces.log import NONE, Log

_SEEN = "seen in a run"
_INJECTED = "seen when a call was made to raise"
_SURE = "sure from the source"
_UNSURE = "possible from the source"
_CHANCES = {_SEEN: (0.6, 0.8), _INJECTED: (0.5, 0.59), _SURE: (0.4, 0.49), _UNSURE: (0.1, 0.39)}
"""In the application's code, for a rule that is always broken and for one that is kept everywhere else."""
_LESSER_WAY = 0.001
"""Taken off for each step from a wrong call or a plain `return` towards an error that must happen first."""
_IN_TESTS = 0.1
"""A finding in the tests has this share of that chance, which puts it behind all others."""


def in_order(findings: Sequence[Finding], log: Log, checkout: Checkout | None) -> list[Finding]:
    """Return the findings with their chances, the grounds for those, and people's verdicts."""
    is_test, places = cache((checkout or Checkout(Path())).is_test), _Places(findings, log)
    ranked = []
    for finding, lines in zip(findings, lines_of(findings, Locator(log, checkout)), strict=True):
        how, in_tests = _how_found(finding), bool(finding.site.path) and is_test(finding.site.path)
        (least, most), (kept, broken) = _CHANCES[how], places.of(finding.main)
        chance = least + (most - least) * (kept + 1) / (kept + broken + 2)
        chance -= _LESSER_WAY * WAYS.index(report.way) if (report := finding.main.report) else 0
        chance *= _IN_TESTS if in_tests else 1
        record = f"kept in {counted(kept, 'place')} and broken in {broken:,}"
        record = record if kept else f"broken in {counted(broken, 'place')}"
        why = [*["in the tests"] * in_tests, how, f"the rule is {record}"] if finding.site.path else []
        ranked.append(replace(finding, chance=chance, why=why, judged=verdict(lines)))
    return sorted(ranked, key=_rank)


def _rank(finding: Finding) -> tuple[object, ...]:
    """A person's verdict counts for more than our guess."""
    said = 1 if finding.judged is None else 0 if finding.judged.to_fix else 2
    return said, -finding.chance, finding.site.path, finding.site.line or 0, finding.main.rule


def _how_found(finding: Finding) -> str:
    if len(finding.calls):
        fault = finding.log.fault
        return _SEEN if fault is None or (fault[finding.calls] == NONE).any() else _INJECTED
    return _SURE if any(one.report and one.report.is_sure for one in finding.breaches) else _UNSURE


class _Places:
    """Counts the lines of code that keep a rule, and those that break it."""

    def __init__(self, findings: Sequence[Finding], log: Log) -> None:
        self._log, self._counts = log, dict[Rule, tuple[int, int]]()
        self._breaches = defaultdict[Rule, list[Breach]](list)
        for breach in (breach for finding in findings for breach in finding.breaches):
            self._breaches[breach.rule].append(breach)

    def of(self, breach: Breach) -> tuple[int, int]:
        if breach.rule not in self._counts:
            self._counts[breach.rule] = self._counted(self._breaches[breach.rule])
        return self._counts[breach.rule]

    def _counted(self, breaches: list[Breach]) -> tuple[int, int]:
        log, first = self._log, breaches[0]
        broken = {breach.site for breach in breaches}
        # Known violations are not among the findings.
        known = sum(entry.times for entry in first.listed.recorded)
        if log.site is None or not len(calls := matching(log, first.clause.at)):
            return 0, max(len(broken), known)
        places = log.site[calls].astype(np.int64)
        places = places if log.holder is None else places * (len(log.holders) + 1) + log.holder[calls]
        breaks = np.isin(calls, np.concatenate([breach.positions for breach in breaches]))
        kept = np.setdiff1d(places, places[breaks])
        return max(len(kept) - max(known - len(broken), 0), 0), max(len(broken), known)
