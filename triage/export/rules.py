"""Accepted rules in each format. Nothing in them depends on the time, or on the order of the answers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from triage.checking.checkout import Checkout
from triage.checking.shares import entry_of
from triage.checking.verdicts import dropped
from triage.errors import TriageError
from triage.export import graph
from triage.export.baseline import baseline
from triage.export.markup import markdown_code, markdown_table, markdown_text
from triage.export.outcome import AcceptedRule, Outcome
from triage.io.spreadsheet import as_csv, as_json
from triage.rules import notations, toml_file, toml_stamps
from triage.rules.calls import unit
from triage.rules.files import FORMAT, heading, read_rule_file
from triage.rules.implication import essential
from triage.rules.keys import SCOPE
from triage.rules.listed import VERSION, Known, Listed, rule_fields
from triage.rules.notations import declare_name
from triage.text import counted, printable

COLUMNS = (
    *("kind", "first", "then", "scope", "support", "confidence", "triggered", "held"),
    *("status", "reviewer", "note", "implied_by", "known"),
)
_NOTATIONS = {"ltl": ("LTL", notations.formulas), "decl": ("Declare", notations.constraints)}

MOST_NAMED = 10


class Exported(NamedTuple):
    accepted: AcceptedRule
    known: frozenset[Known]
    classes: tuple[str, ...] = ()

    @property
    def places(self) -> int:
        """The number of places where it has a known violation."""
        return sum(1 if key.trace else key.times for key in self.known)

    @property
    def extent(self) -> str:
        """Where it has known violations."""
        if not (entry := entry_of(self.known)).share:
            return counted(self.places, "place")
        return f"{100 * entry.share:g}% of {'trigger' if entry.per_trigger else unit(self.accepted.scope)}s"

    def fields(self) -> dict[str, Any]:
        one = self.accepted
        values = (
            one.scope,
            one.support,
            round(one.satisfied / one.support, 4) if one.support else None,
            one.triggered,
            one.held,
            "implied" if one.premises else "accepted",
            one.reviewer,
            one.note,
            [rule_fields(premise) for premise in one.premises],
            [key.fields() for key in sorted(self.known)],
        )
        classes = {"classes": list(self.classes)} if self.classes else {}
        return rule_fields(one.rule) | dict(zip(COLUMNS[3:], values, strict=True)) | classes


def _grounds(one: AcceptedRule) -> str:
    if one.premises:
        return "implied by " + " and ".join(premise.brief for premise in one.premises)
    return f"accepted by {one.reviewer}" if one.reviewer else "accepted"


def _text(rules: Sequence[Exported]) -> str:
    blocks = [[f"rule-triage: {counted(len(rules), 'accepted rule')}"]]
    for exported in rules:
        one = exported.accepted
        details = [one.rule.ltl(), one.evidence, _grounds(one), one.note and f"note: {one.note}"]
        details.append(f"known violations in {exported.extent}" if exported.known else "")
        blocks.append([one.rule.english(one.scope), *(f"    {line}" for line in details if line)])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks) + "\n"


def _csv(rules: Sequence[Exported]) -> str:
    def cell(value: object) -> object:
        return (as_json(value) if value else "") if isinstance(value, list) else value

    def row(one: Exported) -> list[object]:
        rule = one.accepted.rule
        first, then = rule.cells
        fields = one.fields() | {
            "first": first,
            "then": then,
            "id": "" if rule.is_pair else rule.id,
            "classes": " ".join(one.classes),
        }
        return [cell(fields[name]) for name in columns]

    columns = [*COLUMNS, *["id"] * any(not one.rule.is_pair for one, *_ in rules)]
    columns += ["classes"] * any(one.classes for one in rules)
    return as_csv([columns, *map(row, rules)])


def _listed(rules: Sequence[Exported]) -> list[Listed]:
    """Return what a toml file holds: no implied rule, since whatever breaks one breaks another too."""
    return [
        Listed(one.rule, one.scope, known, note=one.note, classes=classes)
        for one, known, classes in rules
        if not one.premises
    ]


def _toml(rules: Sequence[Exported], reading: dict[str, Any] | None = None, packs_line: str = "") -> str:
    listed = _listed(rules)
    text = f"{heading('toml')}\n{toml_file.write(listed, reading, packs_line)}"
    return toml_stamps.written(text, toml_stamps.of_rules(listed))


def _json(rules: Sequence[Exported], reading: dict[str, Any] | None = None) -> str:
    document = {"format": FORMAT, "version": VERSION, "rules": [one.fields() for one in rules]}
    return as_json(document | ({"reading": reading} if reading else {}), 2) + "\n"


def _markdown(rules: Sequence[Exported]) -> str:
    rows = [
        (
            "".join(
                markdown_code(text) if role else markdown_text(text) for text, role in one.rule.words(None)
            ),
            one.scope,
            *map(markdown_text, (one.evidence, _grounds(one), one.note)),
        )
        for one, *_ in rules
    ]
    return markdown_table("Accepted rules", ("Rule", "Scope", "Evidence", "Verdict", "Note"), rows)


def _statements(one: AcceptedRule, notation: str) -> list[str]:
    """Nothing if the notation cannot say it, or cannot say its scope."""
    return [] if one.scope and not SCOPE[one.scope].is_portable else _NOTATIONS[notation][1](one.rule)


def _in_notation(rules: Sequence[Exported], notation: str, declarations: Sequence[str] = ()) -> str:
    lines = [heading(notation), *declarations]
    for one in rules:
        if statements := _statements(one.accepted, notation):
            lines += [notations.COMMENT + as_json(one.fields()), *statements]
        else:
            lines.append(notations.LEFT_OUT + printable(one.accepted.rule.english(one.accepted.scope)))
    return "\n".join(lines) + "\n"


def _declare(rules: Sequence[Exported]) -> str:
    names = {declare_name(name) for one, *_ in rules if _statements(one, "decl") for name in one.rule.events}
    # A line with a colon would be taken for an attribute's values; Declare4Py needs no declaration.
    return _in_notation(rules, "decl", [f"activity {name}" for name in sorted(names) if ":" not in name])


WRITERS: dict[str, Callable[[Sequence[Exported]], str]] = {
    "text": _text,
    "toml": _toml,
    "csv": _csv,
    "json": _json,
    "markdown": _markdown,
    "ltl": lambda rules: _in_notation(rules, "ltl"),
    "decl": _declare,
    "mermaid": lambda rules: graph.mermaid([one for one, *_ in rules]),
    "dot": lambda rules: graph.dot([one for one, *_ in rules]),
}
FOR_CHECKING = ("toml", "csv", "json", "ltl", "decl")
"""The formats that `triage check` reads back."""
OFFER = '# packs = ["stdlib"]  # also finds files, sockets, processes and the like that are left open'


def _exported(outcome: Outcome, warn: Callable[[str], None]) -> list[Exported]:
    pairs = zip(outcome.rules, baseline(outcome, warn), strict=True)
    exported = (Exported(one, listed.known, listed.classes) for one, listed in pairs)
    return sorted(exported, key=lambda one: one.accepted.rule)


def _reading(outcome: Outcome, rules: Sequence[Exported]) -> dict[str, Any]:
    return outcome.reading.saved({name for one in rules for name in one.accepted.rule.events})


def render(outcome: Outcome, form: str) -> tuple[str, list[str]]:
    """Return a new export, and what its author should know of it."""
    if form not in WRITERS:
        raise TriageError(f"{outcome.name}: rules cannot be written as {form}; use {', '.join(WRITERS)}")
    warnings: list[str] = []
    rules = _exported(outcome, warnings.append)
    reading, packs_line = _reading(outcome, rules), ""
    if form == "toml" and outcome.log and outcome.log.language == "python":
        packs_line = f'paths = "all"\n{OFFER}' if Checkout.find(outcome.log) else OFFER
        warnings.append("To check the standard library's resources too, remove the # before `packs`.")
    elif reading and form in ("csv", "ltl", "decl"):
        warnings.append(
            "Only toml and json keep the log's trace id and options; a check will look for the id again."
        )
    writers = WRITERS | {
        "toml": partial(_toml, reading=reading, packs_line=packs_line),
        "json": partial(_json, reading=reading),
    }
    return writers[form](rules), [*_remarks(rules, form), *warnings]


def updated(outcome: Outcome, text: str, origin: str) -> tuple[str, list[str]]:
    """Return a toml file of rules with the session's changes in it, and what its author should know."""
    from triage.rules.toml_edit import Update

    warnings: list[str] = []
    rules = _exported(outcome, warnings.append)
    withdrawn = {*outcome.ever_answered} - {one.rule.id for one in outcome.rules}
    update = Update(text, origin, _listed(rules), withdrawn)
    new = {one.rule for one in update.added}
    added = [one for one in rules if not new.isdisjoint(one.accepted.rule.members())]
    remarks = [*_remarks(added, "toml"), *warnings]
    for listed, what in [
        (update.removed, "Removed {} that the session no longer accepts:"),
        (update.disputed, "Kept {} that you wrote, and that the session does not accept:"),
        (update.left_out, "Left out {} that you deleted or changed in the file:"),
    ]:
        if listed:
            names = [one.rule.english(one.scope) for one in listed]
            remarks += [what.format(counted(len(names), "rule")), *_first_few(names)]
    remarks += dropped(update.orphaned, "along with the rules")
    return update.text(_reading(outcome, added)), remarks


def require_no_other_rules(outcome: Outcome, path: Path) -> None:
    """Refuse to replace a file that holds rules from elsewhere, which only a toml file would keep."""
    try:
        book = read_rule_file(path)
    except TriageError:
        return
    if book and any(entry.is_judged for one in book.listed for entry in one.known):
        raise TriageError(f"{path}: holds reasons for known violations; remove it, or choose another name")
    own = {*outcome.ever_answered, *(one.rule.id for one in outcome.rules)}
    for rule, _ in essential((one.rule, one.scope or "trace") for one in (book.listed if book else ())):
        if rule.id not in own:
            raise TriageError(
                f"{path}: holds {rule.brief}, which is not from this session; remove the file, "
                "or export to a toml file, which keeps other rules"
            )


def _first_few(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - MOST_NAMED:,} more"] if lines[MOST_NAMED:] else []
    return [f"  {line}" for line in lines[:MOST_NAMED] + more]


def _remarks(rules: Sequence[Exported], form: str) -> Iterator[str]:
    written = (one for one in rules if form != "toml" or not one.accepted.premises)
    if broken := sorted(
        (one for one in written if one.known), key=lambda one: -one.places - entry_of(one.known).share
    ):
        recorded = "; these violations are recorded as known, and `triage check` passes them"
        yield f"The traces break {counted(len(broken), 'accepted rule')}{recorded * (form in FOR_CHECKING)}:"
        yield from _first_few(
            [f"{one.accepted.rule.english(one.accepted.scope)} ({one.extent})" for one in broken]
        )
    changed = [name for one, *_ in rules for name in one.rule.events if declare_name(name) != name]
    if form == "decl" and changed:
        example = f"{changed[0]} became {declare_name(changed[0])}"
        yield f"Declare cannot spell {counted(len(set(changed)), 'name')}: {example}."
    if form in _NOTATIONS and (unsaid := [one for one, *_ in rules if not _statements(one, form)]):
        yield f"Left out, since {_NOTATIONS[form][0]} cannot say them:"
        yield from (f"  {one.rule.english(one.scope)}" for one in unsaid)
    if form in _NOTATIONS and any(one.scope and SCOPE[one.scope].is_one_object for one, *_ in rules):
        yield "Some rules hold per object: give other tools one trace for each object."
