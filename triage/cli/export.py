"""`triage export`: what a review accepted, for people and for other tools."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.options import FILE, SESSION
from triage.cli.output import format_of, write
from triage.cli.terminal import say, working
from triage.io.files import RULES_FILE
from triage.io.input_file import InputFile
from triage.text import counted

if TYPE_CHECKING:
    from triage.export.outcome import Outcome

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
    if outcome := export(session, form, output):
        _say_problems(outcome, session, form, output)


def export(session: Path, form: str, output: Path | None) -> "Outcome | None":
    """Write the export, and say what was done. A review of rules returns its outcome."""
    from triage.export import rows
    from triage.export.saving import require_replaceable
    from triage.lists.table import Table
    from triage.review import start
    from triage.rules.files import is_toml

    earlier = InputFile(output) if output and output.is_file() and output.stat().st_size else None
    is_update = earlier is not None and form == "toml" and is_toml(earlier)
    if output and not is_update:
        require_replaceable(output, [session])
    with working(), start.open(session) as review:
        (decided, waiting), noun = review.decisions(), review.contents.candidates.noun
        found = review.contents.table or review.outcome()
    if isinstance(found, Table):
        filed = write(output, rows.pieces(found, decided, form))
        remarks = _wrote(output, sum(one.accepted for one in decided.values()), noun) * filed
    else:
        remarks = _update(found, earlier) if earlier and is_update else _create(found, form, output)
    if waiting:
        say(f"Not yet accepted, for want of another vote: {counted(waiting, noun)}; see `triage status`.")
    for remark in remarks:
        say(remark)
    return None if isinstance(found, Table) else found


def _create(outcome: "Outcome", form: str, output: Path | None) -> list[str]:
    from triage.export import rules

    with working():
        if output and output.is_file() and output.stat().st_size:
            rules.require_no_other_rules(outcome, output)
        text, remarks = rules.render(outcome, form)
    # A toml file leaves out the rules that others imply.
    found = sum(form != "toml" or not one.premises for one in outcome.rules)
    return remarks + _wrote(output, found, "rule") * write(output, text)


def _update(outcome: "Outcome", file: InputFile) -> list[str]:
    """Bring the session's changes into a toml file of rules, and leave the rest of it as it is."""
    from triage.export import rules
    from triage.export.saving import save

    with working():
        text, remarks = rules.updated(outcome, before := file.text(), file.name)
    if text == before:
        return [*remarks, f"{file.name} is up to date."]
    save(file.path, [file.as_stored(text)])
    found = counted(sum(not one.premises for one in outcome.rules), "accepted rule")
    return [*remarks, f"Updated {file.name}; the session has {found}."]


def _wrote(output: Path | None, count: int, noun: str) -> list[str]:
    return [f"Wrote {output}, with {counted(count, f'accepted {noun}')}."]


def _say_problems(outcome: "Outcome", session: Path, form: str, output: Path | None) -> None:
    """Say what the export has made known, since some of that may be real bugs."""
    from triage.checking.problems import Problems, as_exported, invitation
    from triage.checking.rulebook import read_rulebook
    from triage.export.rules import FOR_CHECKING
    from triage.rules.listed import Listed

    if form not in FOR_CHECKING or not outcome.rules or outcome.log is None or outcome.log.site is None:
        return
    again = ["triage", "problems", str(session)]
    with working():
        if form == "toml" and output and output.is_file():
            found = Problems(read_rulebook(output), outcome.log, str(output))
            again += ["-o", str(output)] * (output != RULES_FILE)
        else:
            rules = [Listed(one.rule, one.scope) for one in outcome.rules if not one.premises]
            found = as_exported(rules, outcome.log)
    if found.listed:
        say(invitation(found, f"`{shlex.join(again)}`"))
