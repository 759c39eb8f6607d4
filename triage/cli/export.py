"""`triage export`: what a review accepted, for people and for other tools."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.output import FILE, format_of, write
from triage.cli.terminal import say, working
from triage.text import counted

if TYPE_CHECKING:
    from triage.export.outcome import Outcome

_SUFFIXES = {
    **{f".{name}": name for name in ("toml", "csv", "json", "ltl", "decl", "dot", "sarif", "ris")},
    **{".md": "markdown", ".mmd": "mermaid", ".gv": "dot"},
}


@click.command("export")
@click.argument("session", type=click.Path(path_type=Path))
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
        outcome = review.outcome()
        text, remarks = _render(outcome, form)
        if waiting := review.progress().waiting:
            left_out = counted(waiting, outcome.noun)
            remarks.append(f"Not yet accepted, for want of another vote: {left_out}; see `triage status`.")
    filed = write(output, text)
    for remark in remarks:
        say(remark)
    if filed:
        accepted = counted(outcome.found, f"accepted {outcome.noun}")
        say(f"Wrote {output}, with {accepted}.")


def _render(outcome: "Outcome", form: str) -> tuple[str, list[str]]:
    """The export, and what its author should know of it."""
    if outcome.table:
        from triage.export import rows

        return rows.render(outcome, outcome.table, form), []
    from triage.export import rules

    return rules.render(outcome, form)
