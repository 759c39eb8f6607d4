"""`triage next`: the screen's question, for a script."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from triage.cli.output import write
from triage.cli.reviewing import Request, begin, request_options
from triage.io.spreadsheet import as_json
from triage.text import printable

if TYPE_CHECKING:
    from triage.review.loop import Question, Review

_RULE = ("kind", "first", "then", "scope", "support", "satisfied", "triggered", "held")


@click.command("next")
@click.option("--json", "json", is_flag=True, help="One object, or null when no question is left.")
@click.option("--recheck", "mode", flag_value="recheck", help="Ask from a recheck; starts the first one.")
@click.option("--audit", "mode", flag_value="audit", help="Ask from an audit; starts the first one.")
@request_options
def command(request: Request, json: bool, mode: Any) -> None:
    """Print the next question, and keep it for you to answer.

    Given traces, it starts or resumes their session as `review` does.

    \b
    Example:
        triage next sessions/calls.triage --json
    """
    with begin(request) as review:
        if mode and not review.round(mode):
            review.start_audit() if mode == "audit" else review.start_recheck()
        question = review.question(mode or "review")
        if json:
            text = as_json(_fields(review, question) if question else None)
        else:
            text = "\n".join(map(printable, _lines(review, question, mode)))
        review.close(keep_question=True)
    write(None, f"{text}\n")


def _fields(review: "Review", question: "Question") -> dict[str, Any]:
    candidate, now = question.candidate, review.progress()
    names = ("id", "title", *(_RULE if candidate.rule else ("text", "place")), "note")
    fields = {name: getattr(candidate, name) for name in names}
    if candidate.rule:
        fields |= {"ltl": candidate.rule.ltl(), "group": [member.id for member in question.members]}
        fields["doubtful"] = [member.id for member in question.members if member in question.doubtful]
    return fields | {
        "probability": None if candidate.blind else candidate.probability,
        "reasons": review.reasons(candidate),
        "stop": now.stop,
        "recommendation": review.recommendation(),
        "progress": asdict(now),
    }


def _lines(review: "Review", question: "Question | None", mode: Any) -> list[str]:
    state = review.round(mode) if mode else None
    closing = state.text if state else review.recommendation()
    if question is None:
        return [f"No question is left for {review.reviewer}.", closing]
    candidate = question.candidate
    details = [f"id: {candidate.id}", *filter(None, [candidate.place])]
    details += candidate.text.partition("\n\n")[0].splitlines() if review.is_of_problems else []
    if not candidate.blind:
        details.append("; ".join([f"{candidate.probability:.0%} likely", *review.reasons(candidate)]))
    details += [
        f"in the same fact{', but doubtful' * (one in question.doubtful)}: {one.id}"
        for one in question.members[1:]
    ]
    return [candidate.title, *(f"  {line}" for line in details), closing]
