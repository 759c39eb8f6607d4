"""The list to fix: all that breaks a file's rules, known or not, as the rows of a review."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage.checking.check import check
from triage.checking.entries import Line, lines_of, verdict
from triage.checking.findings import Finding
from triage.checking.known import Locator
from triage.checking.names import classes_meant
from triage.lists.table import Table, digest_around
from triage.rules.listed import Known, Listed, RuleFile, counted_known, singly
from triage.source.site import CHANGED, Site
from triage.text import counted
from triage.traces.log import Log

Entries = list[tuple[str, Known]]
"""Entries of a file of rules, each with the name of its rule."""


@dataclass(frozen=True)
class Problem:
    """What one answer is about. Findings that a file could not tell apart are one problem."""

    findings: list[Finding]
    """The likeliest first."""
    lines: list[Line]

    @property
    def judged(self) -> Known | None:
        return verdict(self.lines)

    @property
    def entries(self) -> Entries:
        """What its file has for it now."""
        return sorted(
            {(line.breach.name, one) for line in self.lines for one in (line.entry, *line.alike) if one}
        )

    def as_known(self, locator: Locator) -> Entries:
        """Return the entries that make all of it known, with no verdict on them."""
        uncovered = {
            (line.breach.name, line.breach.site, line.key) for line in self.lines if not line.is_covered
        }
        keys = [(rule, locator.entry(key)) for rule, _, key in uncovered]
        keys += [(rule, key.unjudged) for rule, entry in self.entries for key in singly([entry])]
        by_rule = {rule: counted_known(key for own, key in keys if own == rule) for rule, _ in keys}
        return sorted((rule, entry) for rule, entries in by_rule.items() for entry in entries)


class Problems:
    """A strict check's findings at lines of code, the likeliest bug first."""

    def __init__(
        self, book: RuleFile, log: Log, origin: str = "", exempt_tests: bool = False, paths: str = ""
    ) -> None:
        self.result = check(book, log, strict=True, origin=origin, exempt_tests=exempt_tests, paths=paths)
        self.locator = Locator(self.result.log, self.result.checkout)
        placed = [one for one in self.result.findings if one.site.path and one.site.line != CHANGED]
        self.listed = _joined(placed, lines_of(placed, self.locator))

    def summary(self) -> str:
        judged = [one.judged for one in self.listed]
        to_fix, unjudged = sum(one.to_fix for one in judged if one), judged.count(None)
        return tally(to_fix, len(judged) - to_fix - unjudged, unjudged)

    def lines(self) -> list[str]:
        """Return one line for each problem."""
        said = (f" [{one.judged.verdict}]" if one.judged else "" for one in self.listed)
        firsts = (one.findings[0] for one in self.listed)
        return [f"{one.site.place}: {one.main.headline}{end}" for one, end in zip(firsts, said, strict=True)]

    def table(self) -> Table:
        firsts = [one.findings[0] for one in self.listed]
        return Table(
            "problems",
            _ids(firsts),
            [one.main.headline for one in firsts],
            [_text(one.findings) for one in self.listed],
            [one.site.place for one in firsts],
            {},
            decided={row: entry.to_fix for row, one in enumerate(self.listed) if (entry := one.judged)},
            chances=[one.chance for one in firsts],
            grounds=[one.why for one in firsts],
            digests=[self._digest(one.site) for one in firsts],
        )

    def _digest(self, site: Site) -> str:
        if not (checkout := self.result.checkout) or not site.line or not checkout.has(site.path):
            return ""
        return digest_around(checkout.lines(checkout.root / site.path), site.line)


def as_exported(rules: Sequence[Listed], log: Log) -> Problems:
    """Return the problems of a new export of these rules, which were accepted for this log."""
    classes = tuple(sorted({name for one in rules for name in classes_meant(log, one.rule)}))
    return Problems(RuleFile([replace(one, classes=classes) for one in rules], [], paths="all"), log)


def invitation(found: Problems | int | None, command: str) -> str:
    """Return what the rules find, if that has been counted, and the command that goes through it."""
    if found is None:
        return f"{command} goes through what breaks the rules, the likeliest bug first."
    if not (found if isinstance(found, int) else found.listed):
        return "The rules find no problem."
    problems = counted(found, "problem") if isinstance(found, int) else found.summary()
    return f"The rules find {problems}. {command} goes through them, the likeliest bug first."


def tally(to_fix: int, harmless: int, unjudged: int) -> str:
    """Return such as "12 problems (2 to fix, 3 known for a reason, 7 not looked at)"."""
    parts = {"to fix": to_fix, "known for a reason": harmless, "not looked at": unjudged}
    details = ", ".join(f"{count:,} {name}" for name, count in parts.items() if count)
    return counted(sum(parts.values()), "problem") + (f" ({details})" if to_fix or harmless else "")


def _joined(findings: Sequence[Finding], lines: Sequence[list[Line]]) -> list[Problem]:
    """Make one problem of the findings that would share an entry."""
    firsts: dict[object, int] = {}
    groups = [[at] for at in range(len(findings))]
    for at, own in enumerate(lines):
        statements = {
            (line.breach.name, one.statement) for line in own for one in (line.key, line.entry) if one
        }
        for place in statements:
            both = sorted({*groups[firsts.setdefault(place, at)], *groups[at]})
            for member in both:
                groups[member] = both
    return [
        Problem([findings[at] for at in group], [line for at in group for line in lines[at]])
        for first, group in enumerate(groups)
        if group[0] == first
    ]


def _ids(findings: Sequence[Finding]) -> list[str]:
    """An id has no line and no rank in it, so that it outlasts edits and verdicts."""
    ids, seen = [""] * len(findings), Counter[str]()
    for at in sorted(
        range(len(findings)), key=lambda at: (findings[at].site.line or 0, findings[at].main.rule)
    ):
        site, event = findings[at].site, findings[at].main.event
        seen[name := f"{site.path}:{site.function}:{event}"] += 1
        ids[at] = name if seen[name] == 1 else f"{name}#{seen[name]}"
    return ids


def _text(findings: Sequence[Finding]) -> str:
    """Return what goes wrong and the rule's note, and then as a second paragraph where it was seen."""
    (first, *twins), main = findings, findings[0].main
    note = main.note.removeprefix(main.headline).strip() if main.is_told_by_note else main.note
    remark = main.remark if main.is_told_by_note else first.remark
    wrong = ", ".join(filter(None, [first.site.function and f"In {first.site.function}", remark]))
    places = ", ".join(dict.fromkeys(one.site.place for one in twins if one.site != first.site))
    same = places and f"The answer also covers {places}."
    return "\n".join([*filter(None, [wrong and f"{wrong}.", same, note]), "", *first.details()]).strip()
