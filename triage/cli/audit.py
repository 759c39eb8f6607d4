"""`triage audit`: an exact bound on recall, from a random sample of the unasked rest."""

from pathlib import Path

import click

from triage.cli.options import REVIEWER, SESSION, SOURCE
from triage.cli.reviewing import require_terminal, show
from triage.cli.terminal import working


@click.command("audit")
@SESSION
@click.option("--size", type=int, metavar="N", help="Ask this many; by default just enough for the target.")
@click.option("--plan", is_flag=True, help="Only print what it would cost.")
@REVIEWER
@SOURCE
def command(session: Path, size: int | None, plan: bool, reviewer: str | None, source: Path | None) -> None:
    """Prove the recall, by judging a random sample of the rest.

    It shows its cost before it starts. An audit that was left goes on.

    \b
    Example:
        triage audit sessions/calls.triage
    """
    from triage.review import start

    with start.open(session, reviewer=reviewer) as review:
        with working():
            latest = review.round("audit")
            under_way = latest is not None and latest.done < latest.size
            cost = review.plan_audit(size)
        if latest:
            click.echo(latest.text)
        if not under_way:
            click.echo(cost.text)
        if plan or not (under_way or cost.size):
            return
        require_terminal(review, "audit")
        if not under_way:
            if not click.confirm("Start it?", err=True):
                return
            review.start_audit(size)
        show(review, source, "audit")
