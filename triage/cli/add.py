"""`triage add`: new traces for a review that keeps every answer."""

from pathlib import Path

import click

from triage.cli.options import SCHEDULER, SESSION, SOURCE, TRACES
from triage.cli.output import write_lines
from triage.cli.reading import reading_options
from triage.cli.terminal import say, working
from triage.text import counted
from triage.traces.reading import Reading


@click.command("add")
@SESSION
@TRACES
@click.option("--replace", is_flag=True, help="Swap the session's traces for these.")
@SCHEDULER
@SOURCE
@reading_options
def command(
    session: Path,
    traces: tuple[Path, ...],
    replace: bool,
    scheduler: str | None,
    source: Path | None,
    reading: Reading,
) -> None:
    """Bring new traces into a review, and keep every answer.

    Without options for reading, they are read as the session's first traces were.

    \b
    Example:
        triage add sessions/calls.triage --replace calls.csv.gz
    """
    from triage.review import start
    from triage.upkeep.adding import add

    with working(), start.open(session) as review:
        given = None if reading == Reading() else reading
        added = add(review, traces, swap=replace, reading=given, scheduler=scheduler, source=source or Path())
        kept = counted(review.progress().answered, "answer")
        lines = [f"Kept {kept}; {counted(added.new, 'new candidate')}.", review.recommendation()]
    for note in added.notes:
        say(note)
    if added.broken:
        lines += ["", f"The new traces break {counted(len(added.broken), 'accepted rule')}:"]
        lines += [f"  {one.title} ({broke:,} of {counted(of, 'trigger')})" for one, broke, of in added.broken]
    if added.idle:
        lines += ["", f"No trace triggers {counted(len(added.idle), 'accepted rule')}:"]
        lines += [f"  {one.title}" for one in added.idle]
    write_lines(lines)
