"""Accepted rules in each format. Nothing in them depends on the time, or on the order of the answers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from triage.export import graph
from triage.export.markup import markdown_code, markdown_table, markdown_text
from triage.export.outcome import AcceptedRule
from triage.mining.imported import FORMAT, VERSION, heading
from triage.rules.listed import Known
from triage.rules.notations import COMMENT, constraints, declare_name
from triage.rules.rule import ENGLISH, LTL
from triage.spreadsheet import as_csv, as_json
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
