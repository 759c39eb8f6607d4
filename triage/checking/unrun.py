"""The violations that reading the source finds, on paths that need not have run. docs/paths.md explains."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from triage.checking.blame import Blamed
from triage.checking.findings import Breach, breaches_of
from triage.checking.known import Locator
from triage.checking.packs import is_of_library
from triage.checking.result import RuleResult
from triage.paths.check import check_paths
from triage.paths.report import ON_ERROR, WAYS, Report
from triage.rules.lineage import last
from triage.rules.listed import Known, Listed
from triage.rules.rule import Rule

Ways = set[tuple[tuple[str, ...], str]]
"""Statements of known entries, each with a way in which the source breaks the rule there."""


class Sorted(NamedTuple):
    new: list[Report]
    old: list[Report]


def of_runs(known: Iterable[Known]) -> frozenset[Known]:
    """Return the entries that a run gave. One that only the source gave never excuses what a test shows."""
    return frozenset(one for one in known if not one.path)


def narrowed(seen: Iterable[Known], ways: Ways) -> frozenset[Known]:
    """Return a run's entries, so that one for an error's leak does not excuse a leak on every path."""

    def narrow(entry: Known) -> Known:
        worst = next((way for way in WAYS if (entry.statement, way) in ways), "")
        return entry._replace(source=worst) if worst in ON_ERROR and not entry.raising else entry

    return frozenset(map(narrow, seen))


class Unrun:
    """What the project's source says about each rule: nothing without a checkout, or if `paths` is "none"."""

    def __init__(self, locator: Locator, rules: Sequence[Listed], paths: str = "") -> None:
        log, checkout = locator.log, None if paths == "none" else locator.checkout
        self.log, self.checkout, self.locator = log, checkout, locator
        reports, self.triggered = check_paths(checkout.root, rules, log) if checkout else ([], {})
        self._reports: dict[Rule, list[Report]] = defaultdict(list)
        for report in reports:
            if not is_of_library(report.site.path, report.listed.pack):
                self._reports[report.listed.rule].append(report)

    def added_to(self, seen: RuleResult, listed: Listed, paths: str) -> tuple[RuleResult, list[Breach]]:
        """Return the rule's result with what the source adds. Unless `paths` is "all", only what is sure."""
        reports = self._unwaived(listed)
        new, old = self._sort(reports, listed.known)
        if paths == "all" and any(one.worse for one in reports):
            worse = self._sort([*map(_at_its_worst, reports)], listed.known).new
            new += [one for one in worse if all(one.site != each.site for each in new)]
            old = [one for one in old if all(one.site != each.site for each in new)]
        # What a run has shown too is counted there.
        old = self._sort(old, of_runs(listed.known)).new if seen.known else old
        failing = [one for one in new if one.is_sure or paths == "all"]
        result = replace(
            seen,
            new=seen.new + len(failing),
            known=seen.known + len(old),
            waived=seen.waived + len(self._reports[listed.rule]) - len(reports),
            unsure=frozenset(one.site for one in new if one not in failing),
        )
        # The source must not hide that a recording has none of a rule's calls.
        result = replace(result, unchecked="") if failing else result
        if result.unchecked and listed.rule in self.triggered and not seen.is_skipped:
            result = replace(
                result, unchecked=result.unchecked.replace("never triggered", "except in the source")
            )
        if not len(self.log) and self.checkout and not listed.conditional:
            scope = self.triggered.get(listed.rule)
            unchecked = "" if scope else "never triggered: no line of the source is known to make its calls"
            result = replace(
                result, scope=scope or seen.scope, unchecked=unchecked, absent=(), is_skipped=False
            )
        blamed = map(_blamed, failing)
        return result, breaches_of(self.log, replace(listed, scope=result.scope), listed.rule, blamed)

    def entries(self, listed: Listed, seen: Collection[Known], prune: bool = False) -> Iterator[Known]:
        """Yield a key for each report that the entries in `seen` do not excuse, or that is known already."""
        reports = self._sort(self._worst(listed, prune), seen).new
        for report in self._sort(reports, listed.known).old if prune else reports:
            for spot in self.locator.spots([_blamed(report)]):
                yield self.locator.entry(spot.key)._replace(path=report.way, raising="")

    def ways(self, listed: Listed, seen: Collection[Known], prune: bool = False) -> Ways:
        """Return the ways in which the source breaks the rule where the entries in `seen` stand.

        Pruning must not excuse a way that is new, so there the next lesser one stands in for it.
        """
        reports, found = self._worst(listed, prune), Ways()
        new = self._sort(reports, listed.known).new if prune else []
        for at, way in enumerate(WAYS):
            for is_new in (False, True):
                alike = [_blamed(one) for one in reports if one.way == way and (one in new) == is_new]
                used = self.locator.sort(alike, seen).used
                found |= {(one.statement, WAYS[min(at + is_new, len(WAYS) - 1)]) for one in used}
        return found

    def unseen(self, listed: Listed, prune: bool) -> set[Known]:
        """Return the entries that stay though they were not found, as only a whole run may show a class."""
        is_partial = self.log.recording.partial or not (len(self.log) or prune)
        reports = (one for each in self._reports.values() for one in each if one.listed.name == listed.name)
        places = {(one.site.path, one.site.function) for one in reports}
        old = (one for one in listed.known if one.path and (one.file, one.function) not in places)
        return {
            one for one in old if not self.checkout or (is_partial and self.locator.is_unreached(one, prune))
        }

    def _worst(self, listed: Listed, prune: bool) -> list[Report]:
        """Return each line's worst report. Pruning must keep the entry of a line that has become worse."""
        reports = self._unwaived(listed)
        new = self._sort([*map(_at_its_worst, reports)], listed.known).new if prune else []
        return [one if one.worse in new else _at_its_worst(one) for one in reports]

    def _unwaived(self, listed: Listed) -> list[Report]:
        checkout, reports = self.checkout, self._reports[listed.rule]
        return [one for one in reports if checkout and not any(map(checkout.waives, (one.site, one.origin)))]

    def _sort(self, reports: list[Report], known: Collection[Known]) -> Sorted:
        """An entry excuses its own way out and lesser ones, so that a new `return` is still new."""
        new, unused = [*reports], set(known)
        rounds = [(way, (way,)) for way in WAYS] + [(way, WAYS[at:]) for at, way in enumerate(WAYS)]
        for way, excused in (*rounds, ("", WAYS)):
            entries = {one._replace(raising=""): one for one in unused if one.way == way}
            fitting = [_blamed(one) for one in new if one.way in excused]
            if entries and fitting:
                _, old, used = self.locator.sort(fitting, entries)
                unused -= {entries[one] for one in used}
                new = [one for one in new if all(one.site != each.site for each in old)]
        return Sorted(new, [one for one in reports if one not in new])


def _at_its_worst(report: Report) -> Report:
    return report.worse or report


def _blamed(report: Report) -> Blamed:
    clause, remark = report.clause, f"{last(report.event)} is called {report.words}"
    wanted = " or ".join(last(call.name) for call in clause.find if not call.name.endswith(">"))
    if report.way != "calls":
        remark = f"no {wanted} follows {report.words}"
    elif clause.want:
        remark += f", with no {wanted} before it"
    return Blamed(
        clause, report.event, report.site, report.origin, np.empty(0, np.int64), remark, report=report
    )
