"""`triage review`: mine, ask, learn, and say when to stop."""

from contextlib import closing
from dataclasses import replace

import click

from triage.cli.reading import take_keys_from_terminal
from triage.cli.reviewing import Request, begin, conclude, request_options, show
from triage.cli.terminal import say


@click.command("review")
@request_options
@click.option("--answer-with", metavar="COMMAND", help="Let a program answer, until it is time to stop.")
@click.option("--answer-timeout", type=click.FloatRange(0, min_open=True), hidden=True)
def command(request: Request, answer_with: str | None, answer_timeout: float | None) -> None:
    """Find the real rules in traces, by answering few questions.

    Press y if CI should enforce what is shown, and n if it only happens to hold.
    Every answer is saved at once, and the same command again goes on where you left off.

    \b
    Example:
        triage review calls.csv.gz
    """
    if answer_with is not None:
        _let_answer(request, answer_with, answer_timeout)
        return
    with begin(request) as review:
        if {"-", "/dev/stdin"} & set(map(str, request.inputs)):
            take_keys_from_terminal()
        show(review, request.source)


def _let_answer(request: Request, program: str, timeout: float | None) -> None:
    from triage.review import answering
    from triage.review.counting import ProblemCount
    from triage.session.verdicts import PROGRAM

    answering.parse(program)
    with begin(replace(request, reviewer=request.reviewer or PROGRAM)) as review:
        for reply in answering.answer_with(review, program, timeout=timeout or answering.TIMEOUT):
            say(f"{reply.answer:6}  {reply.candidate.title}  {reply.cause}".rstrip())
        with closing(ProblemCount(review)) as problems:
            problems.start()
            problems.poll(None)
            conclude(review, problems)
