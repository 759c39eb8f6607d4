"""`triage merge`: join the answers of copies of a session."""

from pathlib import Path

import click

from triage.cli.options import PATH, SESSION
from triage.cli.output import write_lines
from triage.cli.terminal import say, working
from triage.text import counted


@click.command("merge")
@SESSION
@click.argument("copies", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Make a new session instead.")
def command(session: Path, copies: tuple[Path, ...], output: Path | None) -> None:
    """Bring the answers in copies of a session into it.

    No answer is overwritten: where people differ, the conflict is listed.

    \b
    Example:
        triage merge sessions/calls.triage from-ada.triage
    """
    from triage.cli.status import lines
    from triage.review import start
    from triage.upkeep.merging import merge

    output = None if output and output.resolve() == session.resolve() else output
    with working():
        new = merge(session, copies, output)
        with start.open(output or session) as review:
            status = list(lines(review))
    say(f"Merged {counted(new, 'new step')} into {output or session}.")
    write_lines(status)
