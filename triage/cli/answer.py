"""`triage answer`: the screen's keys, for a script."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli.choices import REVIEWER, SESSION
from triage.cli.output import write
from triage.cli.terminal import working
from triage.errors import TriageError
from triage.rules.rule import SCOPES, Scope
from triage.text import printable

if TYPE_CHECKING:
    from triage.review.loop import Candidate, Review

ACTIONS = ("accept", "reject", "skip", "undo", "dismiss")


@click.command("answer")
@SESSION
@click.argument("words", nargs=-1, required=True, metavar="ACTION [ID...]")
@click.option("--note", default="", metavar="TEXT", help="Kept with the answer, and exported.")
@click.option("--scope", type=click.Choice(SCOPES), help="Answer for the rule in this scope.")
@click.option("--add", is_flag=True, help="The rules need not be candidates yet.")
@REVIEWER
def command(
    session: Path, words: tuple[str, ...], note: str, scope: Scope | None, add: bool, reviewer: str | None
) -> None:
    """Answer the question that `next` printed, or any other.

    ACTION is accept, reject or skip, with the ids of candidates if it is not for the open question;
    or undo; or dismiss, with an event's name.

    \b
    Example:
        triage answer sessions/calls.triage accept --note "see the docs of close()"
    """
    action, *ids = words if words[0] in ACTIONS else (words[-1], *words[:-1])
    if action not in ACTIONS:
        raise click.UsageError(f"ACTION is one of {', '.join(ACTIONS)}")
    if {"undo": 0, "dismiss": 1}.get(action, len(ids)) != len(ids):
        raise click.UsageError("undo takes no id, and dismiss takes one event's name")
    from triage.review import start

    with working(), start.open(session, reviewer=reviewer) as review:
        if action == "undo":
            if (step := review.undo()) is None:
                raise TriageError(f"{session}: {review.reviewer} has nothing to undo")
            done = f"Undone. {step.text}"
        else:
            if action == "dismiss":
                review.dismiss(ids[0])
            else:
                verdict: Any = action
                review.answer(_candidates(review, ids, scope, add), verdict, note)
            done = step.text if (step := review.last()) else ""
        text = f"{printable(done)}\n{review.recommendation()}\n"
    write(None, text)


def _candidates(review: "Review", ids: list[str], scope: Scope | None, add: bool) -> list["Candidate"]:
    from triage.session.contents import parse_id

    asked = review.asked()
    if not ids and asked is None:
        raise TriageError(
            f"{review.path}: {review.reviewer} has no open question; run `triage next`, or give an id"
        )
    candidates = []
    for id in ids or ([asked.id] if asked else []):
        if add and (rule := parse_id(id)):
            review.add_rule(rule, scope)
        candidate = asked if asked and asked.id == id else review.candidate(id)
        if scope and candidate.rule:
            candidate = replace(review.preview(candidate.rule, scope), mode=candidate.mode)
        candidates.append(candidate)
    return candidates
