"""`triage explain`: why not this rule?"""

from pathlib import Path

import click

from triage.cli.output import FILE, write
from triage.cli.reading import reading_options
from triage.cli.terminal import working
from triage.traces.reading import Reading


@click.command("explain")
@click.argument("inputs", nargs=-1, type=FILE, metavar="SESSION|TRACES...")
@click.argument("first")
@click.argument("then")
@reading_options
def command(inputs: tuple[Path, ...], first: str, then: str, reading: Reading) -> None:
    """Say why a rule on two events is or is not asked.

    \b
    Example:
        triage explain sessions/calls.triage Lock.acquire Lock.release
    """
    if not inputs:
        raise click.UsageError("name a session or traces, and then two events")
    from triage.review import start
    from triage.review.explanation import explain
    from triage.session.file import is_session

    with working():
        saved = len(inputs) == 1 and is_session(inputs[0])
        with start.open(inputs[0]) if saved else start.create(None, traces=inputs, reading=reading) as review:
            text = "".join(f"{line}\n" for line in explain(review._state, first, then, review.reviewer))
    write(None, text)
