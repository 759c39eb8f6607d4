"""`triage export`: what a review accepted, for people and for other tools."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import click

from triage.cli.options import FILE, SESSION
from triage.cli.output import format_of, write
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.text import counted

_SUFFIXES = {
    **{f".{name}": name for name in ("toml", "csv", "json", "ltl", "decl", "dot", "sarif", "ris")},
    **{".md": "markdown", ".mmd": "mermaid", ".gv": "dot"},
}


@click.command("export")
@SESSION
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", *sorted({*_SUFFIXES.values()})]),
    metavar="F",
    help="text, csv, json or markdown; for rules also toml, ltl, decl, mermaid or dot; for a table that was "
    "read from one, sarif or ris. By default FILE's name tells.",
)
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Write it here, not to standard output.")
def command(session: Path, form: str | None, output: Path | None) -> None:
    """Write out the accepted rules, with their known violations.

    \b
    Example:
        triage export sessions/calls.triage -o rules.toml
    """
    form = form or format_of(output, _SUFFIXES)
    from triage.export.saving import require_replaceable
    from triage.review import start

    if output:
        require_replaceable(output, [session])
    with working(), start.open(session) as review:
        decided, waiting = review.decisions()
        text: Iterable[str]
        if (table := review.contents.table) is not None:
            from triage.export import rows

            text, remarks = rows.pieces(table, decided, form), list[str]()
            found = sum(one.accepted for one in decided.values())
        else:
            from triage.export import rules

            outcome = review.outcome()
            text, remarks = rules.render(outcome, form, _packs(output, form))
            # A toml file leaves out the rules that others imply.
            found = sum(form != "toml" or not one.premises for one in outcome.rules)
        noun = review.contents.candidates.noun
    if waiting:
        left_out = counted(waiting, noun)
        remarks.append(f"Not yet accepted, for want of another vote: {left_out}; see `triage status`.")
    filed = write(output, text)
    for remark in remarks:
        say(remark)
    if filed:
        say(f"Wrote {output}, with {counted(found, f'accepted {noun}')}.")


def _packs(output: Path | None, form: str) -> Sequence[str]:
    """The packs that an earlier export to this file asks for, so that a new one does not switch them off."""
    from triage.rules.files import read_rule_file

    with suppress(TriageError):
        if form == "toml" and output and output.is_file() and (earlier := read_rule_file(output)):
            return earlier.packs
    return ()
