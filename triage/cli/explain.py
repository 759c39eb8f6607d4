"""`triage explain`: why not this rule?"""

from pathlib import Path

import click

from triage.cli.output import write
from triage.cli.reading import reading_options
from triage.cli.terminal import working
from triage.rules.rule import Rule
from triage.traces.reading import Reading


@click.command("explain")
@click.argument("words", nargs=-1, required=True, metavar="SESSION|TRACES... FIRST THEN|ID")
@reading_options
def command(words: tuple[str, ...], reading: Reading) -> None:
    """Say why a rule on two events, or of an id, is or is not asked.

    \b
    Example:
        triage explain sessions/calls.triage Lock.acquire Lock.release
    """
    named = 1 if Rule.from_id(words[-1]) else 2
    if not (inputs := [Path(word) for word in words[:-named]]):
        raise click.UsageError("name a session or traces, and then two events or a rule's id")
    from triage.review import start
    from triage.session.file import is_session

    with working():
        saved = len(inputs) == 1 and is_session(inputs[0])
        with start.open(inputs[0]) if saved else start.create(None, traces=inputs, reading=reading) as review:
            text = "".join(f"{line}\n" for line in review.explain(*words[-named:]))
    write(None, text)
