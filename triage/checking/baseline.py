"""Recording the violations that a log has as known."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from triage import progress
from triage.checking import shares
from triage.checking.blame import Blamed
from triage.checking.check import Checker
from triage.checking.checkout import Checkout
from triage.checking.names import classes_meant
from triage.checking.unrun import Unrun, Ways, narrowed, of_runs
from triage.checking.verdicts import Verdicts, without_verdicts
from triage.errors import TriageError
from triage.io.input_file import InputFile
from triage.io.spreadsheet import as_json
from triage.rules.files import FORMAT, is_toml
from triage.rules.listed import VERSION, Known, Listed, RuleFile, counted_known, from_fields, parse_json
from triage.rules.scope import scope_of
from triage.source.site import CHANGED
from triage.traces.log import Log

_EDITED = "{} has been edited since the recording, on a line that broke a rule"


def with_known(
    rules: Sequence[Listed], logs: Iterable[Log], warn: Callable[[str], object] = id
) -> list[Listed]:
    """Return the rules with all that breaks them, and with the classes that their names mean."""
    places: list[set[tuple[Known, int]]] = [set() for _ in rules]
    classes: list[set[str]] = [set() for _ in rules]
    edited, counts = set[str](), np.zeros((len(rules), len(shares.Counts._fields)), int)
    read: list[set[Known]] = [set() for _ in rules]
    ways = [Ways() for _ in rules]
    for log in logs:
        checker = Checker(log, Checkout.find(log), rules, exempt_tests=False)
        unrun = Unrun(checker.locator, rules)
        for number, one in enumerate(rules):
            progress.report("Finding known violations", number / len(rules))
            found, counted = _by_site_and_share(checker, one)
            counts[number] += counted
            edited |= _edited_places(found)
            spots = checker.locator.spots(each for each in found if each.site.line != CHANGED)
            places[number] |= {(checker.locator.entry(spot.key), spot.line) for spot in spots}
            seen = counted_known(key for key, _ in places[number])
            ways[number] |= unrun.ways(one, seen)
            read[number] |= counted_known(unrun.entries(one, narrowed(seen, ways[number])))
            classes[number] |= classes_meant(log, one.rule)
    if edited:
        warn(f"{_EDITED.format(min(edited))}, so that is not known; `triage baseline` can add it.")
    return [
        replace(
            one,
            known=narrowed(counted_known(key for key, _ in found), shown)
            | shares.Counts(*count).as_known()
            | unseen,
            classes=tuple(sorted(meant)),
        )
        for one, found, shown, unseen, meant, count in zip(
            rules, places, ways, read, classes, counts.tolist(), strict=True
        )
    ]


def refreshed(
    rules: Sequence[Listed],
    log: Log,
    path: Path,
    *,
    prune: bool,
    exempt_tests: bool,
    paths: str = "",
    verdicts: Verdicts | None = None,
) -> list[Listed]:
    """Return the rules with today's violations as their known ones. What the log did not reach stays.

    With `prune`, no violation becomes known that was not. People's verdicts stay with their violations.
    """
    verdicts = verdicts or Verdicts(RuleFile([*rules], []))
    checker = Checker(log, Checkout.find(log, path), rules, exempt_tests)
    locator, fresh = checker.locator, []
    unrun = Unrun(locator, rules, paths)
    for number, judged in enumerate(rules):
        progress.report("Finding known violations", number / len(rules))
        whole = replace(judged, known=without_verdicts(judged.known))
        one = replace(whole, known=of_runs(whole.known))
        found, counts = _by_site_and_share(checker, one)
        if edited := _edited_places(found):
            raise TriageError(f"{_EDITED.format(min(edited))}; record the tests again")
        _, old, used = locator.sort(found, one.known)
        kept = [spot._replace(key=locator.entry(spot.key)) for spot in locator.spots(old if prune else found)]
        unreached = {key for key in one.known - used if not key.share and locator.is_unreached(key, prune)}
        share, before = counts.as_known(), frozenset(key for key in one.known if key.share)
        if prune and counts.broken:
            # Versions 1 and 2 name the traces. Pruning keeps those entries, and can only lower a share.
            unreached |= locator.sort(checker.violations(one).blamed, one.known).used
            unreached |= {key for key in one.known if not key.times and not key.file and not key.share}
            today = counts.as_known(like=shares.entry_of(before))
            share = min(today, before, key=lambda entries: shares.entry_of(entries).share)
        if not counts.triggered or log.site is not None:
            share = before
        seen = counted_known(spot.key for spot in kept)
        seen = narrowed(seen, unrun.ways(whole, seen, prune)) | unreached | share
        read = counted_known(unrun.entries(whole, seen, prune))
        entries = seen | read | unrun.unseen(whole, prune)
        fresh.append(one.with_entries(verdicts.passed_on(judged.known, entries, kept, locator)))
    return fresh


def _by_site_and_share(checker: Checker, listed: Listed) -> tuple[list[Blamed], shares.Counts]:
    """Return the violations that are known by their places, and the counts for a share of the others."""
    found = checker.violations(listed)
    scope = listed.scope or scope_of(checker.log, listed.rule)
    counts = shares.Counts.of(checker.log, found.blamed, scope, found.triggered, found.triggers)
    return [] if counts.broken else found.blamed, counts


def _edited_places(violations: Iterable[Blamed]) -> set[str]:
    return {f"{one.site.path}: {one.site.function}" for one in violations if one.site.line == CHANGED}


def with_replaced_known(path: Path, rules: Sequence[Listed], paths: str = "") -> bytes:
    """Return the file with these rules' known violations. They are its own rules, in its own order."""
    source = InputFile(path)
    text = source.text()
    if is_toml(source):
        from triage.rules import toml_edit

        return source.as_stored(toml_edit.with_known(text, rules, str(path), paths))
    document = parse_json(text, str(path)) if text.lstrip().startswith("{") else {}
    if document.get("format") != FORMAT:
        raise TriageError(f"{path}: only a toml or json file of rules can be changed; export one of those")
    members = iter(rules)
    for entry in document["rules"]:
        known = {key for _ in from_fields(entry, str(path)).members() for key in next(members).known}
        entry["known"] = [key.fields() for key in sorted(known)]
    return source.as_stored(
        as_json(document | {"version": VERSION} | ({"paths": paths} if paths else {}), 2) + "\n"
    )
