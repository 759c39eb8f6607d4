"""`triage demo`: a review of a recording that comes with the package."""

from pathlib import Path

import click

from triage.cli.choices import Choices
from triage.cli.reviewing import Request, begin, show
from triage.traces.reading import Reading

SOURCE = Path(__file__).resolve().parents[1] / "demo"
TRACES = SOURCE / "calls.csv.gz"
SESSION = Path("sessions/demo.triage")


@click.command("demo")
def command() -> None:
    """Try a review, on the tests of a small bank that has a bug.

    Press y if CI should enforce what is shown, and n if it only happens to hold. The session is
    sessions/demo.triage; delete it to start again.

    \b
    Example:
        triage demo
    """
    # Once started, the demo goes on with its own traces, even if a later release brings others.
    inputs = () if SESSION.exists() else (TRACES,)
    request = Request(inputs=inputs, session=SESSION, choices=Choices({}), reading=Reading(), source=SOURCE)
    with begin(request) as review:
        show(review, SOURCE)
