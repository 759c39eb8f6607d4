"""`triage export`: what a review accepted, for people and for other tools."""

from collections.abc import Iterable
from pathlib import Path

import click

from triage.cli.options import FILE, SESSION
from triage.cli.output import format_of, write
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.io.input_file import InputFile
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

    A toml file that is there already keeps your own rules, edits and comments.

    \b
    Example:
        triage export sessions/calls.triage -o rules.toml
    """
    form = form or format_of(output, _SUFFIXES)
    from triage.export.saving import require_replaceable
    from triage.review import start
    from triage.rules.files import is_toml

    earlier = InputFile(output) if output and output.is_file() and output.stat().st_size else None
    if earlier and form == "toml" and is_toml(earlier):
        _update(session, earlier)
        return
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
            if earlier:
                rules.require_no_other_rules(outcome, earlier.path)
            text, remarks = rules.render(outcome, form)
            # A toml file leaves out the rules that others imply.
            found = sum(form != "toml" or not one.premises for one in outcome.rules)
        noun = review.contents.candidates.noun
    filed = write(output, text)
    for remark in [*remarks, *_still_waiting(waiting, noun)]:
        say(remark)
    if filed:
        say(f"Wrote {output}, with {counted(found, f'accepted {noun}')}.")


def _update(session: Path, file: InputFile) -> None:
    """Bring the session's changes into a toml file of rules, and leave the rest of it as it is."""
    from triage.export import rules
    from triage.export.saving import save
    from triage.review import start

    with working(), start.open(session) as review:
        outcome, waiting = review.outcome(), review.decisions()[1]
        if outcome.table:
            raise TriageError(f"{session}: is a review of a list, which cannot be written as toml")
        text, remarks = rules.updated(outcome, before := file.text(), file.name)
    if text != before:
        save(file.path, [file.as_stored(text)])
    for remark in [*remarks, *_still_waiting(waiting, "rule")]:
        say(remark)
    found = counted(sum(not one.premises for one in outcome.rules), "accepted rule")
    say(f"{file.name} is up to date." if text == before else f"Updated {file.name}; the session has {found}.")


def _still_waiting(count: int, noun: str) -> list[str]:
    remark = f"Not yet accepted, for want of another vote: {counted(count, noun)}; see `triage status`."
    return [remark] if count else []
