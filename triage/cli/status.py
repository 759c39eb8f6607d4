"""`triage status`: how far a review is."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli.options import REVIEWER, SESSION
from triage.cli.output import write
from triage.cli.terminal import working
from triage.io.spreadsheet import as_json
from triage.text import counted, printable

if TYPE_CHECKING:
    from triage.review.loop import Review


@click.command("status")
@SESSION
@click.option("--json", "json", is_flag=True, help="For scripts, under the API's names.")
@REVIEWER
def command(session: Path, json: bool, reviewer: str | None) -> None:
    """Show what is found, what is probably left, and who differs.

    \b
    Example:
        triage status sessions/calls.triage
    """
    from triage.review import start

    with working(), start.open(session, reviewer=reviewer) as review:
        text = as_json(_fields(review), 2) if json else "\n".join(map(printable, lines(review)))
    write(None, f"{text}\n")


def _fields(review: "Review") -> dict[str, Any]:
    agreement, audit = review.agreement(), review.round("audit")
    return asdict(review.progress()) | {
        "recommendation": review.recommendation(),
        "reviewers": review.answers_by(),
        "votes": review.settings.votes,
        "experts": review.settings.experts,
        "agreement": agreement._asdict() if agreement else None,
        "disputed": [
            {"id": one.id, "verdict": one.verdict, "votes": one.votes} for one in review.conflicts()
        ],
        "contradicted": [one.id for one in review.contradictions()],
        "flagged": [review.candidate(row).id for row in review.search(verdict="flagged")],
        "audit": audit._asdict() if audit else None,
    }


def lines(review: "Review") -> Iterator[str]:
    now, settings = review.progress(), review.settings
    counts = {"rejected": now.rejected, "skipped": now.skipped, "dismissed": now.dismissed}
    verdicts = [f"{now.accepted:,} accepted" + (f" ({now.implied:,} implied)" if now.implied else "")]
    verdicts += [f"{number:,} {name}" for name, number in counts.items() if number]
    done = f"{counted(now.answered, 'answer')} on {counted(now.candidates, 'candidate')}"
    yield f"{done}: {', '.join(verdicts)}."
    yield f"The target is {100 * now.target:g}% recall. {review.recommendation()}"
    for state in filter(None, (review.round("recheck"), review.round("audit"))):
        yield state.text
    answers = dict.fromkeys(settings.experts, 0) | review.answers_by()
    if answers:
        names = (f"{who}{' (expert)' * (who in settings.experts)} {n:,}" for who, n in answers.items())
        needs = f"; a verdict needs {settings.votes} votes" if settings.votes > 1 else ""
        yield f"Answers: {', '.join(names)}{needs}."
    if agreement := review.agreement():
        kappa = "" if agreement.kappa is None else f" (kappa {agreement.kappa:.2f})"
        yield f"Agreement: {agreement.share:.0%} of {counted(agreement.pairs, 'pair')} of votes{kappa}."
    for title, verdict in (
        ("Conflicts", "disputed"),
        ("Contradictions", "contradicted"),
        ("Broken by added traces", "flagged"),
    ):
        if len(rows := review.search(verdict=verdict)):
            yield from ("", f"{title}:")
        for candidate in map(review.candidate, rows):
            yield from (f"  {candidate.title}", f"    {review.position(candidate)}")
