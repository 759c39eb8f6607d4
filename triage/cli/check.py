"""`triage check`: hold traces against accepted rules."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli.options import FILE, PATH, TRACES
from triage.cli.output import format_of, write
from triage.cli.reading import reading_options
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.traces.reading import Reading

if TYPE_CHECKING:
    from triage.rules.listed import RuleFile
    from triage.traces.log import Log

_SUFFIXES = {".json": "json", ".sarif": "sarif", ".xml": "junit"}
EXEMPT_TESTS = click.option("--exempt-tests", is_flag=True, help="Waive violations in the tests' own code.")


@click.command("check")
@click.argument("rules", type=PATH)
@TRACES
@click.option("--strict", is_flag=True, help="Fail on known violations too.")
@EXEMPT_TESTS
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
    help="Also write a .sarif, .xml (JUnit) or .json file; may be repeated.",
)
@reading_options
def command(
    rules: Path,
    traces: tuple[Path, ...],
    strict: bool,
    exempt_tests: bool,
    form: str | None,
    outputs: tuple[Path, ...],
    reading: Reading,
) -> None:
    """Check traces against accepted rules; exit 1 on a new violation.

    RULES is a file of rules (toml, json, csv, decl or ltl), a session, or the name of a pack, such as stdlib.
    The exit code is 2 if no rule was triggered, since then nothing was checked.

    \b
    Examples:
        triage check rules.toml calls.csv.gz -o check.sarif
        triage check stdlib calls.csv.gz
    """
    forms = {output: form or format_of(output, _SUFFIXES) for output in outputs or [None]}
    from triage.checking.check import check
    from triage.checking.formats import WRITERS
    from triage.export.saving import require_replaceable

    for output in outputs:
        require_replaceable(output, [rules, *traces])
    with working():
        book = _rulebook(rules)
        log = read_quietly(traces, reading.after(book.reading))
        result = check(book, log, strict=strict, origin=str(rules), exempt_tests=exempt_tests)
    filed = [write(output, WRITERS[chosen](result)) for output, chosen in forms.items()]
    if all(filed):
        write(None, WRITERS["text"](result))
    if result.findings or result.faults:
        raise SystemExit(1)
    if not result.checked:
        cause = "none of its rules was triggered in these traces" if result.verdicts else "it has no rules"
        raise TriageError(f"{rules}: nothing was checked, as {cause}")


def read_quietly(traces: tuple[Path, ...], reading: Reading) -> "Log":
    """Notes and errors quote none of the log, since it may hold secrets and anybody may read a CI log."""
    from triage.traces.read import read_log

    log, summary = read_log(traces, replace(reading, quotes=False))
    for note in summary.notes:
        say(note)
    return log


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
