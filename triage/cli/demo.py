"""`triage demo`: a review of a recording that comes with the package."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.choices import Choices
from triage.cli.reviewing import Request, begin, show
from triage.traces.reading import Reading

if TYPE_CHECKING:
    from triage.review.loop import Review

TRACES = Path(__file__).resolve().parents[1] / "demo.csv.gz"
SESSION = Path("sessions/demo.triage")


@click.command("demo")
def command() -> None:
    """Try a review, on calls that real programs made.

    Answer y or n. The session is sessions/demo.triage; delete it to start again.

    \b
    Example:
        triage demo
    """
    # Once started, the demo goes on with its own traces, even if a later release brings others.
    inputs = () if SESSION.exists() else (TRACES,)
    with begin(Request(inputs=inputs, session=SESSION, choices=Choices({}), reading=Reading())) as review:
        if inputs:
            _open_on_a_protocol(review)
        show(review, None)


def _open_on_a_protocol(review: "Review") -> None:
    """That a constructor comes first is the likeliest rule and the dullest, so it waits its turn."""
    contents = review.contents
    review.next(
        without=[contents.candidates.id(row) for row in contents.constructor_rules.nonzero()[0].tolist()]
    )
