"""`triage baseline`: record a file's known violations afresh."""

from pathlib import Path

import click

from triage.cli.check import EXEMPT_TESTS
from triage.cli.options import FILE
from triage.cli.run import Run, TakesCommand, require_rules_file, run_options
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.text import counted


@click.command("baseline", cls=TakesCommand)
@click.argument("rules", type=FILE)
@click.option("--prune", is_flag=True, help="Only remove those that were mended, and add none.")
@EXEMPT_TESTS
@run_options
def command(rules: Path, prune: bool, exempt_tests: bool, run: Run) -> None:
    """Record today's violations as known, so that `check` passes them.

    RULES is a toml or json file of rules, and is changed in place. The verdicts of `triage problems` stay.

    \b
    Examples:
        triage baseline rules.toml -- pytest
        triage baseline rules.toml calls.csv.gz --prune
    """
    from triage.checking.baseline import refreshed, with_replaced_known
    from triage.checking.checkout import Checkout
    from triage.checking.problems import Problems, invitation
    from triage.checking.rulebook import read_rulebook
    from triage.checking.verdicts import Verdicts, dropped
    from triage.export.saving import save

    require_rules_file(rules)
    book = read_rulebook(rules)
    before = book.listed
    with_replaced_known(rules, before)  # so that another format is refused before the work
    log, code = run.log(rules, book)
    if code:
        raise TriageError(f"{rules} was not changed, as the command failed with exit code {code}")
    if lost := log.recording.lost:
        raise TriageError(
            f"{[*run.traces, rules][0]}: the recording lacks calls, in {min(lost)}; record it again"
        )
    with working():
        log, verdicts = book.spelled(log), Verdicts(book)
        after = refreshed(
            before, log, rules, prune=prune, exempt_tests=exempt_tests, paths=book.paths, verdicts=verdicts
        )
        is_read = not prune and Checkout.find(log, rules)
        save(rules, [with_replaced_known(rules, after, book.paths or ("all" if is_read else ""))])
    for line in dropped(verdicts.unclaimed, "whose problem is no longer found"):
        say(line)
    was, now = (
        sum(known.times or 1 for one in each for known in one.known if not known.to_fix)
        for each in (before, after)
    )
    shared = any(known.share for one in after for known in one.known)
    say(f"{rules} has {counted(now, 'tolerated share' if shared else 'known violation')}, and had {was:,}.")
    if any(known.file for one in after for known in one.known):
        with working():
            found = Problems(read_rulebook(rules), log, str(rules), exempt_tests)
        if found.listed:
            say(invitation(found, "With the same rules and traces, `triage problems`"))
