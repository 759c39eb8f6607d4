"""Accepted rules in each format. Nothing in them depends on the time, or on the order of the answers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from triage.errors import TriageError
from triage.export import graph
from triage.export.baseline import baseline
from triage.export.markup import markdown_code, markdown_table, markdown_text
from triage.export.outcome import AcceptedRule, Outcome
from triage.io.spreadsheet import as_csv, as_json
from triage.rules import notations, toml_file
from triage.rules.files import FORMAT, heading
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
        details.append(f"known violations in {counted(exported.places, 'place')}" if exported.known else "")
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


def _toml(rules: Sequence[Exported], reading: dict[str, Any] | None = None, packs_line: str = "") -> str:
    """Without the implied rules: whatever breaks one of them breaks a rule that is there."""
    listed = [
        Listed(one.rule, one.scope, known, note=one.note, classes=classes)
        for one, known, classes in rules
        if not one.premises
    ]
    return f"{heading('toml')}\n{toml_file.write(listed, reading, packs_line)}"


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
    """Nothing if the notation cannot say it. No tool that reads one can follow an object to its owner."""
    return [] if one.scope == "owner" else _NOTATIONS[notation][1](one.rule)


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


def render(outcome: Outcome, form: str, packs: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The export, and what its author should know of it. `packs` are those of the file that it replaces."""
    if form not in WRITERS:
        raise TriageError(f"{outcome.name}: rules cannot be written as {form}; use {', '.join(WRITERS)}")
    warnings: list[str] = []
    pairs = zip(outcome.rules, baseline(outcome, warnings.append), strict=True)
    exported = (Exported(one, listed.known, listed.classes) for one, listed in pairs)
    rules = sorted(exported, key=lambda one: one.accepted.rule)
    reading = outcome.reading.saved({name for one in rules for name in one.accepted.rule.events})
    packs_line = ""
    if form == "toml" and packs:
        packs_line = f"packs = {as_json([*packs])}"
        warnings.append("Kept `packs`. Record their known violations again with `triage baseline`.")
    elif form == "toml" and outcome.log and any(".py:" in site for site in outcome.log.sites):
        packs_line = OFFER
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


def _remarks(rules: Sequence[Exported], form: str) -> Iterator[str]:
    written = (one for one in rules if form != "toml" or not one.accepted.premises)
    if broken := sorted((one for one in written if one.known), key=lambda one: -one.places):
        recorded = "; these violations are recorded as known, and `triage check` passes them"
        yield f"The traces break {counted(len(broken), 'accepted rule')}{recorded * (form in FOR_CHECKING)}:"
        for one in broken[:MOST_NAMED]:
            yield f"  {one.accepted.rule.english(one.accepted.scope)} ({counted(one.places, 'place')})"
        if broken[MOST_NAMED:]:
            yield f"  and {len(broken) - MOST_NAMED:,} more"
    changed = [name for one, *_ in rules for name in one.rule.events if declare_name(name) != name]
    if form == "decl" and changed:
        example = f"{changed[0]} became {declare_name(changed[0])}"
        yield f"Declare cannot spell {counted(len(set(changed)), 'name')}: {example}."
    if form in _NOTATIONS and (unsaid := [one for one, *_ in rules if not _statements(one, form)]):
        yield f"Left out, since {_NOTATIONS[form][0]} cannot say them:"
        yield from (f"  {one.rule.english(one.scope)}" for one in unsaid)
    if form in _NOTATIONS and any(one.scope == "object" for one, *_ in rules):
        yield "Some rules hold per object: give other tools one trace for each object."
