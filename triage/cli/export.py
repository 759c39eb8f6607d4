"""`triage export`: what a review accepted, for people and for other tools."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.output import FILE, format_of, write
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.text import counted

if TYPE_CHECKING:
    from triage.export.outcome import Outcome

_SUFFIXES = {
    **{f".{name}": name for name in ("csv", "json", "ltl", "decl", "dot", "sarif", "ris")},
    **{".md": "markdown", ".mmd": "mermaid", ".gv": "dot"},
}


@click.command("export")
@click.argument("session", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", *sorted({*_SUFFIXES.values()})]),
    metavar="F",
    help="text, csv, json or markdown; for rules also ltl, decl, mermaid or dot; for a table that was "
    "read from one, sarif or ris. By default FILE's name tells.",
)
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write it here, not to standard output.")
def command(session: Path, form: str | None, output: Path | None) -> None:
    """Write out the accepted rules, with their known violations.

    \b
    Example:
        triage export sessions/calls.triage -o rules.json
    """
    form = form or format_of(output, _SUFFIXES)
    from triage import start
    from triage.export.saving import require_replaceable

    if output:
        require_replaceable(output, [session])
    with working(), start.open(session) as review:
        outcome = review.outcome()
        text, remarks = _render(outcome, form)
    if write(output, text):
        accepted = counted(outcome.found, f"accepted {outcome.noun}")
        say(f"Wrote {output}, with {accepted}.")
    for remark in remarks:
        say(remark)


def _render(outcome: "Outcome", form: str) -> tuple[str, list[str]]:
    """The export, and what its author should know of it."""
    if outcome.table:
        from triage.export.rows import render

        return render(outcome, outcome.table, form), []
    from triage.export.known import baseline
    from triage.export.rules import FOR_CHECKING, WRITERS, Exported
    from triage.rules.notations import declare_name

    if form not in WRITERS:
        raise TriageError(f"{outcome.name}: rules cannot be written as {form}; use {', '.join(WRITERS)}")
    remarks: list[str] = []
    known = [listed.known for listed in baseline(outcome, remarks.append)]
    rules = sorted(map(Exported, outcome.rules, known), key=lambda one: one.accepted.rule)
    if broken := sorted((one for one in rules if one.known), key=lambda one: -one.tests):
        recorded = "; these violations are recorded as known, and `triage check` passes them"
        remarks.append(
            f"The traces break {counted(len(broken), 'accepted rule')}{recorded * (form in FOR_CHECKING)}:"
        )
        remarks += [
            f"  {one.accepted.rule.english(one.accepted.scope)} ({counted(one.tests, 'trace')})"
            for one in broken
        ]
    names = {name for one in outcome.rules for name in one.rule[1:]}
    if form == "decl" and (changed := sorted(name for name in names if declare_name(name) != name)):
        example = f"{changed[0]} became {declare_name(changed[0])}"
        remarks.append(f"Declare cannot spell {counted(len(changed), 'name')}: {example}.")
    if form in ("decl", "ltl") and any(one.scope == "object" for one in outcome.rules):
        remarks.append("Some rules hold per object: give other tools one trace for each object.")
    return WRITERS[form](rules), remarks
