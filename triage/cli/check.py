"""`triage check`: hold traces against accepted rules."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.options import FILE, PATH
from triage.cli.output import format_of, write
from triage.cli.run import Run, TakesCommand, run_options
from triage.cli.terminal import say, working
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.rules.listed import RuleFile

_SUFFIXES = {".json": "json", ".sarif": "sarif", ".xml": "junit", ".csv": "csv"}
EXEMPT_TESTS = click.option("--exempt-tests", is_flag=True, help="Waive violations in the tests' own code.")
PATHS = click.option(
    "--paths",
    type=click.Choice(["sure", "all", "none"]),
    help="Which reports on the source count. By default all after a baseline, and else the sure ones.",
)


@click.command("check", cls=TakesCommand)
@click.argument("rules", type=PATH)
@click.option("--strict", is_flag=True, help="Fail on known violations too.")
@EXEMPT_TESTS
@PATHS
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", *_SUFFIXES.values()]),
    help="By default, FILE's suffix tells.",
)
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=FILE,
    metavar="FILE",
    help="Also write a .sarif, .xml (JUnit), .json or .csv (by trace) file; may be repeated.",
)
@run_options
def command(
    rules: Path,
    strict: bool,
    exempt_tests: bool,
    paths: str | None,
    form: str | None,
    outputs: tuple[Path, ...],
    run: Run,
) -> None:
    """Check a test run or traces against rules; exit 1 on a new violation.

    RULES is a file of rules (toml, json, csv, decl or ltl), a session, or the name of a pack, such as stdlib.
    A Python project's source is checked too, and without traces or a command it is checked alone.
    The exit code is 2 if no rule was triggered, since then nothing was checked. A command that fails
    gives its own.

    \b
    Examples:
        triage check stdlib
        triage check stdlib -- pytest
        triage check rules.toml -o check.sarif -- python -m unittest
        triage check rules.toml app.log
    """
    forms = {output: form or format_of(output, _SUFFIXES) for output in outputs or [None]}
    from triage.checking.check import check
    from triage.checking.formats import WRITERS
    from triage.export.saving import require_replaceable

    for output in outputs:
        require_replaceable(output, [rules, *run.traces])
    with working():
        book = _rulebook(rules)
    log, code = run.log(rules, book)
    with working():
        result = check(
            book, log, strict=strict, origin=str(rules), exempt_tests=exempt_tests, paths=paths or ""
        )
    filed = [write(output, WRITERS[chosen](result)) for output, chosen in forms.items()]
    if all(filed):
        write(None, WRITERS["text"](result))
    if code:
        say(f"triage: the command failed with exit code {code}, so this check fails too")
    if code or result.findings or result.faults:
        raise SystemExit(code or 1)
    # A project need not use anything that a pack is about.
    if result.why_nothing_was_checked and (run.traces or not book.is_only_packs):
        raise TriageError(result.why_nothing_was_checked)
    if not (run.traces or run.program) and result.checkout and not result.checkout.python_files():
        raise TriageError(f"{result.checkout.root}: has no Python source; run the check in your project")


def _rulebook(path: Path) -> "RuleFile":
    from triage.checking.rulebook import read_rulebook
    from triage.export.baseline import baseline
    from triage.rules.listed import RuleFile
    from triage.session.file import is_session

    if not is_session(path):
        return read_rulebook(path)
    from triage.review import start

    with start.open(path) as review:
        outcome = review.outcome()
        if outcome.table:
            raise TriageError(f"{path}: is a review of a table, and has no rules to check")
        return RuleFile(baseline(outcome, say), [], outcome.reading)
