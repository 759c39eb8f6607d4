"""Accepted rules in each format. Nothing in them depends on the time, or on the order of the answers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from triage.errors import TriageError
from triage.export import graph
from triage.export.baseline import baseline
from triage.export.markup import markdown_code, markdown_table, markdown_text
from triage.export.outcome import AcceptedRule, Outcome
from triage.io.spreadsheet import as_csv, as_json
from triage.rules.files import FORMAT, VERSION, heading
from triage.rules.listed import Known
from triage.rules.notations import COMMENT, constraints, declare_name
from triage.rules.rule import ENGLISH, LTL
from triage.text import counted, printable

COLUMNS = (
    *("kind", "first", "then", "scope", "support", "confidence", "triggered", "held"),
    *("status", "reviewer", "note", "implied_by", "known"),
)


class Exported(NamedTuple):
    accepted: AcceptedRule
    known: frozenset[Known]

    @property
    def tests(self) -> int:
        """How many traces have a known violation."""
        return len({key.test for key in self.known})

    def fields(self) -> dict[str, Any]:
        one = self.accepted
        values = (
            *one.rule,
            one.scope,
            one.support,
            round(one.satisfied / one.support, 4) if one.support else None,
            one.triggered,
            one.held,
            "implied" if one.premises else "accepted",
            one.reviewer,
            one.note,
            [premise._asdict() for premise in one.premises],
            [key._asdict() for key in sorted(self.known)],
        )
        return dict(zip(COLUMNS, values, strict=True))


def _grounds(one: AcceptedRule) -> str:
    if one.premises:
        return "implied by " + " and ".join(f"{k}({first}, {then})" for k, first, then in one.premises)
    return f"accepted by {one.reviewer}" if one.reviewer else "accepted"


def _text(rules: Sequence[Exported]) -> str:
    blocks = [[f"rule-triage: {counted(len(rules), 'accepted rule')}"]]
    for exported in rules:
        one = exported.accepted
        details = [one.rule.ltl(), one.evidence, _grounds(one), one.note and f"note: {one.note}"]
        details.append(f"known violations in {counted(exported.tests, 'trace')}" if exported.known else "")
        blocks.append([one.rule.english(one.scope), *(f"    {line}" for line in details if line)])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks) + "\n"


def _csv(rules: Sequence[Exported]) -> str:
    def cell(value: object) -> object:
        return (as_json(value) if value else "") if isinstance(value, list) else value

    return as_csv([COLUMNS, *([cell(value) for value in one.fields().values()] for one in rules)])


def _json(rules: Sequence[Exported]) -> str:
    return as_json({"format": FORMAT, "version": VERSION, "rules": [one.fields() for one in rules]}, 2) + "\n"


def _markdown(rules: Sequence[Exported]) -> str:
    rows = [
        (
            ENGLISH[one.rule.kind].format(
                first=markdown_code(one.rule.first), then=markdown_code(one.rule.then)
            ),
            one.scope,
            *map(markdown_text, (one.evidence, _grounds(one), one.note)),
        )
        for one, _ in rules
    ]
    return markdown_table("Accepted rules", ("Rule", "Scope", "Evidence", "Verdict", "Note"), rows)


def _ltl(rules: Sequence[Exported]) -> str:
    lines = [heading("ltl")]
    for one in rules:
        kind, first, then = one.accepted.rule
        lines += [COMMENT + as_json(one.fields()), LTL[kind].format(first=as_json(first), then=as_json(then))]
    return "\n".join(lines) + "\n"


def _declare(rules: Sequence[Exported]) -> str:
    names = sorted({declare_name(name) for one, _ in rules for name in one.rule[1:]})
    # A line with a colon would be taken for an attribute's values; Declare4Py needs no declaration.
    lines = [heading("decl"), *(f"activity {name}" for name in names if ":" not in name)]
    for one in rules:
        lines += [COMMENT + as_json(one.fields()), *constraints(one.accepted.rule)]
    return "\n".join(lines) + "\n"


WRITERS: dict[str, Callable[[Sequence[Exported]], str]] = {
    "text": _text,
    "csv": _csv,
    "json": _json,
    "markdown": _markdown,
    "ltl": _ltl,
    "decl": _declare,
    "mermaid": lambda rules: graph.mermaid([one for one, _ in rules]),
    "dot": lambda rules: graph.dot([one for one, _ in rules]),
}
FOR_CHECKING = ("csv", "json", "ltl", "decl")
"""The formats that `triage check` reads back."""


def render(outcome: Outcome, form: str) -> tuple[str, list[str]]:
    """The export, and what its author should know of it."""
    if form not in WRITERS:
        raise TriageError(f"{outcome.name}: rules cannot be written as {form}; use {', '.join(WRITERS)}")
    warnings: list[str] = []
    known = [listed.known for listed in baseline(outcome, warnings.append)]
    rules = sorted(map(Exported, outcome.rules, known), key=lambda one: one.accepted.rule)
    return WRITERS[form](rules), [*_remarks(rules, form), *warnings]


def _remarks(rules: Sequence[Exported], form: str) -> Iterator[str]:
    if broken := sorted((one for one in rules if one.known), key=lambda one: -one.tests):
        recorded = "; these violations are recorded as known, and `triage check` passes them"
        yield f"The traces break {counted(len(broken), 'accepted rule')}{recorded * (form in FOR_CHECKING)}:"
        for one in broken:
            yield f"  {one.accepted.rule.english(one.accepted.scope)} ({counted(one.tests, 'trace')})"
    changed = [name for one, _ in rules for name in one.rule[1:] if declare_name(name) != name]
    if form == "decl" and changed:
        example = f"{changed[0]} became {declare_name(changed[0])}"
        yield f"Declare cannot spell {counted(len(set(changed)), 'name')}: {example}."
    if form in ("decl", "ltl") and any(one.scope == "object" for one, _ in rules):
        yield "Some rules hold per object: give other tools one trace for each object."
