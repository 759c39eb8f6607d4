"""`triage recheck`: a second look at the answers that the model most doubts."""

from pathlib import Path

import click

from triage.cli.options import REVIEWER, SESSION, SOURCE
from triage.cli.reviewing import require_terminal, show
from triage.cli.terminal import working


@click.command("recheck")
@SESSION
@click.option(
    "--share", default=0.1, metavar="X", help="The share of the answers to ask again; a tenth by default."
)
@click.option(
    "--method",
    type=click.Choice(["default", "knee"]),
    default="default",
    help="With knee, ask those on the wrong side of the recall curve's knee.",
)
@REVIEWER
@SOURCE
def command(session: Path, share: float, method: str, reviewer: str | None, source: Path | None) -> None:
    """Look again at the answers that may be slips.

    The earlier verdict and the probability are hidden. A recheck that was left goes on.

    \b
    Example:
        triage recheck sessions/calls.triage
    """
    from triage.review import start

    with start.open(session, reviewer=reviewer) as review:
        require_terminal(review, "recheck")
        with working():
            state = review.start_recheck(method, share)
        if state.size:
            show(review, source, "recheck")
        else:
            click.echo("This method doubts none of the answers.")
