"""Which entries of a file of rules stand for which findings, so that a verdict follows its problem."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from triage.checking.findings import Breach, Finding
from triage.checking.known import Locator, Spot
from triage.paths.report import WAYS
from triage.rules.listed import Known
from triage.rules.rule import Rule
from triage.source.site import Site


class Line(NamedTuple):
    """One rule's violation on one line, as a file counts them."""

    breach: Breach
    key: Known
    """How it would be recorded today, with no count."""
    entry: Known | None
    """The file's entry for it, which may have been made before the code moved."""
    alike: Sequence[Known]
    """All of the rule's entries for its statement, such as one for a run that was not given this time."""

    @property
    def is_covered(self) -> bool:
        """Whether the entry is enough to make it known. One from the source covers no worse path or run."""
        if self.entry is None:
            return False
        return _excuses(self.entry, self.key.path) if self.key.path else not self.entry.path


def lines_of(findings: Sequence[Finding], locator: Locator) -> list[list[Line]]:
    """Return each finding's lines. Two findings may share one."""
    by_rule = defaultdict[Rule, dict[Site, list[Breach]]](dict)
    for breach in (one for finding in findings for one in finding.all_breaches if one.site.path):
        by_rule[breach.rule].setdefault(breach.site, []).append(breach)
    lines = defaultdict[tuple[Rule, Site], list[Line]](list)
    for rule, at_site in by_rule.items():
        spots = [(breaches[0], spot) for breaches in at_site.values() for spot in _spots(breaches, locator)]
        recorded, alike = spots[0][0].listed.recorded, defaultdict(list)
        if any(breach.listed.known for breaches in at_site.values() for breach in breaches):
            # The check was not strict, so the known entries belong to lines that are not among these.
            recorded = frozenset(entry for entry in recorded if entry.to_fix)
        for entry in (entry for entry in recorded if entry.times):
            alike[entry.statement].append(entry)
        entries = locator.match([spot for _, spot in spots], recorded)
        for at, (breach, spot) in enumerate(spots):
            lines[rule, breach.site].append(
                Line(breach, spot.key, entries.get(at), alike[spot.key.statement])
            )
    places = ({(one.rule, one.site): None for one in each.all_breaches} for each in findings)
    return [[line for place in own for line in lines[place]] for own in places]


def _spots(breaches: list[Breach], locator: Locator) -> list[Spot]:
    """A run's entry also covers the source's report, unless that is on a worse path than it excuses."""
    spots = locator.spots(one for breach in breaches if len(breach.positions) for one in breach.blamed)
    for breach in breaches:
        recorded = {entry.statement: entry for entry in breach.listed.recorded if entry.source}
        if (report := breach.report) and not any(
            _excuses(recorded.get(one.key.statement, one.key), report.way) for one in spots
        ):
            spots += [
                one._replace(key=one.key._replace(path=report.way)) for one in locator.spots(breach.blamed)
            ]
    return spots


def _excuses(entry: Known, way: str) -> bool:
    ways: tuple[str, ...] = WAYS
    return not entry.way or entry.way in ways[: ways.index(way) + 1]


def verdict(lines: Sequence[Line]) -> Known | None:
    """Return the entry that speaks for these lines: any that is to be fixed, or a reason if all have one."""
    entries = [line.entry for line in lines if line.entry]
    if lines and all(line.is_covered and line.entry and line.entry.reason for line in lines):
        return max(entries, key=lambda entry: entry.to_fix)
    return next((entry for entry in entries if entry.to_fix), None)
