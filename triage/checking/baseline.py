"""Recording the violations that a log has as known."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from triage import progress
from triage.checking.check import Judge
from triage.checking.checkout import Checkout
from triage.checking.known import Spot, counted_known
from triage.checking.names import classes_meant
from triage.errors import TriageError
from triage.io.input_file import InputFile
from triage.io.spreadsheet import as_json
from triage.rules.files import FORMAT, is_toml
from triage.rules.listed import VERSION, Known, Listed, from_fields, parse_json
from triage.traces.log import Log


def with_known(rules: Sequence[Listed], logs: Iterable[Log]) -> list[Listed]:
    """For an export: the rules with all that breaks them, and the classes that their names mean."""
    places: list[set[tuple[Known, int]]] = [set() for _ in rules]
    classes: list[set[str]] = [set() for _ in rules]
    for log in logs:
        judge = Judge(log, Checkout.find(log), rules, exempt_tests=False)
        for number, one in enumerate(rules):
            progress.report("Finding known violations", number / len(rules))
            places[number] |= {spot[:2] for spot in judge.locator.spots(judge.violations(one)[1])}
            classes[number] |= classes_meant(log, one.rule)
    return [
        replace(one, known=counted_known(key for key, _ in found), classes=tuple(sorted(meant)))
        for one, found, meant in zip(rules, places, classes, strict=True)
    ]


def refreshed(
    rules: Sequence[Listed], log: Log, path: Path, *, prune: bool, exempt_tests: bool
) -> list[Listed]:
    """With `prune`, no violation becomes known that was not. What the log did not reach stays either way."""
    judge = Judge(log, Checkout.find(log, path), rules, exempt_tests)
    locator, fresh = judge.locator, []
    for number, one in enumerate(rules):
        progress.report("Finding known violations", number / len(rules))
        spots = locator.spots(judge.violations(one)[1])
        excused = locator.excuse(spots, one.known)

        def was_known(spot: Spot, known: frozenset[Known] = one.known) -> bool:
            return any(
                len(locator.by_test(each, known).positions) < len(each.positions) for each in spot.blamed
            )

        kept = [spot.key for at, spot in enumerate(spots) if not prune or at in excused or was_known(spot)]
        unreached = {key for key in one.known - {*excused.values()} if locator.is_unreached(key, prune)}
        fresh.append(replace(one, known=counted_known(kept) | unreached))
    return fresh


def with_replaced_known(path: Path, rules: Sequence[Listed]) -> bytes:
    """Return the file with these rules' known violations. They are its own rules, in its own order."""
    source = InputFile(path)
    text = source.text()
    if is_toml(source):
        from triage.rules import toml_edit

        return source.as_stored(toml_edit.with_known(text, rules, str(path)))
    document = parse_json(text, str(path)) if text.lstrip().startswith("{") else {}
    if document.get("format") != FORMAT:
        raise TriageError(f"{path}: only a toml or json file of rules can be changed; export one of those")
    members = iter(rules)
    for entry in document["rules"]:
        known = {key for _ in from_fields(entry, str(path)).members() for key in next(members).known}
        entry["known"] = [key.fields() for key in sorted(known)]
    return source.as_stored(as_json(document | {"version": VERSION}, 2) + "\n")
