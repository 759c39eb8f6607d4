"""`triage answer`: the screen's keys, for a script."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli.options import REVIEWER, SESSION
from triage.cli.output import write_lines
from triage.cli.terminal import working
from triage.errors import TriageError
from triage.rules.calls import SCOPES, Scope
from triage.rules.rule import Rule
from triage.text import printable

if TYPE_CHECKING:
    from triage.review.loop import Candidate, Review

ACTIONS = ("accept", "reject", "skip", "undo", "dismiss")


@click.command("answer")
@SESSION
@click.argument("words", nargs=-1, required=True, metavar="ACTION [ID...]")
@click.option("--note", default="", metavar="TEXT", help="Kept with the answer, and exported.")
@click.option("--scope", type=click.Choice(SCOPES), help="Answer for the rule in this scope.")
@click.option("--add", is_flag=True, help="Add the rules first, if they were not mined.")
@click.option("--as", "changed", metavar="ID", help="Accept this changed rule in place of the one named.")
@REVIEWER
def command(
    session: Path,
    words: tuple[str, ...],
    note: str,
    scope: Scope | None,
    add: bool,
    changed: str | None,
    reviewer: str | None,
) -> None:
    """Answer the question that `next` printed, or any other.

    ACTION is accept, reject or skip. It answers the candidates whose ids you give, or else the first one that
    `next` printed. ACTION can also be undo, or dismiss with an event's name.

    \b
    Example:
        triage answer sessions/calls.triage accept --note "see the docs of close()"
    """
    action, *ids = words if words[0] in ACTIONS else (words[-1], *words[:-1])
    if action not in ACTIONS:
        raise click.UsageError(f"ACTION is one of {', '.join(ACTIONS)}")
    if {"undo": 0, "dismiss": 1}.get(action, len(ids)) != len(ids):
        raise click.UsageError("undo takes no id, and dismiss takes one event's name")
    if changed and (action != "accept" or ids[1:]):
        raise click.UsageError("--as goes with accept, and takes the place of one rule")
    from triage.review import start

    with working(), start.open(session, reviewer=reviewer) as review:
        ids = [_as_printed(review, id, events=action == "dismiss") for id in ids]
        if action == "undo":
            if (step := review.undo()) is None:
                raise TriageError(f"{session}: {review.reviewer} has nothing to undo")
            done = f"Undone. {step.text}"
        else:
            if action == "dismiss":
                review.dismiss(ids[0])
            elif changed:
                review.edit(_candidates(review, ids, None, add)[0], _rule(changed), scope, note)
            else:
                verdict: Any = action
                review.answer(_candidates(review, ids, scope, add), verdict, note)
            done = step.text if (step := review.last()) else ""
        advice = review.recommendation()
    write_lines([done, advice])


def _as_printed(review: "Review", given: str, *, events: bool) -> str:
    """The id or event that is shown as `given`, since a newline, say, is printed as an escape."""
    candidates = review.contents.candidates
    if "\\" not in given or (given in review.events if events else candidates.find(given) is not None):
        return given
    known = review.events if events else map(candidates.id, range(len(candidates)))
    return next((one for one in known if printable(one) == given), given)


def _rule(id: str) -> Rule:
    if (rule := Rule.from_id(id)) is None:
        raise TriageError(f"{id!r} is no rule's id; one looks like 'response|begin|commit||rollback'")
    return rule


def _candidates(review: "Review", ids: list[str], scope: Scope | None, add: bool) -> list["Candidate"]:
    asked = review.asked()
    if not ids and asked is None:
        raise TriageError(
            f"{review.path}: {review.reviewer} has no open question; run `triage next`, or give an id"
        )
    if add and ids:
        rules = [member for id in ids for member in _rule(id).members()]
        for rule in rules:
            review.preview(rule, scope)  # One that is refused must not leave the others added.
        ids = [review.add_rule(rule, scope).id for rule in rules]
    candidates = []
    for id in ids or ([asked.id] if asked else []):
        candidate = asked if asked and asked.id == id else review.candidate(id)
        if scope and candidate.rule:
            candidate = replace(review.preview(candidate.rule, scope), mode=candidate.mode)
        candidates.append(candidate)
    return candidates
