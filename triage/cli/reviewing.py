"""What the commands that ask questions share: finding or starting the session, and the screen."""

import shlex
import sys
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from triage.cli.choices import Choices, review_choices
from triage.cli.options import FILE, REVIEWER, SCHEDULER, SOURCE, Decorator, bundled
from triage.cli.reading import PREFIX, reading_options
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.io import bibliography
from triage.io.files import RULES_FILE
from triage.text import counted, printable
from triage.traces.reading import Reading

if TYPE_CHECKING:
    from triage.review.counting import ProblemCount
    from triage.review.loop import Review
    from triage.session.ledger import Mode

LISTS = (".sarif", *bibliography.SUFFIXES)
_PATIENCE = 0.3
"""Seconds that quitting waits for a count of problems that is under way."""


@dataclass(frozen=True, kw_only=True)
class Request:
    inputs: tuple[Path, ...]
    choices: Choices
    reading: Reading
    session: Path | None = None
    candidates: tuple[Path, ...] = ()
    title_column: str | None = None
    text_column: str | None = None
    reviewer: str | None = None
    votes: int | None = None
    experts: tuple[str, ...] = ()
    scheduler: str | None = None
    source: Path | None = None


_OPTIONS: list[Decorator] = [
    click.argument("inputs", nargs=-1, type=FILE, metavar="TRACES...|SESSION"),
    click.option(
        "--session", type=FILE, metavar="FILE", help="By default in sessions/, named after the input."
    ),
    click.option(
        "--candidates",
        type=FILE,
        metavar="FILE",
        multiple=True,
        help="Review this list or folder; repeatable.",
    ),
    click.option("--title-column", metavar="NAME", help="The list's column of titles."),
    click.option("--text-column", metavar="NAME", help="The list's column of texts, such as abstracts."),
    review_choices,
    REVIEWER,
    click.option("--votes", type=int, metavar="N", help="Ask this many people, and one more in a tie."),
    click.option(
        "--expert", "experts", multiple=True, metavar="NAME", help="Who settles conflicts; repeatable."
    ),
    SCHEDULER,
    SOURCE,
    reading_options,
]


def _take(given: dict[str, Any]) -> Request:
    return Request(**{field.name: given.pop(field.name) for field in fields(Request)})


request_options = bundled("request", _OPTIONS, _take)


def begin(request: Request) -> "Review":
    """Resume the review that the request names, or start it."""
    from triage.review import start
    from triage.session.file import SessionExists
    from triage.upkeep import resuming

    more = {name: getattr(request, name) for name in ("votes", "title_column", "text_column")}
    more["experts"] = request.experts or None
    settings = request.choices.settings | {name: value for name, value in more.items() if value is not None}
    with working():
        traces, candidates, session = _sorted_out(request)
        session, prior = session or resuming.session_for(traces, candidates), request.choices.prior()
        review, lines = None, []
        if traces or candidates:
            # It exists also if a colleague's command was a moment faster.
            with suppress(SessionExists):
                review = start.create(
                    session,
                    traces=traces,
                    candidates=candidates,
                    prior=prior,
                    reading=request.reading,
                    reviewer=request.reviewer,
                    scheduler=request.scheduler,
                    source=request.source or Path(),
                    **settings,
                )
                lines = [*review.notes, f"Started {session}, with {counted(len(review), 'candidate')}."]
        if review is None:
            review = start.open(session, reviewer=request.reviewer)
            resuming.require_same_input(review, traces, candidates)
            typed = {name: value for name, value in settings.items() if not _from_project(name)}
            reading = Reading() if _from_project(PREFIX) else request.reading
            resuming.require_same_choices(review, typed, reading, None if _from_project("prior") else prior)
            review.configure(**{name: typed.get(name) for name in resuming.CHANGEABLE})
            answers = counted(review.progress().answered, "answer")
            lines = [f"Resumed {session}, after {answers}."] if traces or candidates else []
    for line in lines:
        say(line)
    return review


def _from_project(prefix: str) -> bool:
    """Whether only a project's settings set these options. They shape new sessions, and leave old ones be."""
    context = click.get_current_context()
    sources = {context.get_parameter_source(name) for name in context.params if name.startswith(prefix)}
    return sources - {ParameterSource.DEFAULT} == {ParameterSource.DEFAULT_MAP}


def _sorted_out(request: Request) -> tuple[list[Path], list[Path], Path | None]:
    """The traces, the lists and the session, wherever on the command line each was given."""
    from triage.session.file import is_session

    traces, lists, session = list[Path](), [*request.candidates], request.session
    for path in request.inputs:
        if not is_session(path):
            (lists if path.suffix.lower() in LISTS else traces).append(path)
        elif session in (None, path):
            session = path
        else:
            raise click.UsageError(printable(f"a review has one session, not both {session} and {path}"))
    if not (traces or lists or session):
        raise click.UsageError("name the traces to review, or a session to go on with; or try `triage demo`")
    return traces, [*dict.fromkeys(lists)], session


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def require_terminal(review: "Review", mode: "Mode" = "review") -> None:
    if not has_terminal():
        session, flag = shlex.quote(str(review.path)), "" if mode == "review" else f" --{mode}"
        raise TriageError(
            f"the screen needs a terminal. A script can use `triage next {session}{flag} --json`"
            f" and `triage answer {session} accept`"
        )


def show(review: "Review", source: Path | None, mode: "Mode" = "review") -> None:
    """Run the screen, and then say where the review stands."""
    require_terminal(review, mode)
    review.next(mode)  # A session that cannot be written fails here, before anybody has judged a rule.
    from triage.review.counting import ProblemCount
    from triage.tui.app import run

    with closing(ProblemCount(review)) as problems:
        goes_on = run(review, source=source, mode=mode, problems=problems)
        if not goes_on:
            conclude(review, problems, mode)
    if goes_on:
        from triage.cli.problems import after_review

        after_review(review, source)


def conclude(review: "Review", problems: "ProblemCount", mode: "Mode" = "review") -> None:
    from triage.checking.problems import invitation, tally
    from triage.review.filing import rules_of

    if mode != "review" and (state := review.round(mode)):
        click.echo(state.text)
    click.echo(review.recommendation())
    now, session = review.progress(), shlex.quote(str(review.path))
    say(f"Saved {counted(now.answered, 'answer')}. `triage review {session}` goes on.")
    if now.stop and now.answered and not review.round("recheck"):
        say(f"`triage recheck {session}` looks again at the answers that may be slips.")
    if (table := review.contents.table) and table.is_of_problems:
        rest = tally(now.accepted, now.rejected, now.candidates - now.accepted - now.rejected)
        say(f"{rules_of(table, review.path)} has the verdicts: {rest}. A check fails on those to fix.")
    elif now.accepted:
        say(f"`triage export {session}{'' if table else f' -o {RULES_FILE}'}` writes out what was accepted.")
        if problems.is_possible:
            problems.poll(_PATIENCE)
            say(invitation(problems.count, f"`triage problems {session}`"))
