"""`triage report`: a review as one page for a colleague."""

from pathlib import Path

import click

from triage.cli.options import FILE, SESSION
from triage.cli.output import write
from triage.cli.terminal import say, working


@click.command("report")
@SESSION
@click.option("-o", "--output", type=FILE, metavar="FILE", help="By default, the session's name with .html.")
def command(session: Path, output: Path | None) -> None:
    """Write a review as one self-contained HTML page.

    \b
    Example:
        triage report sessions/calls.triage -o report.html
    """
    from triage.export.report import page
    from triage.export.saving import require_replaceable
    from triage.review import start

    with working(), start.open(session) as review:
        output = output or session.with_suffix(".html")
        require_replaceable(output, [session])
        if output.suffix.lower() not in ("", ".html", ".htm"):
            raise click.UsageError("a report's name ends in .html; `triage export` writes the other formats")
        text = page(review.outcome())
    if write(output, text):
        say(f"Wrote {output}.")
