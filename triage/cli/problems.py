"""`triage problems`: go through what the rules find, the likeliest bug first."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.check import EXEMPT_TESTS, PATHS
from triage.cli.export import export
from triage.cli.options import FILE, PATH, REVIEWER, SOURCE
from triage.cli.output import write_lines
from triage.cli.project import defaults
from triage.cli.reviewing import has_terminal, show
from triage.cli.run import Run, TakesCommand, require_rules_file, run_options
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.io.files import RULES_FILE
from triage.text import counted

if TYPE_CHECKING:
    from triage.checking.problems import Problems
    from triage.review.loop import Review


@click.command("problems", cls=TakesCommand)
@click.argument("rules", type=PATH)
@click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="FILE",
    help=f"Where a session is exported to; {RULES_FILE} by default.",
)
@click.option("--session", type=FILE, metavar="FILE", help="By default in sessions/, named after the rules.")
@EXEMPT_TESTS
@PATHS
@REVIEWER
@SOURCE
@run_options
def command(
    rules: Path,
    output: Path | None,
    session: Path | None,
    exempt_tests: bool,
    paths: str | None,
    reviewer: str | None,
    source: Path | None,
    run: Run,
) -> None:
    """Go through all that breaks the rules, the likeliest bug first.

    Press y to keep a problem on the list to fix, so that `check` fails on it. Press n to make it known, with
    your note as the reason. Each answer is written to RULES, a toml file, at once. If RULES is a session, it
    is exported first. Without a terminal, this prints the list.

    \b
    Examples:
        triage problems sessions/calls.triage
        triage problems rules.toml -- pytest
    """
    from triage.checking.problems import Problems
    from triage.checking.rulebook import read_rulebook
    from triage.io.input_file import InputFile
    from triage.review.filing import require_toml
    from triage.session.file import is_session

    log = None
    if is_session(rules):
        reviewed, rules = rules, output or RULES_FILE
        outcome = export(reviewed, "toml", rules)
        log = outcome.log if outcome else None
        if outcome and outcome.reread and not (run.traces or run.program):
            say(f"{reviewed} holds only a sample of its traces; name them too for all of the problems.")
    elif output:
        raise click.UsageError("--output is for a session; a file of rules is changed in place")
    require_rules_file(rules)
    require_toml(InputFile(rules))
    book = read_rulebook(rules)
    if log is None or run.traces or run.program:
        log, code = run.log(rules, book)
        if code:
            say(f"The command failed with exit code {code}, so the list may lack what did not run.")
    if len(log) and log.site is None:
        raise TriageError(
            "the traces have no call sites; `triage check --strict -o FILE.csv` lists what they break"
        )
    with working():
        found = Problems(book, log, str(rules), exempt_tests, paths or "")
    # A project need not use anything that a pack is about.
    if found.result.why_nothing_was_checked and not book.is_only_packs:
        raise TriageError(found.result.why_nothing_was_checked)
    _go_through(found, rules, session, reviewer, source)


def after_review(review: "Review", source: Path | None) -> None:
    """Run this command on a session that was just on the screen, with the project's settings."""
    words = [f"--reviewer={review.reviewer}", *[f"--source={source}"] * bool(source), str(review.path)]
    review.close()
    with command.make_context("problems", words, default_map=defaults(command)) as context:
        command.invoke(context)


def _go_through(
    found: "Problems", rules: Path, session: Path | None, reviewer: str | None, source: Path | None
) -> None:
    from triage.review.problems import review_of
    from triage.upkeep.resuming import FOLDER

    result = found.result
    for fault in result.faults:
        say(fault)
    if result.unsure:
        say(f"Left out {counted(result.unsure, 'unsure report')} on the source; `triage baseline` adds them.")
    if not found.listed:
        say(f"The rules of {rules} find no problem.")
        return
    session = session or FOLDER / f"{rules.stem}-problems.triage"
    with working():
        review = review_of(found, rules, session, reviewer)
    with review:
        if has_terminal():
            show(review, source or (result.checkout.root if result.checkout else None))
            return
    write_lines(found.lines())
    name = shlex.quote(str(session))
    say(f"{found.summary()}. A script can use `triage next {name} --json` and `triage answer {name} accept`.")
