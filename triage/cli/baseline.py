"""`triage baseline`: record a file's known violations afresh."""

from pathlib import Path

import click

from triage.cli.check import EXEMPT_TESTS, read_quietly
from triage.cli.options import FILE, TRACES
from triage.cli.reading import reading_options
from triage.cli.terminal import say, working
from triage.errors import TriageError
from triage.text import counted
from triage.traces.reading import Reading


@click.command("baseline")
@click.argument("rules", type=FILE)
@TRACES
@click.option("--prune", is_flag=True, help="Only remove those that were mended, and add none.")
@EXEMPT_TESTS
@reading_options
def command(rules: Path, traces: tuple[Path, ...], prune: bool, exempt_tests: bool, reading: Reading) -> None:
    """Record today's violations as known, so that `check` passes them.

    RULES is a toml or json file of rules, and is changed in place. No session is needed.

    \b
    Example:
        triage baseline rules.toml calls.csv.gz --prune
    """
    from triage.checking.baseline import refreshed, with_replaced_known
    from triage.checking.rulebook import read_rulebook
    from triage.export.saving import save

    if not rules.exists():
        pack = 'a pack\'s violations go into a toml file with a line such as packs = ["stdlib"]'
        raise TriageError(f"{rules}: no such file of rules; {pack}")
    with working():
        book = read_rulebook(rules)
        before = book.listed
        with_replaced_known(rules, before)  # so that another format is refused before the work
        log = book.spelled(read_quietly(traces, reading.after(book.reading)))
        if lost := log.recording.lost:
            raise TriageError(f"{traces[0]}: the recording lacks calls, in {min(lost)}; record it again")
        after = refreshed(before, log, rules, prune=prune, exempt_tests=exempt_tests)
        save(rules, [with_replaced_known(rules, after)])
    was, now = (sum(known.times or 1 for one in each for known in one.known) for each in (before, after))
    say(f"{rules} has {counted(now, 'known violation')}, and had {was:,}.")
